// Functions and loops, with a panel for the chosen one.
import { cellsOf, runPart } from '../data.js';
import { el, fill, fitAll } from '../dom.js';
import { indexParam, param, recordStep } from '../route.js';
import { TableView } from '../table_view.js';
import { card, checkbox, note } from '../widgets.js';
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

/** The row that the URL names, or -1. @param {Table} table */
function chosenCodeRow(table) {
  const [name, module] = [param('name'), param('module')];
  if (name) {
    const modules = cellsOf(table, 'module');
    return cellsOf(table, 'name').findIndex(
      (each, row) => each === name && (!module || modules[row] === module),
    );
  }
  const loop = param('loop') ? cellsOf(table, 'link.loop').indexOf(indexParam('loop', Infinity, NaN)) : -1;
  return loop >= 0 ? loop : cellsOf(table, 'link.function').indexOf(indexParam('fn'));
}

/** @param {number} run */
export async function functionsPage(run) {
  const { table } = await runPart(run, 'functions');
  const [functions, loops, callerOnly] = ['function', 'loop', 'caller_only'].map((key) =>
    cellsOf(table, `link.${key}`),
  );
  const holder = el('div', { class: 'panel-holder' });
  let chosen = chosenCodeRow(table);

  const close = () => {
    recordStep({ fn: '', loop: '', name: '', module: '' });
    view.selected = chosen = -1;
    view.markRows();
    fill(holder);
    fitAll(view.element);
    view.grid.focus();
  };
  const open = async (/** @type {number} */ row) => {
    chosen = row;
    const panel = await functionPanel(run, row, close);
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
    select: (row) => {
      recordStep({ fn: functions[row], loop: loops[row] === -1 ? '' : loops[row], name: '', module: '' });
      void open(row);
    },
  });
  const callers = checkbox(
    'Callers too',
    param('callers') !== '',
    (checked) => {
      recordStep({ callers: checked ? 1 : '' });
      view.refresh();
    },
    'Also lists functions with next to no time of their own, such as main.',
  );

  if (chosen >= 0) await open(chosen);
  return [
    chosen < 0 && (param('fn') || param('name')) && note('That function has too little time to be listed.'),
    el(
      'div',
      { class: 'with-panel' },
      card(
        'Functions and loops',
        {
          about: 'A row opens its threads, callers and source.',
          tools: [callers, view.tools('Search functions')],
        },
        view.element,
      ),
      holder,
    ),
  ];
}
