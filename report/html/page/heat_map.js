// A figure for each rank and thread, as a colour, and as text where there is room.
import { heatScale, heatStops, inkOn } from './colours.js';
import { clamp, largest } from './data.js';
import { el, onKeys } from './dom.js';
import {
  beginDrawing,
  drawLabel,
  drawOutline,
  explainPoint,
  laneNamesWidth,
  moveByArrowKeys,
  newCanvas,
} from './picture.js';
import { countText } from './text.js';
import { tooltipText } from './tooltip.js';

/**
 * @typedef {object} HeatOptions
 * @property {string} id
 * @property {(lane: number, column: number) => number} value Called for the cells that have threads.
 * @property {(value: number) => string} text
 * @property {(lane: number) => void} [open]
 */

const threadAxisHeight = 20;

/** @param {Grid} grid @param {HeatOptions} options */
export function heatMap({ lanes, columns }, { id, value, text, open }) {
  const isHelper = columns.map((label) => label.startsWith('h'));
  const values = lanes.map(({ threads }, lane) =>
    columns.map((_, i) => (threads[i] > 0 ? value(lane, i) : null)),
  );
  const most = largest(values.flat());
  const cellHeight = clamp(Math.floor(340 / lanes.length), 3, 26);
  const laneLabelWidth = laneNamesWidth(lanes);
  let cellWidth = 0;
  const cursor = { row: 0, column: 0 };

  const describe = (/** @type {number} */ lane, /** @type {number} */ column) => {
    const figure = values[lane]?.[column];
    if (typeof figure !== 'number') return null;
    const threads = lanes[lane].threads[column];
    return tooltipText(
      `${lanes[lane].name}, ${isHelper[column] ? 'helper ' : ''}thread ${columns[column].replace('h', '')}`,
      text(figure) + (threads > 1 ? `, the mean of ${countText(threads)} threads` : ''),
    );
  };

  const draw = () => {
    const context = beginDrawing(canvas, threadAxisHeight + cellHeight * lanes.length + 4);
    const scale = heatScale();
    cellWidth = Math.min(96, (canvas.clientWidth - laneLabelWidth - 12) / columns.length);
    const gap = Number(cellHeight > 6 && cellWidth > 6);
    const corner = (/** @type {number} */ lane, /** @type {number} */ column) => [
      Math.round(laneLabelWidth + column * cellWidth),
      threadAxisHeight + lane * cellHeight,
    ];
    drawLabel(context, 'thread', laneLabelWidth - 8, 9, 'right');
    const columnStep = Math.ceil((10 + 7 * largest(columns.map((name) => name.length))) / cellWidth);
    columns.forEach(
      (name, i) =>
        i % columnStep === 0 && drawLabel(context, name, corner(0, i)[0] + cellWidth / 2, 9, 'center'),
    );
    lanes.forEach(({ name }, lane) => {
      const middle = corner(lane, 0)[1] + cellHeight / 2;
      if (lane % Math.ceil(16 / cellHeight) === 0)
        drawLabel(context, name, laneLabelWidth - 8, middle, 'right');
      values[lane].forEach((figure, column) => {
        if (figure === null) return;
        const [x, y] = corner(lane, column);
        const colour = scale(most > 0 ? figure / most : 0);
        context.fillStyle = colour;
        context.fillRect(x, y, corner(lane, column + 1)[0] - x - gap, cellHeight - gap);
        if (cellHeight >= 16 && cellWidth >= 54)
          drawLabel(context, text(figure), x + cellWidth / 2, middle, 'center', inkOn(colour));
      });
    });
    if (!canvas.matches(':focus-visible')) return;
    const [x, y] = corner(cursor.row, cursor.column);
    drawOutline(context, [x, y, cellWidth, cellHeight]);
    explainPoint(canvas, x + cellWidth / 2, y + cellHeight / 2, describe(cursor.row, cursor.column));
  };

  const canvas = newCanvas(id, 'Heat map of ranks by threads. Arrow keys move.', draw);
  const laneAt = (/** @type {MouseEvent} */ event) =>
    Math.floor((event.offsetY - threadAxisHeight) / cellHeight);
  canvas.addEventListener('mousemove', (event) =>
    explainPoint(
      canvas,
      event.offsetX,
      event.offsetY,
      describe(laneAt(event), Math.floor((event.offsetX - laneLabelWidth) / cellWidth)),
    ),
  );
  canvas.addEventListener('click', (event) => lanes[laneAt(event)] && open?.(laneAt(event)));
  moveByArrowKeys(canvas, cursor, lanes.length, columns.length, draw);
  canvas.addEventListener('keydown', (event) => onKeys(event, { Enter: () => open?.(cursor.row) }));
  const key = heatKey(text(0), text(most));
  if (isHelper.includes(true))
    key.append(el('p', {}, "h: a helper thread, such as MPI's, or a wrapper script"));
  return el('div', {}, canvas, key);
}

/** @param {string} low @param {string} high */
export function heatKey(low, high) {
  return el(
    'div',
    { class: 'heat-key' },
    low,
    el('span', { style: `background:linear-gradient(90deg,${heatStops()})` }),
    high,
  );
}
