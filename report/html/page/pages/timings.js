// What the collector's own steps took.
import { runPart } from '../data.js';
import { TableView } from '../table_view.js';
import { card, note } from '../widgets.js';

/** @param {number} run */
export async function timingsPage(run) {
  const { phases, hosts } = await runPart(run, 'timings');
  if (phases.depths.length === 0)
    return card('Collector timings', {}, note('No collector lived to record its timings.'));
  const byHost = new TableView(hosts, { id: 'host-timings' });
  return [
    card(
      phases.title,
      { about: "A phase in capitals contains the application's run." },
      new TableView(phases, { id: 'phases' }).element,
    ),
    card(hosts.title, { tools: byHost.tools('Search hosts and phases') }, byHost.element),
  ];
}
