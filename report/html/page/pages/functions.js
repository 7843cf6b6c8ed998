// Functions and loops, with a panel for the chosen one.
import { canUnfold, cellsOf, runPart, textAt, upTo } from '../data.js';
import { el, fill, fitAll, onKeys } from '../dom.js';
import { currentRoute, follow, indexParam, linkForAnotherRun, param, recordStep } from '../route.js';
import { TableView } from '../table_view.js';
import { card, checkbox, note } from '../widgets.js';
import { noCodeRow } from './call_lists.js';
import { functionPanel } from './function_panel.js';

const usualFunctionColumns = [
  'name',
  'coverage_pct',
  'with_callees_pct',
  'module',
  'categories',
  'coverage_excluding_loops_pct',
  'max_inclusive_s',
  'threads',
  'vector_pct',
  'blocked_s',
];

/** Without its folder, which differs between builds. @param {Table} table @param {number} row */
function sourceName(table, row) {
  return textAt(table, 'file', row).replace(/.*\//, '');
}

/** The row that the URL names, or -1. @param {Table} table */
function chosenCodeRow(table) {
  const rowOf = (/** @type {string} */ key, /** @type {string} */ name) =>
    cellsOf(table, `link.${key}`).indexOf(indexParam(name, Infinity, NaN));
  const holder = rowOf('function', 'fn');
  // A name beside a function is that of a function inlined in it.
  const [name, module] = [param('name'), param('module') || textAt(table, 'module', holder)];
  const namesakes =
    name === '' || name === textAt(table, 'name', holder)
      ? []
      : upTo(table.depths.length).filter(
          (row) =>
            textAt(table, 'name', row) === name &&
            (!module || textAt(table, 'module', row) === module) &&
            (holder < 0 || cellsOf(table, 'link.inlined')[row] !== -1),
        );
  const named = namesakes.find((row) => sourceName(table, row) === param('file')) ?? namesakes[0] ?? -1;
  return [rowOf('inlined', 'inlined'), rowOf('loop', 'loop'), named].find((row) => row >= 0) ?? holder;
}

/** What names the chosen function in any run. @param {number} run @returns {Promise<Params>} */
export async function chosenFunctionByName(run) {
  if (param('fn') === '' && param('inlined') === '') return {};
  const { table } = await runPart(run, 'functions');
  const row = table.depths.lastIndexOf(0, chosenCodeRow(table));
  if (chosenCodeRow(table) < 0) return {};
  const name = textAt(table, 'name', row);
  if (currentRoute().page === 'flame') return { find: param('find') || `"${name}"` };
  return { name, module: '', file: sourceName(table, row) };
}

/** Nothing, if the file has only one form. @param {number} run */
export function unfoldSwitch(run) {
  return (
    canUnfold() &&
    checkbox(
      'Unfold runtimes',
      param('unfold') !== '',
      async (checked) =>
        follow(
          linkForAnotherRun({
            ...(await chosenFunctionByName(run)),
            lane: param('lane'),
            unfold: checked ? 1 : '',
          }),
        ),
      'Shows the functions inside MPI, OpenMP and Python, and not only the calls that the program makes.',
    )
  );
}

/** @param {number} run */
export async function functionsPage(run) {
  const { table } = await runPart(run, 'functions');
  const [functions, loops, inlined, callerOnly] = ['function', 'loop', 'inlined', 'caller_only'].map((key) =>
    cellsOf(table, `link.${key}`),
  );
  const holder = el('div', { class: 'panel-holder' });
  let chosen = chosenCodeRow(table);

  const close = () => {
    view.choose(-1);
    view.grid.focus();
  };
  /** `line` is the source line that a link named, or NaN. */
  const open = async (/** @type {number} */ row, /** @type {number} */ line) => {
    chosen = row;
    const panel = row >= 0 && (await functionPanel(run, row, line, close));
    if (chosen !== row) return;
    fill(holder, panel);
    fitAll(view.element);
  };
  const events = table.columns
    .filter(
      ({ key, group }) => ['events', 'metrics'].includes(group ?? '') || ['gflops', 'ipc'].includes(key),
    )
    .map(({ key }) => key);
  const view = new TableView(table, {
    id: 'functions',
    usual: [...usualFunctionColumns, ...events],
    bars: ['coverage_pct'],
    selected: chosen,
    startsOpen: (row) => table.depths[row] > 0,
    isListed: (row, query, sortKey) =>
      !callerOnly[row] ||
      row === chosen ||
      query !== '' ||
      sortKey.startsWith('with_callees') ||
      param('callers') !== '',
    rowClass: (row) => inlined[row] !== -1 && 'inlined',
    select: (row) => {
      void open(row, NaN);
      if (row < 0) return noCodeRow;
      if (inlined[row] !== -1) return { ...noCodeRow, inlined: inlined[row] };
      return { ...noCodeRow, fn: functions[row], loop: loops[row] === -1 ? '' : loops[row] };
    },
  });
  const callers = checkbox(
    'Callers too',
    param('callers') !== '',
    (checked) => {
      recordStep({ callers: checked ? 1 : '' });
      view.refresh();
    },
    'Also lists inlined functions, and those with next to no time of their own, such as main.',
  );

  if (chosen >= 0) await open(chosen, indexParam('line', Infinity, NaN));
  return [
    chosen < 0 &&
      (param('fn') || param('name')) &&
      note(
        param('name')
          ? `This run has too little time in ${param('name')} to list it.`
          : 'That function has too little time to be listed.',
      ),
    el(
      'div',
      {
        class: 'with-panel',
        // In a search box or a menu, Escape has a meaning of its own.
        onkeydown: (/** @type {KeyboardEvent} */ event) => {
          const isTaken =
            event.target instanceof Element && event.target.closest('input[type=search], .chooser');
          if (chosen >= 0 && !isTaken) onKeys(event, { Escape: close });
        },
      },
      card(
        'Functions and loops',
        {
          about: 'A row opens its threads, callers and source.',
          tools: [callers, unfoldSwitch(run), view.tools('Search functions')],
        },
        view.element,
      ),
      holder,
    ),
  ];
}
