// The whole job over time, above ranks against time. Dragging over it, the arrow keys, or a click on a phase select
// a span of slices.
import { heatScale, inkOn, themeColour } from './colours.js';
import { clamp, sum, upTo } from './data.js';
import { onKeys } from './dom.js';
import { beginDrawing, drawLabel, explainPoint, fittedText, laneNamesWidth, newCanvas } from './picture.js';
import { roundTicks, shareText } from './text.js';
import { idleShare, phasesOf } from './time_colours.js';
import { tooltipText } from './tooltip.js';
import { swatch } from './widgets.js';

/** @typedef {[number, number] | null} Span The first and the last slice. */
/**
 * @typedef {object} TimeChartOptions
 * @property {import('./time_colours.js').Colouring} colouring
 * @property {number} single The one category whose share colours the ranks, or -1 for all.
 * @property {boolean} countsBlocked
 * @property {boolean} wasPaused Whether sampling was ever off.
 * @property {Span} span
 * @property {(span: Span, gesture?: string) => void} select
 */

const idleTexts = { blocked: 'asleep or blocked', paused: 'not sampled: paused' };
/** A pointer that moves fewer pixels than this between down and up has clicked. */
const leastDrag = 4;
const chartTop = 8;
const stackHeight = 130;
const lanesTop = chartTop + stackHeight + 32;

/** @param {number[][]} categories @param {number} slice */
function timesInSlice(categories, slice) {
  return categories.map((times) => times[slice] ?? 0);
}

/**
 * The top of a scale. A short slice can get a sample too many, which must not flatten all the others.
 * @param {number[]} heights
 */
function usualPeak(heights) {
  const sorted = heights.filter((height) => height > 0).sort((a, b) => b - a);
  return sorted[Math.floor(sorted.length / 100)] ?? 0;
}

/** The moments at which a span starts and ends. @param {Timeline} timeline @param {[number, number]} span */
export function spanEnds({ start, slice_length: length }, span) {
  return [start + span[0] * length, start + (span[1] + 1) * length];
}

/** @param {Timeline} timeline @param {[number, number]} span */
export function spanText(timeline, span) {
  // Enough digits to tell one slice from the next.
  const digits = clamp(Math.ceil(Math.log10(1e6 / timeline.slice_length)), 0, 3);
  return spanEnds(timeline, span)
    .map((moment) => `${(moment / 1e6).toFixed(digits)} s`)
    .join(' to ');
}

