// Each loop's GFLOP/s against its arithmetic for each byte, under the roofs that the processor allows.
import { numberAt, textAt, upTo } from '../data.js';
import { svg } from '../dom.js';
import { changingLink } from '../route.js';
import { note } from '../widgets.js';

const rooflineBox = { width: 600, height: 300, left: 52, right: 590, top: 12, bottom: 258 };

/**
 * A logarithmic axis between powers of two that hold all the values.
 * @param {number[]} values @param {number} from @param {number} to In pixels.
 */
function logAxis(values, from, to) {
  const low = Math.floor(Math.log2(Math.min(...values)) - 0.5);
  const range = Math.ceil(Math.log2(Math.max(...values)) + 0.5) - low;
  const step = Math.ceil(range / 8);
  return {
    least: 2 ** low,
    most: 2 ** (low + range),
    ticks: upTo(Math.floor(range / step) + 1).map((i) => 2 ** (low + i * step)),
    position: (/** @type {number} */ value) => from + ((to - from) * (Math.log2(value) - low)) / range,
  };
}

/** @param {number} value A power of two. */
function powerText(value) {
  return value >= 1 ? String(value) : `1/${1 / value}`;
}

/** @param {RunParts['loops']} part @param {number} chosen A row of the loops. */
export function roofline({ loops, roofs }, chosen) {
  const points = upTo(loops.depths.length)
    .map((row) => ({ row, x: numberAt(loops, 'flops_per_byte', row), y: numberAt(loops, 'gflops', row) }))
    .filter(({ x, y }) => x > 0 && y > 0);
  const roofsWith = (/** @type {string} */ key) =>
    upTo(roofs.depths.length)
      .map((row) => ({ name: textAt(roofs, 'name', row), rate: numberAt(roofs, key, row) }))
      .filter(({ rate }) => rate > 0);
  const [flat, sloped] = [roofsWith('gflops'), roofsWith('gbytes_per_s')];
  const origin =
    flat.length === 0
      ? 'There are no roofs: `report --measure-roofs` measures them on a compute node.'
      : textAt(roofs, 'source') === 'model'
        ? `The roofs are from the processor's model. ${roofs.notes.join(' ')}`
        : 'The roofs were measured when this report was written, with one thread.';
  if (points.length === 0)
    return note('No loop has both a known rate and a fixed amount of arithmetic on arrays.');

  const { width, height, left, right, top, bottom } = rooflineBox;
  const peak = Math.max(...flat.map(({ rate }) => rate), ...points.map(({ y }) => y));
  const widest = Math.max(0, ...sloped.map(({ rate }) => rate));
  const across = logAxis(
    [...points.map(({ x }) => x), ...sloped.map(({ rate }) => (2 * peak) / rate), 1 / 16],
    left,
    right,
  );
  const up = logAxis([...points.map(({ y }) => y), ...flat.map(({ rate }) => rate)], bottom, top);
  const roof = (/** @type {number[][]} */ ...ends) =>
    svg('polyline', {
      class: 'roof',
      points: ends.map(([x, y]) => `${across.position(x)},${up.position(y)}`).join(' '),
    });
  const plot = svg(
    'svg',
    { class: 'plot roofline', viewBox: `0 0 ${width} ${height}`, role: 'group', 'aria-label': 'Roofline' },
    up.ticks.map((value) => [
      svg('line', { x1: left, x2: right, y1: up.position(value), y2: up.position(value) }),
      svg('text', { x: left - 8, y: up.position(value) + 4, 'text-anchor': 'end' }, powerText(value)),
    ]),
    across.ticks.map((value) =>
      svg('text', { x: across.position(value), y: bottom + 18, 'text-anchor': 'middle' }, powerText(value)),
    ),
    svg('text', { x: (left + right) / 2, y: height - 4, 'text-anchor': 'middle' }, 'FLOPs for each byte'),
    svg(
      'text',
      { transform: `translate(11,${(top + bottom) / 2}) rotate(-90)`, 'text-anchor': 'middle' },
      'GFLOP/s',
    ),
    flat.map(({ name, rate }) => [
      roof([Math.max(across.least, widest ? rate / widest : 0), rate], [across.most, rate]),
      svg(
        'text',
        { x: right, y: up.position(rate) - 5, 'text-anchor': 'end' },
        `${name}: ${rate.toFixed(1)}`,
      ),
    ]),
    sloped.map(({ name, rate }) => {
      const start = Math.max(across.least, up.least / rate);
      const slope = Math.atan2(up.position(2) - up.position(1), across.position(2) - across.position(1));
      const turn = `translate(${across.position(start)},${up.position(start * rate)}) rotate(${(slope * 180) / Math.PI})`;
      return [
        roof([start, start * rate], [peak / rate, peak]),
        svg('text', { transform: turn, x: 8, y: -4 }, `${name}: ${rate.toFixed(0)} GB/s`),
      ];
    }),
    points.map(({ row, x, y }) => {
      const help = `${textAt(loops, 'name', row)}: ${y.toFixed(2)} GFLOP/s at ${x.toFixed(2)} FLOPs for each byte`;
      return svg(
        'a',
        {
          ...changingLink({ loop: numberAt(loops, 'link.loop', row) }),
          'data-help': help,
          'aria-label': help,
        },
        svg('circle', {
          class: row === chosen && 'chosen',
          cx: across.position(x),
          cy: up.position(y),
          r: 4 + Math.sqrt(numberAt(loops, 'coverage_pct', row)) / 2,
        }),
      );
    }),
  );
  return [plot, note(origin)];
}
