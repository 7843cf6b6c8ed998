// A figure of each run against its workers, beside the ideal.
import { largest, upTo } from './data.js';
import { svg } from './dom.js';
import { pageLink } from './route.js';
import { briefNames, countedText, countText, roundTicks } from './text.js';

const plotBox = { width: 600, height: 230, left: 44, right: 580, top: 22, bottom: 188 };

/** Logarithmic over a wide range, so that the ideal is a straight line. @param {(number | null)[]} values */
function valueAxis(values) {
  const highest = largest(values) || 1;
  if (highest < 4)
    return { ticks: roundTicks(highest, 6), shareOf: (/** @type {number} */ value) => value / highest };
  const low = Math.floor(Math.log2(Math.min(...values.map((value) => value || 1))));
  const range = Math.log2(highest) - low;
  const step = Math.ceil(range / 7);
  return {
    ticks: upTo(Math.floor(range / step) + 1).map((i) => 2 ** (low + i * step)),
    shareOf: (/** @type {number} */ value) => (Math.log2(value || 1) - low) / range,
  };
}

/**
 * @param {string} id @param {string} title @param {StudyRun[]} runs
 * @param {(run: StudyRun) => number | null} measured @param {(run: StudyRun) => number | null} ideal
 */
export function scalingPlot(id, title, runs, measured, ideal) {
  const { width, height, left, right, top, bottom } = plotBox;
  const sizes = [...new Set(runs.map(({ workers }) => workers))].sort((a, b) => a - b);
  const [fewest, most] = [sizes[0], sizes[sizes.length - 1]].map((workers) =>
    Math.log2(Math.max(workers, 1)),
  );
  const { ticks, shareOf } = valueAxis([...runs.map(measured), ...runs.map(ideal)]);
  const xOf = (/** @type {number} */ workers) =>
    left +
    20 +
    (right - left - 40) *
      (most > fewest ? (Math.log2(Math.max(workers, 1)) - fewest) / (most - fewest) : 0.5);
  const yOf = (/** @type {number} */ value) => bottom - (bottom - top) * shareOf(value);
  // Of runs with as many workers, such as 2x1 and 1x2, the line goes through the best.
  const line = (/** @type {string} */ kind, /** @type {typeof measured} */ figure) =>
    svg('polyline', {
      class: kind,
      points: sizes
        .map((size) => [size, largest(runs.filter(({ workers }) => workers === size).map(figure))])
        .filter(([, value]) => value > 0)
        .map(([size, value]) => `${xOf(size)},${yOf(value)}`)
        .join(' '),
    });
  // From the largest, which always has its label.
  const labelled = sizes.reduceRight(
    (kept, size) => (xOf(kept[0]) - xOf(size) > 8 * countText(kept[0]).length + 8 ? [size, ...kept] : kept),
    sizes.slice(-1),
  );
  const names = briefNames(runs.map(({ name }) => name));
  return svg(
    'svg',
    {
      id,
      class: 'plot',
      viewBox: `0 0 ${width} ${height}`,
      role: 'group',
      'aria-label': `${title} against workers`,
    },
    ticks.map((value) => [
      svg('line', { x1: left, x2: right, y1: yOf(value), y2: yOf(value) }),
      svg('text', { x: left - 8, y: yOf(value) + 4, 'text-anchor': 'end' }, String(value)),
    ]),
    labelled.map((size) =>
      svg('text', { x: xOf(size), y: bottom + 18, 'text-anchor': 'middle' }, countText(size)),
    ),
    svg('text', { x: (left + right) / 2, y: height - 4, 'text-anchor': 'middle' }, 'Workers'),
    line('ideal', ideal),
    line('measured', measured),
    runs.map((run, i) => {
      const value = measured(run);
      if (value === null) return null;
      const help = `${run.name}: ${title.toLowerCase()} ${value.toFixed(2)} with ${countedText(run.workers, 'worker')}`;
      const alike = runs.filter(({ workers }) => workers === run.workers);
      const onRight =
        alike.indexOf(run) % 2 === 1 ? run.workers < sizes[sizes.length - 1] : run.workers === sizes[0];
      const [x, y] = [xOf(run.workers), yOf(value)];
      return svg(
        'a',
        { href: pageLink('summary', { run: i }), 'data-help': help, 'aria-label': help },
        svg('circle', { cx: x, cy: y, r: 5 }),
        runs.length <= 10 &&
          (alike.length === 1
            ? svg(
                'text',
                { x, y: y + (y > bottom - 24 ? -10 : 20), 'text-anchor': 'middle' },
                value.toFixed(2),
              )
            : svg(
                'text',
                { x: x + (onRight ? 9 : -9), y: y + 4, 'text-anchor': onRight ? 'start' : 'end' },
                names[i].slice(0, 24),
              )),
      );
    }),
  );
}
