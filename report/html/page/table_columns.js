// A table's columns: which there are, how wide they are, and what is drawn in their cells.
import { isKnown, largest } from './data.js';
import { el } from './dom.js';
import { descendsFirst } from './table_rows.js';
import { cellText } from './text.js';
import { categoryBar, checkbox } from './widgets.js';

/** @typedef {Column & {draw?: (row: number) => Child, width?: number}} ShownColumn */

const characterWidth = 7.4;

/** A column that is drawn. @param {string} title @param {string} help @param {(row: number) => Child} draw */
export function pictureColumn(title, help, draw) {
  const key = title.toLowerCase().replaceAll(' ', '_');
  return { key, group: '', item: '', title, heading: title, help, unit: 'picture', usual: true, values: [], draw, width: 170 };
}

/** A row's split over the categories. @param {Table} table @param {number} row */
export function rowCategoryBar(table, row) {
  const columns = table.columns.filter(({ group }) => group === 'categories_pct');
  return categoryBar(columns.map(({ title }) => title), columns.map(({ values }) => Number(values[row])));
}

/** Those that have something to show. @param {Table} table @returns {ShownColumn[]} */
export function offeredColumns(table) {
  return table.columns.flatMap((column) => {
    if (column.key !== 'categories') return column.group !== 'link' && column.values.some(isKnown) ? [column] : [];
    return [{ ...column, width: 104, draw: (/** @type {number} */ row) => rowCategoryBar(table, row) }];
  });
}

/** @param {Column} column */
export function isNumeric({ unit }) {
  return unit === 'id' || descendsFirst(unit);
}

/** In pixels: room for its cells, and for its heading in three lines. @param {ShownColumn} column */
export function columnWidth(column) {
  if (column.width) return column.width;
  const cells = isNumeric(column) ? [largest(column.values)] : column.values.slice(0, 2000);
  const longest = largest(cells.map((cell) => cellText(cell, column.unit).length));
  const heading = Math.max(largest(column.heading.split(' ').map((word) => word.length)) + 1, column.heading.length / 2.3);
  return Math.ceil(Math.max(Math.min(longest, column.unit === 'name' ? 44 : 26), heading, 4) * characterWidth) + 18;
}

/**
 * @param {ShownColumn[]} offered @param {Set<string>} chosen Keys, which it changes.
 * @param {string[]} usual @param {() => void} changed
 */
export function columnChooser(offered, chosen, usual, changed) {
  const list = el('div', { class: 'choices' });
  const update = () => list.replaceChildren(...offered.slice(1).map(({ key, heading, help }) =>
    checkbox(heading, chosen.has(key), (checked) => {
      if (checked) chosen.add(key);
      else chosen.delete(key);
      changed();
    }, help)));
  const preset = (/** @type {string} */ name, /** @type {string[]} */ keys) => el('button', {
    onclick: () => {
      chosen.clear();
      for (const key of keys) chosen.add(key);
      update();
      changed();
    },
  }, name);
  update();
  const summary = el('summary', {}, 'Columns');
  const chooser = el('details', {
    class: 'chooser',
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== 'Escape') return;
      chooser.open = false;
      summary.focus();
    },
  }, summary,
  el('div', {}, el('div', { class: 'tools' }, preset('All', offered.map(({ key }) => key)), preset('Usual', usual)), list));
  return chooser;
}

/** Closes the choosers that a click was outside of. @param {MouseEvent} event */
export function closeChoosers(event) {
  for (const chooser of document.querySelectorAll('details.chooser[open]')) {
    if (!event.composedPath().includes(chooser)) chooser.removeAttribute('open');
  }
}
