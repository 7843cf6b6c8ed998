// One hot loop: its work, bounds and accesses, and its source beside its instructions.
import { cellsOf, isKnown, largest, numberAt, sum, textAt, upTo } from '../data.js';
import { el } from '../dom.js';
import { isNumeric } from '../table_columns.js';
import { cellText } from '../text.js';
import { card, factList, functionLink, link, note, sideBySide } from '../widgets.js';

/** The rows of a table that belong to a loop. @param {Table} table @param {number} loop */
function rowsOfLoop(table, loop) {
  return cellsOf(table, 'link.loop').flatMap((each, row) => (each === loop ? [row] : []));
}

/** @param {string} id @param {string} label @param {[string, string, string][]} headings With their classes and help. @param {Child} rows */
function scrollingListing(id, label, headings, rows) {
  const head = el(
    'tr',
    {},
    headings.map(([name, kind, help]) => el('th', { class: kind, 'data-help': help }, name)),
  );
  return el(
    'div',
    { id, class: 'listing', tabindex: 0, role: 'region', 'aria-label': label },
    el('table', {}, el('thead', {}, head), el('tbody', {}, rows)),
  );
}

/** @param {number} pct @param {number} most */
function coverageCell(pct, most) {
  return el(
    'td',
    { class: 'number', style: pct > 0 && `--bar:${(100 * pct) / most}%` },
    pct > 0 && cellText(pct, 'percent'),
  );
}

/** @param {Table} accesses @param {number} loop */
function accessListing(accesses, loop) {
  const rows = rowsOfLoop(accesses, loop);
  if (rows.length === 0) return note('It reads and writes no array.');
  const columns = accesses.columns.filter(({ group }) => group !== 'link').reverse();
  const classOf = (/** @type {Column} */ column) => (isNumeric(column) ? 'number' : '');
  return scrollingListing(
    'loop-accesses',
    'Accesses',
    columns.map((column) => [column.heading, classOf(column), column.help]),
    rows.map((row) =>
      el(
        'tr',
        {},
        columns.map((column) =>
          el('td', { class: classOf(column) }, cellText(column.values[row], column.unit)),
        ),
      ),
    ),
  );
}

/** Pointing at a line in either listing marks it in both. @param {RunParts['loops']} part @param {number} row */
function codeListings({ loops, instructions, sources }, row) {
  const rows = rowsOfLoop(instructions, numberAt(loops, 'link.loop', row));
  if (rows.length === 0) return instructions.notes.map(note);
  const pct = (/** @type {number} */ each) => numberAt(instructions, 'coverage_pct', each);
  const lineOf = (/** @type {number} */ each) =>
    textAt(instructions, 'file', each) === textAt(loops, 'file', row)
      ? numberAt(instructions, 'line', each)
      : NaN;
  const { first, texts } = sources[row];
  const byLine = upTo(texts.length).map((i) =>
    sum(rows.filter((each) => lineOf(each) === first + i).map(pct)),
  );
  const source = scrollingListing(
    'loop-source',
    'Source',
    [
      ['Coverage (%)', 'number', "The sum over this line's instructions."],
      ['Line', 'number', 'Its number in the file.'],
      ['Source', '', 'The text, as it was when this report was written.'],
    ],
    texts.map((text, i) =>
      el(
        'tr',
        { 'data-line': first + i },
        coverageCell(byLine[i], largest(byLine)),
        el('td', { class: 'number muted' }, String(first + i)),
        el('td', { class: 'text' }, text),
      ),
    ),
  );
  const most = largest(rows.map(pct));
  const helpOf = (/** @type {string} */ key) =>
    instructions.columns.find((column) => column.key === key)?.help ?? '';
  const assembly = scrollingListing(
    'loop-assembly',
    'Instructions',
    [
      ['Coverage (%)', 'number', helpOf('coverage_pct')],
      ['Address', '', helpOf('address_text')],
      ['Line', 'number', helpOf('line')],
      ['Note', '', helpOf('note')],
      ['Instruction', '', helpOf('text')],
    ],
    rows.map((each) =>
      el(
        'tr',
        { 'data-line': lineOf(each) || null },
        coverageCell(pct(each), most),
        el('td', { class: 'muted' }, textAt(instructions, 'address_text', each)),
        el('td', { class: 'number muted' }, textAt(instructions, 'line', each)),
        el('td', { class: 'muted' }, textAt(instructions, 'note', each)),
        el('td', { class: 'text' }, textAt(instructions, 'text', each)),
      ),
    ),
  );
  const both = texts.length > 0 ? sideBySide(source, assembly) : assembly;
  both.addEventListener('mouseover', ({ target }) => {
    const line = target instanceof Element && target.closest('tr')?.getAttribute('data-line');
    for (const each of both.querySelectorAll('tr[data-line]'))
      each.classList.toggle('marked', each.getAttribute('data-line') === line);
  });
  return [both, note('A sample lands on the instruction after the one that was slow.')];
}

/** @param {RunParts['loops']} part @param {number} row */
export function loopDetails(part, row) {
  const { loops } = part;
  const facts = (/** @type {string} */ title, /** @type {(column: Column) => boolean} */ isWanted) => {
    const columns = loops.columns.filter((column) => isWanted(column) && isKnown(column.values[row]));
    return columns.length > 0 && el('div', {}, el('h4', {}, title), factList(columns, row));
  };
  const others = [
    'with_callees_pct',
    'hottest_callee',
    'iterations_per_s',
    'unrolled',
    'vector_bits',
    'footprint_bytes',
    'rate_source',
  ];
  const address = functionLink(loops, row);
  return card(
    `Loop ${textAt(loops, 'number', row)} of ${textAt(loops, 'name', row)}`,
    { tools: address && link(address, 'Its function') },
    el(
      'div',
      { class: 'loop-facts' },
      facts('How it ran', ({ key }) => others.includes(key)),
      facts('Its work in one iteration', ({ group }) => group === 'per_iteration'),
      facts('Least cycles, now and after a change', ({ group }) => group === 'bound' || group === 'what_if'),
    ),
    el('h4', {}, 'Accesses to arrays'),
    accessListing(part.accesses, numberAt(loops, 'link.loop', row)),
    el('h4', {}, 'Code'),
    codeListings(part, row),
  );
}
