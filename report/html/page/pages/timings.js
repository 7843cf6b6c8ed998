// What the collector's own steps took.
import { largest, numberAt, runPart, textAt } from '../data.js';
import { pictureColumn } from '../table_columns.js';
import { TableView } from '../table_view.js';
import { card, meter, note } from '../widgets.js';

/** @param {Table} table @param {string} key The column with the times. */
function costColumn(table, key) {
  const isOwnCost = (/** @type {number} */ row) => /[a-z]/.test(textAt(table, 'name', row));
  const most = largest(table.depths.map((_, row) => (isOwnCost(row) ? numberAt(table, key, row) : 0)));
  return pictureColumn(
    'Cost',
    "Its time against the longest of the phases that don't contain the run.",
    (row) => isOwnCost(row) && meter(numberAt(table, key, row) / most),
  );
}

/** @param {number} run */
export async function timingsPage(run) {
  const { phases, hosts } = await runPart(run, 'timings');
  if (phases.depths.length === 0)
    return card('Collector timings', {}, note('No collector lived to record its timings.'));
  const byHost = new TableView(hosts, { id: 'host-timings', pictures: [costColumn(hosts, 'time_us')] });
  return [
    card(
      phases.title,
      { about: "A phase in capitals contains the application's run." },
      new TableView(phases, { id: 'phases', pictures: [costColumn(phases, 'max_us')] }).element,
    ),
    card(hosts.title, { tools: byHost.tools('Search hosts') }, byHost.element),
  ];
}
