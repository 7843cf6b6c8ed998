// What the pictures on a canvas share: a sharp surface, text that fits, and the pointer's place.
import { themeColour } from './colours.js';
import { clamp, largest } from './data.js';
import { el, onKeys, whenAttached } from './dom.js';
import { hideTooltip, showTooltip } from './tooltip.js';

/** @param {string} id @param {string} label For screen readers. @param {() => void} draw */
export function newCanvas(id, label, draw) {
  const canvas = el('canvas', {
    id,
    tabindex: 0,
    role: 'application',
    'aria-label': label,
    'aria-describedby': 'tooltip',
    onmouseleave: hideTooltip,
  });
  whenAttached(canvas, draw);
  return canvas;
}

/**
 * Lets the arrow keys move a cursor over a grid. `draw` shows the cursor while the canvas has the focus.
 * @param {HTMLCanvasElement} canvas @param {{row: number, column: number}} cursor
 * @param {number} rows @param {number} columns @param {() => void} draw
 */
export function moveByArrowKeys(canvas, cursor, rows, columns, draw) {
  const move = (/** @type {number} */ down, /** @type {number} */ right) => () => {
    cursor.row = clamp(cursor.row + down, 0, rows - 1);
    cursor.column = clamp(cursor.column + right, 0, columns - 1);
    draw();
  };
  canvas.addEventListener('focus', draw);
  canvas.addEventListener('blur', draw);
  canvas.addEventListener('keydown', (event) =>
    onKeys(event, {
      ArrowDown: move(1, 0),
      ArrowUp: move(-1, 0),
      ArrowRight: move(0, 1),
      ArrowLeft: move(0, -1),
    }),
  );
}

/** Clears it, at the width that the page gives it. @param {HTMLCanvasElement} canvas @param {number} height */
export function beginDrawing(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${themeColour('font')}`;
  context.textBaseline = 'middle';
  return context;
}

/**
 * @param {CanvasRenderingContext2D} context @param {string} text @param {number} x @param {number} y
 * @param {CanvasTextAlign} align @param {string} colour
 */
export function drawLabel(context, text, x, y, align, colour = themeColour('muted')) {
  context.textAlign = align;
  context.fillStyle = colour;
  context.fillText(text, x, y);
}

/** The room at the left of a picture for the names of its rows. @param {GridLane[]} lanes */
export function laneNamesWidth(lanes) {
  return Math.max(104, 10 + 7 * largest(lanes.map(({ name }) => name.length)));
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {number} room */
export function fittedText(context, text, room) {
  const width = context.measureText(text).width;
  if (width <= room) return text;
  const length = Math.floor((text.length * (room - 12)) / width);
  return length < 2 ? '' : `${text.slice(0, length)}…`;
}

/** @param {CanvasRenderingContext2D} context @param {[number, number, number, number]} box */
export function drawOutline(context, box) {
  context.strokeStyle = themeColour('text');
  context.lineWidth = 2;
  context.strokeRect(...box);
}

/** @param {HTMLCanvasElement} canvas @param {number} x @param {number} y On the canvas. @param {Child} content */
export function explainPoint(canvas, x, y, content) {
  const box = canvas.getBoundingClientRect();
  if (content) showTooltip(box.left + x, box.top + y, content);
  else hideTooltip();
}
