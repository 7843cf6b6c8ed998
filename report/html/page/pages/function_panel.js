// What a row of the functions table opens: its spread, its callers and callees, and its source.
import { cellsOf, findColumn, isKnown, numberAt, runPart, textAt } from '../data.js';
import { el } from '../dom.js';
import { heatMap } from '../heat_map.js';
import { pageLink } from '../route.js';
import { rowCategoryBar } from '../table_columns.js';
import { countedText, durationText, fileName, splitName } from '../text.js';
import { factList, link, note, tiles } from '../widgets.js';
import { callLists } from './call_lists.js';
import { sourceListing } from './source_listing.js';

/** @param {Grid} grid @param {RunParts['spreads']} all @param {number} index */
function spreadPicture(grid, { spreads }, index) {
  const times = spreads.find((spread) => spread.function === index)?.times;
  if (!times)
    return note(
      `The file has this for the ${countedText(spreads.length, 'function')} with the most time of their own.`,
    );
  return heatMap(grid, {
    id: 'spread',
    text: durationText,
    value: (lane, column) => times[lane * grid.columns.length + column] / grid.lanes[lane].threads[column],
  });
}

/** @param {number} run @param {number} row @param {number} line To mark, or NaN. @param {() => void} close */
export async function functionPanel(run, row, line, close) {
  const [{ table }, { routines }, source, spreads, grid] = await Promise.all([
    runPart(run, 'functions'),
    runPart(run, 'routines'),
    runPart(run, 'source'),
    runPart(run, 'spreads'),
    runPart(run, 'grid'),
  ]);
  const index = numberAt(table, 'link.function', row);
  const owner = cellsOf(table, 'link.function').indexOf(index);
  const inlined = numberAt(table, 'link.inlined', row);
  const isLoop = table.depths[row] > 0;
  const routine = routines[inlined] ?? routines.find((each) => each.function === index && !each.inlined);
  const [title, suffix] = splitName(textAt(table, 'name', row));
  const rangeOf = (/** @type {number} */ at, /** @type {string} */ first, /** @type {string} */ last) => ({
    path: textAt(table, 'file', at),
    first: numberAt(table, first, at),
    last: numberAt(table, last, at),
  });
  const own = rangeOf(owner, 'line', 'line');
  const name = textAt(table, 'name', owner);
  const origin = [
    owner !== row && `${isLoop ? 'in' : 'inlined in'} ${name}`,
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
      el('h2', {}, el('span', {}, title), suffix),
      el(
        'div',
        { class: 'tools' },
        link(pageLink('flame', inlined >= 0 ? { find: `"${title}"` } : { fn: index }), 'Flame graph'),
        el('button', { onclick: close }, 'Close'),
      ),
    ),
    el('p', { class: 'muted' }, origin.filter(Boolean).join(' · ')),
    tiles(table, ['coverage_pct', 'with_callees_pct', 'max_inclusive_s', 'threads', 'vector_pct'], row),
    inlined < 0 && rowCategoryBar(table, row),
    el('h3', {}, `${owner === row ? 'Its' : isLoop ? "Its function's" : "Its holder's"} time in each thread`),
    spreadPicture(grid, spreads, index),
    callLists(table, routines, routine),
    el('h3', {}, 'Source'),
    sourceListing(source, index, own, isLoop ? rangeOf(row, 'first_line', 'last_line') : null, line),
    facts,
  );
}
