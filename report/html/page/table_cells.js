// The cells of a tree table's rows.
import { el } from './dom.js';
import { isNumeric } from './table_columns.js';
import { cellText } from './text.js';
import { clippedName } from './widgets.js';

/**
 * @param {Column} column @param {number} row @param {number | null} depth Null in a table that is no tree.
 * @param {string | false | undefined} href
 */
export function nameCell({ key, values, unit }, row, depth, href) {
  const name = clippedName(cellText(values[row], unit));
  return el(
    'td',
    { 'data-key': key, style: `padding-left:${8 + 16 * (depth ?? 0)}px` },
    el(
      'div',
      { class: 'name' },
      depth !== null && el('span', { class: 'twisty' }),
      href ? el('a', { href, tabindex: -1 }, name) : name,
    ),
  );
}

/**
 * @param {import('./table_columns.js').ShownColumn} column @param {number} row
 * @param {number | undefined} scale The figure that fills the bar behind it, if it has one.
 */
export function figureCell(column, row, scale) {
  if (column.draw) return el('td', {}, column.draw(row));
  const cell = column.values[row];
  return el(
    'td',
    {
      class: isNumeric(column) ? 'number' : 'clipped',
      'data-key': column.key,
      'data-help': cell === null && 'Unknown: it could not be measured.',
      style: scale && typeof cell === 'number' ? `--bar:${(100 * Math.max(cell, 0)) / scale}%` : null,
    },
    cellText(cell, column.unit),
  );
}
