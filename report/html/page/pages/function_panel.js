// What a row of the functions table opens: its spread, its callers and its source.
import { cellsOf, findColumn, isKnown, numberAt, runPart, textAt } from '../data.js';
import { el } from '../dom.js';
import { heatMap } from '../heat_map.js';
import { changedLink, pageLink } from '../route.js';
import { rowCategoryBar } from '../table_columns.js';
import { durationText, fileName } from '../text.js';
import { factList, link, meter, note, tiles } from '../widgets.js';
import { sourceListing } from './source_listing.js';

/** @param {Grid} grid @param {RunParts['spreads']} all @param {number} index */
function spreadPicture(grid, { spreads }, index) {
  const times = spreads.find((spread) => spread.function === index)?.times;
  if (!times)
    return note(`The file has this for the ${spreads.length} functions with the most time of their own.`);
  return heatMap(grid, {
    id: 'spread',
    text: durationText,
    value: (lane, column) => times[lane * grid.columns.length + column] / grid.lanes[lane].threads[column],
  });
}

/** @param {RunParts['functions']} functions @param {number} row */
function callerList({ table, callers }, row) {
  const { functions, pcts } = callers[row];
  const items = functions.map((index, i) => {
    const other = cellsOf(table, 'link.function').indexOf(index);
    return el(
      'div',
      {},
      other < 0
        ? el('span', { class: 'muted' }, index < 0 ? 'none: it is at the root' : 'a minor function')
        : el(
            'a',
            {
              href: changedLink({ fn: index, loop: '', name: '', module: '', 'functions.search': '' }),
              class: 'clipped',
            },
            textAt(table, 'name', other),
          ),
      meter(pcts[i] / 100),
      el('span', { class: 'figure' }, `${pcts[i].toFixed(1)}%`),
    );
  });
  return items.length > 0
    ? el('div', { class: 'meters wide', id: 'callers' }, items)
    : note('No caller was seen.');
}

/** @param {number} run @param {number} row @param {() => void} close */
export async function functionPanel(run, row, close) {
  const [functions, source, spreads, grid] = await Promise.all([
    runPart(run, 'functions'),
    runPart(run, 'source'),
    runPart(run, 'spreads'),
    runPart(run, 'grid'),
  ]);
  const { table } = functions;
  const index = numberAt(table, 'link.function', row);
  const owner = cellsOf(table, 'link.function').indexOf(index);
  const isLoop = owner !== row;
  const rangeOf = (/** @type {number} */ at, /** @type {string} */ first, /** @type {string} */ last) => ({
    path: textAt(table, 'file', at),
    first: numberAt(table, first, at),
    last: numberAt(table, last, at),
  });
  const own = rangeOf(owner, 'line', 'line');
  const name = textAt(table, 'name', owner);
  const place = [
    isLoop && `in ${name}`,
    textAt(table, 'module', row),
    own.path && `${fileName(own.path)}:${own.first || '?'}`,
  ];
  const facts = [findColumn(table, 'inlined_pct'), findColumn(table, 'compilation_options')].flatMap(
    (column, i) =>
      column && isKnown(column.values[[row, owner][i]]) ? factList([column], [row, owner][i]) : [],
  );
  return el(
    'aside',
    { class: 'card panel', id: 'panel', 'aria-label': 'The chosen function' },
    el(
      'header',
      {},
      el('h2', {}, textAt(table, 'name', row)),
      el(
        'div',
        { class: 'tools' },
        link(pageLink('flame', { fn: index }), 'Flame graph'),
        el('button', { onclick: close }, 'Close'),
      ),
    ),
    el('p', { class: 'muted' }, place.filter(Boolean).join(' · ')),
    tiles(table, ['coverage_pct', 'with_callees_pct', 'max_inclusive_s', 'threads', 'vector_pct'], row),
    rowCategoryBar(table, row),
    el('h3', {}, `${isLoop ? "Its function's" : 'Its'} time in each thread`),
    spreadPicture(grid, spreads, index),
    el('h3', { 'data-help': 'By their share of its time with callees.' }, 'Callers'),
    callerList(functions, owner),
    el('h3', {}, 'Source'),
    sourceListing(source, index, own, isLoop ? rangeOf(row, 'first_line', 'last_line') : null),
    facts,
  );
}
