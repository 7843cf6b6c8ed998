// Who sends to whom, as a heat map of ranks; the sizes of messages; and what made ranks wait.
import { heatScale, themeColour } from '../colours.js';
import { largest, textAt } from '../data.js';
import { el, fill } from '../dom.js';
import { heatKey } from '../heat_map.js';
import {
  beginDrawing,
  drawLabel,
  drawOutline,
  explainPoint,
  moveByArrowKeys,
  newCanvas,
} from '../picture.js';
import { param, recordStep } from '../route.js';
import { pictureColumn } from '../table_columns.js';
import { TableView } from '../table_view.js';
import { cellText, countText } from '../text.js';
import { tooltipText } from '../tooltip.js';
import { card, functionLink, menu, note, sideBySide, tiles } from '../widgets.js';

const [matrixLeft, matrixTop, largestMatrix, largestMatrixCell] = [64, 36, 560, 56];

/** @param {MessageMatrix} matrix @param {'bytes' | 'counts'} measure */
function messageHeatMap(matrix, measure) {
  const { ranks, block, senders, receivers } = matrix;
  const blocks = Math.ceil(ranks / block);
  const pairAt = new Map(senders.map((sender, i) => [(sender * blocks + receivers[i]) / block, i]));
  const amounts = matrix[measure];
  const most = largest(amounts);
  const least = amounts.reduce((low, amount) => (amount > 0 ? Math.min(low, amount) : low), most);
  // A few heavy pairs would leave all others the same colour on a linear scale.
  const heat = (/** @type {number} */ amount) =>
    most > least ? 0.15 + (0.85 * Math.log(Math.max(amount, least) / least)) / Math.log(most / least) : 1;
  const cursor = { row: 0, column: 0 };
  let side = 1;

  const ranksText = (/** @type {number} */ at) =>
    block === 1 ? `rank ${at}` : `ranks ${at * block}–${Math.min(ranks, (at + 1) * block) - 1}`;
  const describe = (/** @type {number} */ row, /** @type {number} */ column) => {
    if (Math.min(row, column) < 0 || Math.max(row, column) >= blocks) return null;
    const pair = pairAt.get(row * blocks + column);
    return tooltipText(
      `From ${ranksText(row)} to ${ranksText(column)}`,
      pair === undefined
        ? 'No messages'
        : `Messages: ${countText(matrix.counts[pair])}, size: ${cellText(matrix.bytes[pair], 'bytes')}`,
    );
  };
  /** @returns {[number, number, number, number]} */
  const box = (/** @type {number} */ row, /** @type {number} */ column) => {
    const [x, y] = [Math.round(column * side), Math.round(row * side)];
    const gap = Number(side > 8);
    const [width, height] = [Math.round((column + 1) * side) - x, Math.round((row + 1) * side) - y];
    return [matrixLeft + x, matrixTop + y, width - gap, height - gap];
  };

  const draw = () => {
    side = Math.min(
      largestMatrixCell,
      Math.min(largestMatrix, canvas.clientWidth - matrixLeft - 24) / blocks,
    );
    const extent = Math.round(side * blocks);
    const context = beginDrawing(canvas, matrixTop + extent + 8);
    const scale = heatScale();
    context.strokeStyle = themeColour('muted');
    context.strokeRect(matrixLeft - 1.5, matrixTop - 1.5, extent + 2, extent + 2);
    senders.forEach((sender, i) => {
      context.fillStyle = scale(heat(amounts[i]));
      context.fillRect(...box(sender / block, receivers[i] / block));
    });
    drawLabel(context, 'to rank', matrixLeft, 8, 'left');
    drawLabel(context, 'from', matrixLeft - 8, matrixTop - 12, 'right');
    const step = 2 ** Math.ceil(Math.log2(Math.max(1, (14 + 7 * String(ranks).length) / side)));
    for (let at = 0; at < blocks; at += step) {
      const middle = (at + 0.5) * side;
      drawLabel(context, String(at * block), matrixLeft + middle, matrixTop - 12, 'center');
      drawLabel(context, String(at * block), matrixLeft - 8, matrixTop + middle + 2, 'right');
    }
    if (!canvas.matches(':focus-visible')) return;
    const [x, y] = box(cursor.row, cursor.column);
    drawOutline(context, box(cursor.row, cursor.column));
    explainPoint(canvas, x + side / 2, y + side / 2, describe(cursor.row, cursor.column));
  };

  const canvas = newCanvas('message-matrix', 'Heat map of senders by receivers. Arrow keys move.', draw);
  canvas.addEventListener('mousemove', ({ offsetX: x, offsetY: y }) =>
    explainPoint(
      canvas,
      x,
      y,
      describe(Math.floor((y - matrixTop) / side), Math.floor((x - matrixLeft) / side)),
    ),
  );
  moveByArrowKeys(canvas, cursor, blocks, blocks, draw);
  const unit = measure === 'bytes' ? 'bytes' : 'count';
  return [
    canvas,
    heatKey(cellText(least, unit), cellText(most, unit)),
    note(`The colours' scale is logarithmic.${block > 1 ? ` Each cell joins ${block} ranks each way.` : ''}`),
  ];
}

/** @param {RunParts['parallel']} parallel */
export function messageCards({ matrix, message_totals: totals, messages }) {
  if (matrix.senders.length === 0) return null;
  const picture = el('div', {});
  const show = (/** @type {string} */ measure) =>
    fill(picture, messageHeatMap(matrix, measure === 'counts' ? 'counts' : 'bytes'));
  show(param('matrix'));
  const measures = /** @type {[string, string][]} */ ([
    ['bytes', 'Bytes'],
    ['counts', 'Messages'],
  ]);
  const chooser = menu('matrix-measure', 'Show', measures, param('matrix') || 'bytes', (measure) => {
    recordStep({ matrix: measure });
    show(String(measure));
  });
  return sideBySide(
    card('Who sends to whom', { id: 'messages', tools: chooser }, picture),
    card(
      messages.title,
      {},
      tiles(totals, ['count', 'bytes', 'on_host_count_pct', 'on_host_bytes_pct']),
      new TableView(messages, { id: 'pairs', bars: ['bytes'] }).element,
    ),
  );
}

/** A bar for each power of two, as high as its share of the row's calls. @param {Table} calls @param {string} title @param {string} about */
export function sizesColumn(calls, title, about) {
  const doublings = 32;
  return pictureColumn(title, about, (row) => {
    const pairs = [...textAt(calls, 'sizes', row).matchAll(/(\d+):(\d+)/g)].map(([, bytes, count]) => [
      Number(bytes),
      Number(count),
    ]);
    const sizes = pairs.filter(([bytes]) => bytes > 0);
    const most = largest(sizes.map(([, count]) => count));
    const help = sizes.map(([bytes, count]) => `up to ${cellText(bytes, 'bytes')}: ${countText(count)}`);
    return (
      sizes.length > 0 &&
      el(
        'span',
        { class: 'sizes', 'data-help': `Calls with ${help.join('; ')}` },
        sizes.map(([bytes, count]) => {
          const left = (100 * Math.min(Math.log2(bytes), doublings - 1)) / doublings;
          return el('i', { style: `left:${left}%;height:${15 + (85 * count) / most}%` });
        }),
      )
    );
  });
}

/** @param {Table} delays */
export function delaysCard(delays) {
  if (delays.depths.length === 0) return null;
  const view = new TableView(delays, {
    id: 'delay-rows',
    bars: ['wait_caused_s'],
    link: (row) => functionLink(delays, row),
  });
  return card(delays.title, { id: 'delays', about: 'In wall-clock time' }, view.element);
}
