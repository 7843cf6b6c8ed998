// Resident memory: over time, by the line that touched it first, and where it grows or is remote.
import { cellsOf, runPart } from '../data.js';
import { indexParam } from '../route.js';
import { TableView } from '../table_view.js';
import { card, functionLink, note } from '../widgets.js';
import { memoryChart } from './memory_chart.js';

/** A table of processes, if it has any. @param {Table} table @param {string} id */
function memoryProcessesCard(table, id) {
  const selected = cellsOf(table, 'link.process').indexOf(indexParam('process', Infinity, NaN));
  return (
    table.depths.length > 0 &&
    card(table.title, { id }, new TableView(table, { id: `${id}-rows`, selected }).element)
  );
}

/** @param {number} run */
export async function memoryPage(run) {
  const { sites, uses, growth, placement, curves } = await runPart(run, 'memory');
  if (uses.depths.length === 0) return card('Memory', {}, note('Memory is unknown in this report.'));
  return [
    card(
      uses.title,
      { about: 'Pages that processes share count once for their host.' },
      memoryChart(curves, null),
      new TableView(uses, { id: 'memory-use', startsOpen: () => uses.depths.length <= 24 }).element,
    ),
    memoryProcessesCard(growth, 'memory-growth'),
    memoryProcessesCard(placement, 'memory-placement'),
    card(
      sites.title,
      {},
      new TableView(sites, {
        id: 'memory-sites',
        bars: ['share_pct'],
        link: (row) => functionLink(sites, row),
      }).element,
    ),
  ];
}
