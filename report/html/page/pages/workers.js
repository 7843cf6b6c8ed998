// What each worker's wall time went to, and the lines under which the worst ones were in the kernel or blocked.
import { cellsOf, runPart } from '../data.js';
import { indexParam, param } from '../route.js';
import { TableView } from '../table_view.js';
import { card, functionLink, tiles } from '../widgets.js';

const workerRowsOpenAtFirst = 60;

/** @param {number} run */
export async function workersPage(run) {
  const { parts, times, entries, crowded } = await runPart(run, 'workers');
  const isShort = times.depths.length <= workerRowsOpenAtFirst;
  const view = new TableView(times, {
    id: 'worker-times',
    bars: ['working_s'],
    selected: cellsOf(times, 'link.thread').indexOf(indexParam('thread', Infinity, NaN)),
    startsOpen: () => isShort,
  });
  const list = cellsOf(entries, 'link.list').indexOf(param('entries'));
  return [
    card(
      parts.title,
      { about: 'The verdict rests on these shares.' },
      tiles(
        parts,
        parts.columns.filter(({ values }) => Number(values[0]) >= 0.5).map(({ key }) => key),
      ),
    ),
    entries.depths.length > 0 &&
      card(
        entries.title,
        {},
        new TableView(entries, {
          id: 'kernel-entries',
          bars: ['share_pct'],
          selected: list < 0 ? -1 : list + 1,
          startsOpen: () => true,
          link: (row) => functionLink(entries, row),
        }).element,
      ),
    card(times.title, { tools: view.tools('Search workers') }, view.element),
    crowded.depths.length > 0 &&
      card(
        crowded.title,
        { id: 'crowded-cpus' },
        new TableView(crowded, { id: 'crowded', selected: indexParam('crowded') }).element,
      ),
  ];
}