export class TimeChart {
  /** @param {Timeline} timeline @param {GridLane[]} lanes @param {TimeChartOptions} options */
  constructor(timeline, lanes, options) {
    this.timeline = timeline;
    this.lanes = lanes;
    this.options = options;
    this.left = laneNamesWidth(lanes);
    /** @type {Span} */
    this.span = options.span;
    /** The end of the span that stays as the other moves. */
    this.anchor = this.span?.[0] ?? -1;
    this.laneHeight = clamp(Math.floor(330 / lanes.length), 3, 34);
    /** The top of the scale. Where one thread in 14 calls MPI, 100% would leave the picture blank. */
    this.largestShare = usualPeak(
      timeline.lanes.flatMap(({ categories }) =>
        upTo(timeline.slices).map((slice) => this.singleShare(categories, slice)),
      ),
    );
    this.canvas = newCanvas(
      'time-chart',
      'Timeline. Arrow keys select a slice, with Shift a span; Enter selects its phase, and Escape selects the whole run.',
      () => this.draw(),
    );
    /** Where the pointer went down, until it has been dragged. */
    let pressedAt = NaN;
    this.canvas.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      this.canvas.setPointerCapture(event.pointerId);
      pressedAt = event.offsetX;
      this.anchor = this.sliceAt(event.offsetX);
      this.stretch(this.anchor);
    });
    this.canvas.addEventListener('pointermove', ({ pointerId, offsetX, offsetY }) => {
      if (this.canvas.hasPointerCapture(pointerId) && !(Math.abs(offsetX - pressedAt) < leastDrag)) {
        pressedAt = NaN;
        this.stretch(this.sliceAt(offsetX));
      }
      explainPoint(this.canvas, offsetX, offsetY, offsetX >= this.left && this.describe(offsetX, offsetY));
    });
    this.canvas.addEventListener('pointerup', ({ offsetY }) => {
      if (!Number.isNaN(pressedAt)) this.widenToPhase(this.laneAt(offsetY));
      pressedAt = NaN;
    });
    this.canvas.addEventListener('lostpointercapture', () => options.select(this.span));
    this.canvas.addEventListener('keydown', (event) => this.onKey(event));
  }

  /** NaN in an empty slice. @param {number[][]} categories @param {number} slice */
  singleShare(categories, slice) {
    const times = timesInSlice(categories, slice);
    return times[this.options.single] / sum(times);
  }

  /**
   * Why a lane has next to no time in a slice, or ''. While sampling is paused, not even blocked time is recorded.
   * @param {number} lane @param {number} slice
   */
  idleState(lane, slice) {
    const { categories, blocked } = this.timeline.lanes[lane] ?? {};
    if (!categories || sum(timesInSlice(categories, slice)) > idleShare * this.timeline.slice_length)
      return '';
    return blocked[slice] > 0 ? 'blocked' : this.options.wasPaused ? 'paused' : '';
  }

  /** For a legend. @returns {[string, string][]} */
  otherColours() {
    const states = this.lanes.flatMap((_, lane) =>
      upTo(this.timeline.slices).map((slice) => this.idleState(lane, slice)),
    );
    return [...new Set(states)].flatMap((state) => (state ? [[themeColour(state), idleTexts[state]]] : []));
  }

  /** Where a slice starts. @param {number} slice It may have a fraction. */
  edge(slice) {
    return Math.round(this.left + slice * this.sliceWidth());
  }

  sliceWidth() {
    return (this.canvas.clientWidth - this.left - 16) / this.timeline.slices;
  }

  /** @param {number} x */
  sliceAt(x) {
    return clamp(Math.floor((x - this.left) / this.sliceWidth()), 0, this.timeline.slices - 1);
  }

  /** Under 0 above the lanes. @param {number} y */
  laneAt(y) {
    return Math.floor((y - lanesTop) / this.laneHeight);
  }

  /** The times of a lane, or else of the whole job. @param {number} lane */
  seriesOf(lane) {
    return this.options.colouring.lanes[lane] ?? this.options.colouring.job;
  }

  /** Selects the phase of a lane, or else of the whole job, that the anchor is in. @param {number} lane */
  widenToPhase(lane) {
    if (!this.options.colouring.hasPhases) return;
    const phase = phasesOf(this.seriesOf(lane), this.timeline).find(
      ({ first, last }) => first <= this.anchor && this.anchor <= last,
    );
    if (!phase) return;
    this.anchor = phase.first;
    this.stretch(phase.last);
  }

  /** Selects from the first slice that has a colour to the last. @param {number} colour */
  selectColour(colour) {
    const used = upTo(this.timeline.slices).filter((slice) => this.options.colouring.job[colour][slice] > 0);
    this.anchor = used[0];
    this.stretch(used[used.length - 1]);
    this.options.select(this.span);
  }

  /** @param {number} slice */
  stretch(slice) {
    this.span = [Math.min(this.anchor, slice), Math.max(this.anchor, slice)];
    this.draw();
  }

  clear() {
    this.span = null;
    this.draw();
    this.options.select(null);
  }

  /** @param {number} x @param {number} y */
  describe(x, y) {
    const slice = this.sliceAt(x);
    const lane = this.laneAt(y);
    const { names, colours } = this.options.colouring;
    const times = timesInSlice(this.seriesOf(lane), slice);
    const idle = this.idleState(lane, slice);
    const used = [...times.keys()].filter((i) => times[i] > 0).sort((a, b) => times[b] - times[a]);
    return tooltipText(
      `${this.lanes[lane]?.name ?? 'All ranks'}, ${spanText(this.timeline, [slice, slice])}`,
      idle
        ? idleTexts[idle]
        : `${(sum(times) / this.timeline.slice_length).toFixed(1)} threads ${this.options.countsBlocked ? 'running or blocked' : 'busy'}`,
      ...used.map((i) => [swatch(colours[i]), `${names[i]} ${shareText(times[i], sum(times))}`]),
    );
  }

  /**
   * Stacks each slice's colours upwards from `bottom`. Slices that share a pixel are drawn as their mean.
   * @param {CanvasRenderingContext2D} context @param {number[][]} series @param {number} bottom
   * @param {number} room In pixels. @param {number} full The time that fills it.
   */
  drawStacks(context, series, bottom, room, full) {
    const width = this.sliceWidth();
    const edge = (/** @type {number} */ slice) => Math.round(this.left + slice * width);
    for (let first = 0, end = 1; end <= this.timeline.slices; end++) {
      if (edge(end) === edge(first)) continue;
      const times = series.map((each) => sum(each.slice(first, end)) / (end - first));
      const scale = room / Math.max(full, sum(times));
      // Tallest first, each over the last, so that no seam shows between two.
      for (let i = times.length - 1, height = sum(times) * scale; i >= 0; height -= times[i--] * scale) {
        if (times[i] === 0) continue;
        context.fillStyle = this.options.colouring.colours[i];
        context.fillRect(edge(first), bottom - height, edge(end) - edge(first), height);
      }
      first = end;
    }
  }

  /**
   * Writes each phase's name on it, where there is room.
   * @param {CanvasRenderingContext2D} context @param {number[][]} series @param {number} bottom
   */
  labelPhases(context, series, bottom) {
    const { names, colours, hasPhases } = this.options.colouring;
    if (!hasPhases) return;
    for (const { colour, first, last } of phasesOf(series, this.timeline)) {
      const [from, to] = [this.edge(first), this.edge(last + 1)];
      let name = names[colour];
      while (context.measureText(name).width > to - from - 8 && /^\w*::/.test(name))
        name = name.replace(/^\w*::/, '');
      const text = to - from > 24 && fittedText(context, name, to - from - 8);
      if (!text) continue;
      // On its own colour, since others may be stacked there.
      context.fillStyle = colours[colour];
      context.fillRect(from, bottom - 15, context.measureText(text).width + 8, 15);
      drawLabel(context, text, from + 4, bottom - 7, 'left', inkOn(colours[colour]));
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawWholeJob(context) {
    const { categories, start, slices, slice_length: length } = this.timeline;
    const most = 1.05 * usualPeak(upTo(slices).map((slice) => sum(timesInSlice(categories, slice))));
    const bottom = chartTop + stackHeight;
    for (const threads of roundTicks(most / length, 4)) {
      const y = bottom - Math.round((stackHeight * threads * length) / (most || 1));
      context.fillStyle = themeColour('border');
      context.fillRect(this.left - 4, y, this.edge(slices) - this.left + 4, 1);
      drawLabel(context, threads.toLocaleString('en-US'), this.left - 8, y, 'right');
    }
    (this.options.countsBlocked ? ['Running', 'or blocked'] : ['Busy', 'threads']).forEach((word, i) =>
      drawLabel(context, word, 0, bottom - stackHeight / 2 + 14 * i - 7, 'left'),
    );
    this.drawStacks(context, this.seriesOf(-1), bottom, stackHeight, most);
    this.labelPhases(context, this.seriesOf(-1), bottom);
    const ticks = clamp((this.edge(slices) - this.left) / 64, 2, 12);
    const step = 1e6 * roundTicks((slices * length) / 1e6, ticks)[1];
    for (let tick = Math.ceil(start / step); tick * step <= start + slices * length; tick++) {
      const seconds = Number(((tick * step) / 1e6).toPrecision(12));
      drawLabel(context, `${seconds} s`, this.edge((tick * step - start) / length), bottom + 16, 'center');
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLanes(context) {
    const { lanes, slices } = this.timeline;
    const { single } = this.options;
    const busiest = usualPeak(
      lanes.flatMap(({ categories }, lane) =>
        upTo(slices).map((slice) => sum(timesInSlice(categories, slice)) / this.lanes[lane].members),
      ),
    );
    const height = this.laneHeight - Math.min(3, Math.floor(this.laneHeight / 6));
    const heat = heatScale();
    lanes.forEach(({ categories }, lane) => {
      const top = lanesTop + lane * this.laneHeight;
      const { name, members } = this.lanes[lane];
      if (lane % Math.ceil(16 / this.laneHeight) === 0)
        drawLabel(context, name, this.left - 8, top + height / 2, 'right');
      if (single < 0) {
        for (const slice of upTo(slices)) {
          const state = this.idleState(lane, slice);
          if (!state) continue;
          context.fillStyle = themeColour(state);
          context.fillRect(this.edge(slice), top, this.edge(slice + 1) - this.edge(slice), height);
        }
        this.drawStacks(context, this.seriesOf(lane), top + height, height, busiest * members);
        if (height >= 15) this.labelPhases(context, this.seriesOf(lane), top + height);
        return;
      }
      for (const slice of upTo(slices)) {
        const share = this.singleShare(categories, slice);
        if (Number.isNaN(share)) continue;
        context.fillStyle = heat(share / (this.largestShare || 1));
        context.fillRect(this.edge(slice), top, this.edge(slice + 1) - this.edge(slice), height);
      }
    });
  }

  draw() {
    const height = lanesTop + this.laneHeight * this.lanes.length + 6;
    const context = beginDrawing(this.canvas, height);
    this.drawWholeJob(context);
    this.drawLanes(context);
    if (!this.span) return;
    const [from, to] = [this.edge(this.span[0]), this.edge(this.span[1] + 1)];
    context.fillStyle = `${themeColour('card')}a8`;
    for (const [top, bottom] of [
      [0, chartTop + stackHeight],
      [lanesTop, height],
    ]) {
      context.fillRect(this.left, top, from - this.left, bottom - top);
      context.fillRect(to, top, this.canvas.clientWidth - to, bottom - top);
    }
    context.fillStyle = themeColour('text');
    for (const x of [from, to]) context.fillRect(x - 1, 0, 2, height);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const move = (/** @type {number} */ step) => () => {
      const end = this.span ? this.span[0] + this.span[1] - this.anchor + step : 0;
      const slice = clamp(end, 0, this.timeline.slices - 1);
      if (!event.shiftKey || !this.span) this.anchor = slice;
      this.stretch(slice);
      this.options.select(this.span, 'arrows');
    };
    const selectPhase = () => {
      this.widenToPhase(-1);
      this.options.select(this.span);
    };
    onKeys(event, {
      ArrowRight: move(1),
      ArrowLeft: move(-1),
      Enter: selectPhase,
      Escape: () => this.clear(),
    });
  }
}
