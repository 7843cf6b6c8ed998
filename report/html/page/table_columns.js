// A table's columns: which there are, how wide they are, and what is drawn in their cells.
import { clamp, isKnown, largest, sum } from './data.js';
import { el } from './dom.js';
import { descendsFirst } from './table_rows.js';
import { cellText } from './text.js';
import { categoryBar, checkbox } from './widgets.js';

/** @typedef {Column & {draw?: (row: number) => Child, width?: number}} ShownColumn */

const characterWidth = 7.4;

/** A column that is drawn. @param {string} title @param {string} help @param {(row: number) => Child} draw */
export function pictureColumn(title, help, draw) {
  const key = title.toLowerCase().replaceAll(' ', '_');
  return {
    key,
    group: '',
    item: '',
    title,
    heading: title,
    help,
    unit: 'picture',
    usual: true,
    values: [],
    draw,
    width: 170,
  };
}

/** A row's split over the categories. @param {Table} table @param {number} row */
export function rowCategoryBar(table, row) {
  const columns = table.columns.filter(({ group }) => group === 'categories_pct');
  return categoryBar(
    columns.map(({ title }) => title),
    columns.map(({ values }) => Number(values[row])),
  );
}

/** Those that have something to show. @param {Table} table @returns {ShownColumn[]} */
export function offeredColumns(table) {
  return table.columns.flatMap((column) => {
    if (column.key !== 'categories')
      return column.group !== 'link' && column.values.some(isKnown) ? [column] : [];
    return [{ ...column, width: 104, draw: (/** @type {number} */ row) => rowCategoryBar(table, row) }];
  });
}

/** @param {Column} column */
export function isNumeric({ unit }) {
  return unit === 'id' || descendsFirst(unit);
}

/** The pixels that it needs, and those that it would like. @param {ShownColumn} column @param {number} extra */
function widthRange(column, extra) {
  if (column.width) return [column.width, 1.5 * column.width];
  const cells = isNumeric(column) ? [largest(column.values)] : column.values.slice(0, 2000);
  const longest = largest(cells.map((cell) => cellText(cell, column.unit).length));
  const longestWord = largest(column.heading.split(' ').map((word) => word.length));
  const least = Math.max(Math.min(longest, 24), longestWord + 1, column.heading.length / 2.3, 4);
  const liked = Math.max(least, Math.min(longest, 80), Math.min(column.heading.length + 3, 18));
  return [least, liked].map((characters) => Math.ceil(characters * characterWidth) + 18 + extra);
}

/**
 * Shares out the room beyond what the columns need. Names come first, since they are what is read.
 * @param {ShownColumn[]} columns @param {number} room @param {number} indentation Of the first column.
 */
export function columnWidths(columns, room, indentation) {
  const ranges = columns.map((column, i) => widthRange(column, i === 0 ? indentation : 0));
  if (ranges.length > 0)
    ranges[0][0] = clamp(Math.min(0.6 * room, 380), Math.min(ranges[0][0], 0.6 * room), ranges[0][1]);
  const [least, liked] = [0, 1].map((end) => sum(ranges.map((range) => range[end])));
  const share = clamp((room - least) / (liked - least || 1), 0, 1);
  return ranges.map(([low, high]) => Math.floor(low + share * (high - low)));
}

/**
 * @param {ShownColumn[]} offered @param {Set<string>} chosen Keys, which it changes.
 * @param {string[]} usual @param {() => void} changed
 */
export function columnChooser(offered, chosen, usual, changed) {
  const list = el('div', { class: 'choices' });
  const update = () =>
    list.replaceChildren(
      ...offered.slice(1).map(({ key, heading, help }) =>
        checkbox(
          heading,
          chosen.has(key),
          (checked) => {
            if (checked) chosen.add(key);
            else chosen.delete(key);
            changed();
          },
          help,
        ),
      ),
    );
  const preset = (/** @type {string} */ name, /** @type {string[]} */ keys) =>
    el(
      'button',
      {
        onclick: () => {
          chosen.clear();
          for (const key of keys) chosen.add(key);
          update();
          changed();
        },
      },
      name,
    );
  update();
  const summary = el('summary', {}, 'Columns');
  const chooser = el(
    'details',
    {
      class: 'chooser',
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        if (event.key !== 'Escape') return;
        chooser.open = false;
        summary.focus();
      },
    },
    summary,
    el(
      'div',
      {},
      el(
        'div',
        { class: 'tools' },
        preset(
          'All',
          offered.map(({ key }) => key),
        ),
        preset('Usual', usual),
      ),
      list,
    ),
  );
  return chooser;
}

/** Closes the choosers that a click was outside of. @param {MouseEvent} event */
export function closeChoosers(event) {
  for (const chooser of document.querySelectorAll('details.chooser[open]')) {
    if (!event.composedPath().includes(chooser)) chooser.removeAttribute('open');
  }
}
