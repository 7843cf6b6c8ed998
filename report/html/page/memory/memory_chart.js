// Resident memory over time: a line for each host and each process, and the limit where it is in reach.
import { categoryColour, themeColour } from '../colours.js';
import { clamp, largest } from '../data.js';
import { el } from '../dom.js';
import { beginDrawing, drawLabel, explainPoint, newCanvas } from '../picture.js';
import { cellText, durationText, roundTicks } from '../text.js';
import { tooltipText } from '../tooltip.js';
import { legend } from '../widgets.js';

const memoryChartTop = 10;
const memoryChartHeight = 120;
const mostCurvesInTooltip = 8;
/** A limit that is further above the peak would flatten the curves. */
const farthestLimitShown = 3;
const [hostColour, processColour, limitColour] = [8, 7, 4];

/** The reading that covers a time, if the curve has one. @param {MemoryCurve} curve @param {number} time */
function bytesAt({ times, bytes }, time) {
  return bytes[times.findIndex((each) => each >= time)];
}

/**
 * @param {MemoryCurve[]} all
 * @param {((time: number) => number) | null} sharedAxis Where a time is, to line up under another chart.
 */
export function memoryChart(all, sharedAxis) {
  const curves = all.filter(({ times }) => times.length > 0);
  if (curves.length === 0) return false;
  const end = largest(curves.map(({ times }) => largest(times)));
  const peak = largest(curves.map(({ bytes }) => largest(bytes)));
  const limits = [...new Set(curves.map(({ limit }) => limit))].filter(Boolean).sort((a, b) => a - b);
  const near = limits.filter((limit) => limit <= farthestLimitShown * peak);
  const most = 1.05 * Math.max(peak, ...near);
  const bottom = memoryChartTop + memoryChartHeight;
  const xOf =
    sharedAxis ?? ((/** @type {number} */ time) => 80 + (time * (canvas.clientWidth - 104)) / (end || 1));
  const yOf = (/** @type {number} */ bytes) => bottom - (memoryChartHeight * bytes) / most;

  const draw = () => {
    const context = beginDrawing(canvas, bottom + (sharedAxis ? 10 : 26));
    const [left, right] = [xOf(0), xOf(end)];
    const unit = 1024 ** Math.floor(Math.log2(most) / 10);
    for (const tick of roundTicks(most / unit, 4)) {
      context.fillStyle = themeColour('border');
      context.fillRect(left - 4, Math.round(yOf(tick * unit)), right - left + 4, 1);
      drawLabel(context, cellText(tick * unit, 'bytes'), left - 8, yOf(tick * unit), 'right');
    }
    for (const seconds of sharedAxis ? [] : roundTicks(end / 1e6, clamp((right - left) / 64, 2, 12)))
      drawLabel(context, `${seconds} s`, xOf(seconds * 1e6), bottom + 16, 'center');
    // A host of one process has the same curve, so hosts are wider and lie underneath.
    for (const { times, bytes, is_host: isHost } of curves) {
      context.strokeStyle = categoryColour(isHost ? hostColour : processColour);
      context.lineWidth = isHost ? 4 : 1.5;
      context.lineJoin = context.lineCap = 'round';
      context.beginPath();
      context.moveTo(xOf(times[0]) - 0.5, yOf(bytes[0]));
      times.forEach((time, i) => context.lineTo(xOf(time), yOf(bytes[i])));
      context.stroke();
    }
    context.fillStyle = categoryColour(limitColour);
    for (const limit of near) context.fillRect(left, yOf(limit) - 1, right - left, 2);
  };
  const canvas = newCanvas(
    'memory-chart',
    'Resident memory over time. The Memory page has its figures.',
    draw,
  );
  canvas.style.width = '100%';
  canvas.addEventListener('pointermove', ({ offsetX, offsetY }) => {
    const time = (end * (offsetX - xOf(0))) / (xOf(end) - xOf(0));
    const lines = curves
      .filter((curve) => bytesAt(curve, time) > 0)
      .sort((a, b) => bytesAt(b, time) - bytesAt(a, time))
      .slice(0, mostCurvesInTooltip)
      .map((curve) => `${curve.name}: ${cellText(bytesAt(curve, time), 'bytes')}`);
    const isInside = time >= 0 && lines.length > 0;
    explainPoint(
      canvas,
      offsetX,
      offsetY,
      isInside && tooltipText(`Resident at ${durationText(time)}`, ...lines),
    );
  });
  /** @type {[string, string][]} */
  const keys = [
    [categoryColour(hostColour), 'memory of a host'],
    [categoryColour(processColour), 'of a process'],
  ];
  if (limits.length > 0)
    keys.push([
      categoryColour(limitColour),
      `limit, ${cellText(limits[0], 'bytes')}${near.length > 0 ? '' : ' (above the chart)'}`,
    ]);
  return [canvas, el('div', { class: 'keys' }, legend(keys))];
}
