// The verdict, the findings, and the run at a glance.
import { categoryColour } from '../colours.js';
import { findColumn, isKnown, numberAt, runPart, textAt } from '../data.js';
import { el } from '../dom.js';
import { addressLink, pageLink } from '../route.js';
import { TableView } from '../table_view.js';
import { cellText, durationText } from '../text.js';
import {
  card,
  categoryBar,
  clippedName,
  factList,
  functionLink,
  link,
  meter,
  noTimeNote,
  note,
  sideBySide,
  swatch,
  tiles,
  wholeRunNote,
  withCommands,
} from '../widgets.js';

/** The page that stands for each of the terminal's views. @type {Record<string, string>} */
export const pageOfView = {
  summary: 'summary',
  findings: 'summary',
  functions: 'functions',
  source: 'functions',
  calls: 'functions',
  loops: 'loops',
  assembly: 'loops',
  tree: 'flame',
  mpi: 'parallel',
  messages: 'parallel',
  openmp: 'parallel',
  regions: 'regions',
  steps: 'regions',
  io: 'io',
  topology: 'topology',
  workers: 'workers',
  now: 'now',
  memory: 'memory',
  timings: 'timings',
};

/** A finding's figures, and the function that it names. @param {Table} findings @param {number} row */
function evidenceLinks(findings, row) {
  const code = functionLink(findings, row);
  return [
    link(addressLink(textAt(findings, 'address', row)), 'Its figures'),
    code && el('a', { href: code, class: 'clipped' }, textAt(findings, 'function', row)),
  ];
}

/**
 * @param {string} title @param {number} share Of the run, in percent, or NaN. @param {string} amount
 * @param {...Child} lines
 */
export function findingItem(title, share, amount, ...lines) {
  return el(
    'li',
    {},
    el(
      'div',
      {},
      el('h3', {}, title),
      lines.map((line) => line && el('p', {}, line)),
    ),
    !Number.isNaN(share) && el('div', { class: 'saving' }, el('strong', {}, `${share.toFixed(0)}%`), amount),
  );
}

