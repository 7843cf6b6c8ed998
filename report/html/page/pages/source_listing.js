// A function's source, with the time of each line.
import { cellsOf, findColumn, largest, numberAt, textAt, upTo } from '../data.js';
import { el, whenAttached } from '../dom.js';
import { cellText, fileName } from '../text.js';
import { note } from '../widgets.js';

/** @typedef {{path: string, first: number, last: number}} LineRange */

const linesAround = 5;

/**
 * The lines to show: the hot ones, and the text that the file has between and around them.
 * @param {number[]} hot @param {SourceFile | undefined} file @param {number[]} others Lines to show too.
 */
function listedLines(hot, file, others) {
  const near = new Set(
    [...hot, ...others].flatMap((line) => upTo(2 * linesAround + 1).map((i) => line - linesAround + i)),
  );
  return [...new Set([...hot, ...others, ...(file?.numbers ?? []).filter((line) => near.has(line))])].sort(
    (a, b) => a - b,
  );
}

/**
 * @param {RunParts['source']} source @param {string} path @param {number[]} rows Of the table of lines.
 * @param {number} start @param {LineRange | null} marked @param {number} named A line of this file, or NaN.
 */
function fileListing(source, path, rows, start, marked, named) {
  const file = source.files.find((each) => each.path === path);
  const texts = new Map(file?.numbers.map((line, i) => [line, file.texts[i]]));
  const rowOfLine = new Map(rows.map((row) => [numberAt(source.lines, 'line', row), row]));
  const figures = ['coverage_pct', 'with_callees_pct'].flatMap((key) => findColumn(source.lines, key) ?? []);
  const most = largest(rows.map((row) => figures[1].values[row]));
  const lines = listedLines([...rowOfLine.keys()], file, [start, named].filter(Boolean));
  const isMarked = (/** @type {number} */ line) =>
    line === named || (marked?.path === path && line >= marked.first && line <= marked.last);
  const body = el(
    'tbody',
    {},
    lines.map((line, i) => {
      const row = rowOfLine.get(line) ?? -1;
      return [
        i > 0 &&
          lines[i - 1] + 1 < line &&
          texts.size > 0 &&
          el('tr', { class: 'skip' }, el('td', { colspan: 4 })),
        el(
          'tr',
          { class: line === named ? 'marked named-line' : isMarked(line) && 'marked', 'data-line': line },
          figures.map(({ values, unit }) =>
            el(
              'td',
              {
                class: 'number',
                style: row >= 0 && `--bar:${(100 * Number(values[row])) / most}%`,
              },
              Number(values[row]) > 0 && cellText(values[row], unit),
            ),
          ),
          el('td', { class: 'number muted' }, String(line)),
          el('td', { class: 'text' }, texts.get(line)),
        ),
      ];
    }),
  );
  const scroller = el(
    'div',
    { class: 'listing', tabindex: 0, role: 'region', 'aria-label': fileName(path) },
    el(
      'table',
      {},
      el(
        'thead',
        {},
        el(
          'tr',
          {},
          figures.map(({ heading, help }) => el('th', { class: 'number', 'data-help': help }, heading)),
          el('th', { class: 'number', 'data-help': 'Its number in the file.' }, 'Line'),
          el('th', { 'data-help': 'The text, as it was when this report was written.' }, 'Source'),
        ),
      ),
      body,
    ),
  );
  const hottest = named || ([...rowOfLine.keys()].find(isMarked) ?? [...rowOfLine.keys()][0]);
  whenAttached(scroller, () => {
    const target = body.querySelector(`[data-line="${hottest}"]`);
    if (target instanceof HTMLElement && scroller.scrollTop === 0)
      scroller.scrollTop = target.offsetTop - scroller.clientHeight / 2;
  });
  const problem = !source.read
    ? 'Its text was left out by --no-source.'
    : !file?.found
      ? 'It was not found. If it has moved, report again with --source-map OLD=NEW.'
      : file.changed && 'It has changed since the run, so its lines may have moved.';
  return [el('h4', { class: 'clipped' }, path), problem && note(problem), scroller];
}

/**
 * @param {RunParts['source']} source @param {number} index The function's.
 * @param {LineRange} own Where it starts. @param {LineRange | null} marked A loop's lines.
 * @param {number} line One that a link named, or NaN.
 */
export function sourceListing(source, index, own, marked, line) {
  const rows = cellsOf(source.lines, 'link.function').flatMap((each, row) => (each === index ? [row] : []));
  if (rows.length === 0 && !(line && own.path)) {
    return note(
      own.path
        ? 'None of its lines has enough time to be listed.'
        : 'It has no line information. Build it with -g, or install its debug files.',
    );
  }
  const pathOf = (/** @type {number} */ row) => textAt(source.lines, 'file', row);
  // A line of an inlined function can be in another file than the function's own.
  const withLine = rows.filter((row) => numberAt(source.lines, 'line', row) === line).map(pathOf);
  const first = marked?.path ?? (withLine.includes(own.path) ? undefined : withLine[0]) ?? own.path;
  const paths = [...new Set([...(line ? [first] : []), ...rows.map(pathOf)])].sort(
    (a, b) => Number(b === first) - Number(a === first),
  );
  return paths.map((path) =>
    fileListing(
      source,
      path,
      rows.filter((row) => pathOf(row) === path),
      path === own.path ? own.first : NaN,
      marked,
      path === first ? line : NaN,
    ),
  );
}
