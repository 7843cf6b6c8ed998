// Named regions with their slowest instances, and the program's steps.
import { cellsOf, isKnown, runPart } from '../data.js';
import { TableView } from '../table_view.js';
import { card, factList, functionLink, note, sideBySide } from '../widgets.js';

/** @param {RunParts['instances']} instances */
function regionCards({ regions, slowest_instances: slowest }) {
  if (regions.depths.length === 0) return card(regions.title, { id: 'named' }, regions.notes.map(note));
  const all = new TableView(regions, {
    id: 'named-regions',
    bars: ['total_s'],
    link: (row) => functionLink(regions, row),
  });
  const instances = new TableView(slowest, { id: 'slowest-instances', bars: ['time_us'] });
  return [
    card(
      regions.title,
      { id: 'named', about: 'Timed exactly, in wall-clock time', tools: all.tools('Search regions') },
      all.element,
    ),
    card(slowest.title, { tools: instances.tools('Search instances') }, instances.element),
  ];
}

/** @param {Table} table @param {string} id @param {string} bar */
function tableCard(table, id, bar) {
  return table.depths.length > 0 && card(table.title, {}, new TableView(table, { id, bars: [bar] }).element);
}

/** @param {RunParts['instances']} instances */
function stepCards({ steps, slowest_steps: slowest, slow_functions: functions, step_times: times }) {
  if (!isKnown(cellsOf(steps, 'count')[0])) return card(steps.title, { id: 'steps' }, steps.notes.map(note));
  const facts = factList(steps.columns.filter(({ usual }) => usual));
  return [
    sideBySide(card(steps.title, { id: 'steps' }, facts), tableCard(times, 'step-times', 'mean_us')),
    tableCard(slowest, 'slowest-steps', 'time_us'),
    tableCard(functions, 'slow-functions', 'pct'),
  ];
}

/** @param {number} run */
export async function regionsPage(run) {
  const instances = await runPart(run, 'instances');
  const cards = [regionCards(instances), stepCards(instances)];
  return instances.regions.depths.length > 0 ? cards : cards.reverse();
}
