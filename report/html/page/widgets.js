// Small pieces that several pages use.
import { categoryColour } from './colours.js';
import { clamp, isKnown, numberAt, sum, textAt } from './data.js';
import { el } from './dom.js';
import { endGesture, pageLink } from './route.js';
import { figureText, shareText, splitName } from './text.js';

/** @param {string} title @param {{id?: string, tools?: Child, about?: string}} options @param {...Child} content */
export function card(title, { id, tools, about }, ...content) {
  return el(
    'section',
    { class: 'card', id, 'aria-label': title },
    el(
      'header',
      {},
      el('h2', {}, title),
      about && el('span', { class: 'muted' }, about),
      tools && el('div', { class: 'tools' }, tools),
    ),
    content,
  );
}

/** Side by side, where the window is wide enough. @param {...Child} cards */
export function sideBySide(...cards) {
  return el('div', { class: 'side-by-side' }, cards);
}

/** @param {Child} text */
export function note(text) {
  return el('p', { class: 'note' }, typeof text === 'string' ? withCommands(text) : text);
}

/** Messages put a `command` between backticks. @param {string} text */
export function withCommands(text) {
  return text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? el('code', {}, piece) : piece));
}

/** A function's name that is cut to fit, but never in its OpenMP suffix. @param {string} name */
export function clippedName(name) {
  const [start, suffix] = splitName(name);
  return el(
    'span',
    { class: 'name' },
    el('span', { class: 'clipped' }, start),
    suffix && el('span', {}, suffix),
  );
}

export function noTimeNote() {
  return note('No time was recorded.');
}

/** In place of a figure that a narrowed report cannot have. */
export function wholeRunNote() {
  return note('Unknown: this is measured only for the whole run, and this report covers a part of it.');
}

/** @param {string} href @param {Child} text */
export function link(href, text) {
  return el('a', { href }, text);
}

/** The address of a row's function, if it has one. @param {Table} table @param {number} row */
export function functionLink(table, row) {
  const index = numberAt(table, 'link.function', row);
  return (
    index >= 0 &&
    pageLink('functions', {
      fn: index,
      line: numberAt(table, 'link.line', row) || '',
      name: textAt(table, 'link.name', row),
    })
  );
}

/**
 * @param {string} id @param {string} label @param {[string | number, string][]} options Values and their names.
 * @param {string | number} chosen @param {(value: string) => void} choose
 */
export function menu(id, label, options, chosen, choose) {
  const select = el(
    'select',
    { id, onchange: () => choose(select.value) },
    options.map(([value, name]) => el('option', { value, selected: String(value) === String(chosen) }, name)),
  );
  return el('label', {}, label, select);
}

/** @param {string} id @param {string} label @param {string} query @param {(query: string) => void} search */
export function searchBox(id, label, query, search) {
  const input = el('input', {
    id,
    type: 'search',
    placeholder: label,
    'aria-label': label,
    value: query,
    spellcheck: 'false',
    oninput: () => search(input.value),
    onchange: endGesture,
  });
  return input;
}

/** @param {Child} label @param {boolean} checked @param {(checked: boolean) => void} change @param {string} help */
export function checkbox(label, checked, change, help) {
  const input = el('input', { type: 'checkbox', checked, onchange: () => change(input.checked) });
  return el('label', { 'data-help': help }, input, label);
}

/** @param {number} share From 0 to 1. @param {string} colour */
export function meter(share, colour = 'var(--accent)') {
  return el(
    'span',
    { class: 'meter' },
    el('span', { style: `width:${100 * clamp(share || 0, 0, 1)}%;background:${colour}` }),
  );
}

/** @param {string} colour */
export function swatch(colour) {
  return el('span', { class: 'swatch', style: `background:${colour}` });
}

/**
 * A bar split by category. It is full at `whole`.
 * @param {string[]} names @param {number[]} amounts @param {number} whole
 */
export function categoryBar(names, amounts, whole = sum(amounts)) {
  const total = sum(amounts);
  const used = [...amounts.keys()].filter((i) => amounts[i] > 0);
  const help = [...used]
    .sort((a, b) => amounts[b] - amounts[a])
    .filter((i) => amounts[i] >= total / 2000)
    .map((i) => `${names[i]} ${shareText(amounts[i], total)}`)
    .join(', ');
  return el(
    'span',
    { class: 'split', role: 'img', 'aria-label': help, 'data-help': help },
    used.map((i) =>
      el('span', { style: `flex-basis:${(100 * amounts[i]) / whole}%;background:${categoryColour(i)}` }),
    ),
  );
}

/** @param {[string, string][]} entries Colours and their meanings. */
export function legend(entries) {
  return el(
    'div',
    { class: 'legend' },
    entries.map(([colour, name]) => el('span', {}, swatch(colour), name)),
  );
}

/** Of the categories that some run has enough of to see. @param {...Overview} overviews */
export function categoryLegend(...overviews) {
  return legend(
    overviews[0].categories.flatMap(({ name }, i) =>
      overviews.some((each) => each.categories[i].pct >= 0.05) ? [[categoryColour(i), name]] : [],
    ),
  );
}

/** Columns at one row, as names and values. @param {Column[]} columns */
export function factList(columns, row = 0) {
  return el(
    'dl',
    { class: 'facts' },
    columns
      .filter(({ values }) => values[row] !== '')
      .map((column) => [
        el('dt', { 'data-help': column.help, tabindex: 0 }, column.title),
        el('dd', { 'data-key': column.key, class: column.unit }, figureText(column.values[row], column.unit)),
      ]),
  );
}

/** The same in large figures, for a few. @param {Table} table @param {string[]} keys */
export function tiles(table, keys, row = 0) {
  const columns = keys.flatMap((key) => table.columns.filter((column) => column.key === key));
  return el(
    'div',
    { class: 'tiles' },
    columns
      .filter(({ values }) => isKnown(values[row]))
      .map((column) =>
        el(
          'div',
          { 'data-help': column.help, tabindex: 0 },
          el('strong', { 'data-key': column.key }, figureText(column.values[row], column.unit)),
          el('span', {}, column.title),
        ),
      ),
  );
}
