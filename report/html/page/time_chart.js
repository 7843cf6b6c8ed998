// Categories over time, above ranks against time. Dragging over it, or the arrow keys, select a span of slices.
import { categoryColour, heatScale, themeColour } from './colours.js';
import { clamp, largest, sum, upTo } from './data.js';
import { onKeys } from './dom.js';
import { beginDrawing, drawLabel, explainPoint, laneNamesWidth, newCanvas } from './picture.js';
import { durationText, roundTicks, shareText } from './text.js';
import { tooltipText } from './tooltip.js';
import { swatch } from './widgets.js';

/** @typedef {[number, number] | null} Span The first and the last slice. */
/**
 * @typedef {object} TimeChartOptions
 * @property {string[]} categories Their names.
 * @property {number} single The one category whose share colours the ranks, or -1 for all.
 * @property {boolean} countsBlocked
 * @property {boolean} wasPaused Whether sampling was ever off.
 * @property {Span} span
 * @property {(span: Span, gesture?: string) => void} select
 */

const idleTexts = { blocked: 'asleep or blocked', paused: 'not sampled: paused' };
const chartTop = 8;
const stackHeight = 130;
const lanesTop = chartTop + stackHeight + 32;

/** @param {number[][]} categories @param {number} slice */
function timesInSlice(categories, slice) {
  return categories.map((times) => times[slice] ?? 0);
}

/** @param {Timeline} timeline @param {Span} span */
export function spanText({ slice_length: length }, span) {
  return span
    ? `${durationText(span[0] * length)} to ${durationText((span[1] + 1) * length)}`
    : 'the whole run';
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
    this.largestShare = largest(
      timeline.lanes.flatMap(({ categories }) =>
        upTo(timeline.slices).map((slice) => this.singleShare(categories, slice)),
      ),
    );
    this.canvas = newCanvas(
      'time-chart',
      'Timeline. Arrow keys select a slice, with Shift a span; Escape selects the whole run.',
      () => this.draw(),
    );
    this.canvas.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      this.canvas.setPointerCapture(event.pointerId);
      this.anchor = this.sliceAt(event.offsetX);
      this.stretch(this.anchor);
    });
    this.canvas.addEventListener('pointermove', ({ pointerId, offsetX, offsetY }) => {
      if (this.canvas.hasPointerCapture(pointerId)) this.stretch(this.sliceAt(offsetX));
      explainPoint(this.canvas, offsetX, offsetY, offsetX >= this.left && this.describe(offsetX, offsetY));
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
    if (!categories || sum(timesInSlice(categories, slice)) > this.timeline.slice_length / 20) return '';
    return blocked[slice] > 0 ? 'blocked' : this.options.wasPaused ? 'paused' : '';
  }

  /** For a legend. @returns {[string, string][]} */
  otherColours() {
    const states = this.lanes.flatMap((_, lane) =>
      upTo(this.timeline.slices).map((slice) => this.idleState(lane, slice)),
    );
    return [...new Set(states)].flatMap((state) => (state ? [[themeColour(state), idleTexts[state]]] : []));
  }

  /** Where a slice starts. @param {number} slice */
  edge(slice) {
    return Math.round(
      this.left + (slice * (this.canvas.clientWidth - this.left - 16)) / this.timeline.slices,
    );
  }

  /** @param {number} x */
  sliceAt(x) {
    return (
      upTo(this.timeline.slices)
        .filter((slice) => this.edge(slice) <= x)
        .pop() ?? 0
    );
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
    const lane = Math.floor((y - lanesTop) / this.laneHeight);
    const times = timesInSlice((this.timeline.lanes[lane] ?? this.timeline).categories, slice);
    const idle = this.idleState(lane, slice);
    const used = [...times.keys()].filter((i) => times[i] > 0).sort((a, b) => times[b] - times[a]);
    return tooltipText(
      `${this.lanes[lane]?.name ?? 'All ranks'}, ${spanText(this.timeline, [slice, slice])}`,
      idle
        ? idleTexts[idle]
        : `${(sum(times) / this.timeline.slice_length).toFixed(1)} threads ${this.options.countsBlocked ? 'running or blocked' : 'busy'}`,
      ...used.map((i) => [
        swatch(categoryColour(i)),
        `${this.options.categories[i]} ${shareText(times[i], sum(times))}`,
      ]),
    );
  }

  /**
   * Stacks each slice's categories upwards from `bottom`.
   * @param {CanvasRenderingContext2D} context @param {number[][]} categories @param {number} bottom
   * @param {number} scale Pixels for a microsecond.
   */
  drawStacks(context, categories, bottom, scale) {
    for (const slice of upTo(this.timeline.slices)) {
      // Tallest first, each over the last, so that no seam shows between two.
      const times = timesInSlice(categories, slice);
      for (let i = times.length - 1, height = sum(times) * scale; i >= 0; height -= times[i--] * scale) {
        if (times[i] === 0) continue;
        context.fillStyle = categoryColour(i);
        context.fillRect(this.edge(slice), bottom - height, this.edge(slice + 1) - this.edge(slice), height);
      }
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawWholeJob(context) {
    const { categories, slices, slice_length: length } = this.timeline;
    const most = 1.05 * largest(upTo(slices).map((slice) => sum(timesInSlice(categories, slice))));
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
    this.drawStacks(context, categories, bottom, stackHeight / most);
    for (const seconds of roundTicks(
      (slices * length) / 1e6,
      clamp((this.edge(slices) - this.left) / 64, 2, 12),
    )) {
      drawLabel(context, `${seconds} s`, this.edge((seconds * 1e6) / length), bottom + 16, 'center');
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLanes(context) {
    const { lanes, slices } = this.timeline;
    const { single } = this.options;
    const busiest = largest(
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
        return this.drawStacks(context, categories, top + height, height / busiest / members);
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
    onKeys(event, { ArrowRight: move(1), ArrowLeft: move(-1), Escape: () => this.clear() });
  }
}