/** A browser would break a line after the hyphen of -march. @param {string} advice */
function withOptionsWhole(advice) {
  return withCommands(advice).map((part) =>
    typeof part === 'string'
      ? part
          .split(/((?<=[ (])--?[a-z][\w=-]*)/i)
          .map((piece, i) => (i % 2 ? el('span', { class: 'unbroken' }, piece) : piece))
      : part,
  );
}

/** @param {Table} findings */
function findingList(findings) {
  if (findings.depths.length === 0) return note('Nothing stands out that would be worth fixing first.');
  return el(
    'ol',
    { class: 'findings', id: 'findings' },
    findings.depths.map((_, row) =>
      findingItem(
        textAt(findings, 'title', row),
        numberAt(findings, 'saving_pct', row),
        `could save ${durationText(1e6 * numberAt(findings, 'saving_s', row))}, ${textAt(findings, 'saving_basis', row)}`,
        [textAt(findings, 'evidence', row), ' ', withOptionsWhole(textAt(findings, 'advice', row))],
        el('span', { class: 'evidence' }, 'Evidence:', evidenceLinks(findings, row)),
      ),
    ),
  );
}

/** @param {Overview} overview */
function categorySplit({ categories }) {
  const used = [...categories.entries()]
    .filter(([, { time }]) => time > 0)
    .sort((a, b) => b[1].time - a[1].time);
  if (used.length === 0) return noTimeNote();
  return [
    el(
      'div',
      { class: 'tall' },
      categoryBar(
        categories.map(({ name }) => name),
        categories.map(({ time }) => time),
      ),
    ),
    el(
      'div',
      { class: 'categories', id: 'categories' },
      used.map(([i, { name, time, pct }]) =>
        el(
          'div',
          { 'data-help': `${durationText(time)} of thread time`, 'data-key': name },
          swatch(categoryColour(i)),
          name,
          el('span', { class: 'figure' }, `${pct.toFixed(1)}%`),
        ),
      ),
    ),
  ];
}

/** @param {Overview} overview */
export function efficiencyMeters({ efficiency, workers, excerpt }) {
  if (excerpt) return wholeRunNote();
  if (workers <= 1) return note('It takes at least two workers.');
  const known = efficiency.columns.filter(({ values }) => isKnown(values[0]));
  if (known.length === 0) return note('Efficiencies need a whole process.');
  return el(
    'div',
    { class: 'meters', id: 'efficiency' },
    known.map(({ key, title, help, values, unit }) =>
      el(
        'div',
        { 'data-help': help, tabindex: 0 },
        el('span', {}, title),
        meter(Number(values[0])),
        el('span', { class: 'figure', 'data-key': key }, cellText(values[0], unit)),
      ),
    ),
  );
}

/** A row is a function, an MPI call or a runtime. @param {Table} hottest @param {number} row */
function hotSpotLink(hottest, row) {
  const call = numberAt(hottest, 'link.call', row);
  if (call >= 0) return pageLink('parallel', { call });
  if (numberAt(hottest, 'link.openmp', row) > 0) return pageLink('parallel', { at: 'openmp' });
  return functionLink(hottest, row) || pageLink('flame');
}

/** @param {Table} path */
function hotPath(path) {
  return el(
    'ol',
    {
      id: 'hot-path',
      'aria-label': path.title,
      'data-help':
        'The hot path: from main, the hottest callee of each function, with its share of all time.',
    },
    path.depths.map((_, row) => {
      const href = functionLink(path, row);
      return el(
        'li',
        {},
        el(href ? 'a' : 'span', { href }, clippedName(textAt(path, 'name', row))),
        `${numberAt(path, 'total_pct', row).toFixed(0)}%`,
      );
    }),
  );
}

/** @param {string[]} warnings */
export function warningList(warnings) {
  return (
    warnings.length > 0 &&
    el(
      'ul',
      { class: 'warnings', id: 'warnings', 'aria-label': 'Warnings' },
      warnings.map((text) => el('li', {}, withCommands(text))),
    )
  );
}

/** For a page whose pictures may be of merged ranks or calls. @param {Overview} overview */
export function aggregationNote({ merged, omitted }) {
  return (
    merged.length + omitted.length > 0 &&
    note(link(pageLink('summary', { at: 'aggregated' }), 'What this file aggregates'))
  );
}

/** @param {number} run */
export async function summaryPage(run) {
  const overview = await runPart(run, 'overview');
  const { hottest, events, launch, modules } = overview;
  const told = ['command', 'exit_status', 'name', 'clock', 'level', 'version'];
  const aggregated = [...overview.merged, ...overview.omitted];
  return [
    el(
      'section',
      { class: 'hero' },
      el(
        'div',
        {},
        el('p', { class: 'muted', id: 'headline' }, overview.headline),
        el('h1', { id: 'verdict' }, overview.verdict),
      ),
      tiles(overview.run, [
        'wall_time_s',
        'total_time_s',
        numberAt(overview.run, 'rank_count') > 0 ? 'rank_count' : 'process_count',
        'workers',
        'host_count',
      ]),
    ),
    warningList(overview.warnings),
    card('Findings', {}, overview.excerpt ? wholeRunNote() : findingList(overview.findings)),
    sideBySide(
      card(
        'Categories',
        { about: 'Shares of all thread time', tools: link(pageLink('timeline'), 'Over time') },
        categorySplit(overview),
      ),
      card(
        'Parallel efficiency',
        { about: '1 is perfect', tools: link(pageLink('parallel'), 'MPI and OpenMP') },
        efficiencyMeters(overview),
      ),
    ),
    card(
      'Hot spots',
      { tools: link(pageLink('functions'), 'All functions and loops') },
      hotPath(overview.hot_path),
      new TableView(hottest, {
        id: 'hottest',
        bars: ['coverage_pct'],
        link: (row) => hotSpotLink(hottest, row),
      }).element,
    ),
    events.depths.length > 0 && card('Events', {}, new TableView(events, { id: 'events' }).element),
    sideBySide(
      card(
        'How it was run',
        { id: 'setup' },
        factList([...told.flatMap((key) => findColumn(overview.run, key) ?? []), ...launch.columns]),
      ),
      card('Measurement quality', { id: 'quality' }, factList(overview.quality.columns)),
    ),
    aggregated.length > 0 &&
      card(
        'What this file aggregates',
        { id: 'aggregated' },
        aggregated.map((text) => el('p', {}, text)),
      ),
    card(
      'Modules',
      { id: 'module-list' },
      new TableView(modules, { id: 'modules', bars: ['coverage_pct'] }).element,
    ),
  ];
}
