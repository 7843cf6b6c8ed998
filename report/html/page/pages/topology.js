// Ranks and threads: as a heat map, on their hosts' cores, and as a tree.
import { cellsOf, runPart, sum } from '../data.js';
import { el } from '../dom.js';
import { heatKey, heatMap } from '../heat_map.js';
import { changedLink, follow, indexParam, param } from '../route.js';
import { parentRows } from '../table_rows.js';
import { TableView } from '../table_view.js';
import { durationText, shareText } from '../text.js';
import { card, factList, menu, note, sideBySide } from '../widgets.js';
import { hostMap } from './host_map.js';
import { aggregationNote } from './summary.js';

const rowsOpenAtFirst = 60;

/** @param {Overview} overview @param {Grid} grid */
function threadHeatCard(overview, grid) {
  const percent = (/** @type {number} */ share) => shareText(share, 1);
  /** @type {Record<string, [string, (lane: GridLane, i: number) => number, (value: number) => string]>} */
  const figures = {
    useful: ['Useful time', (lane, i) => lane.useful[i] / lane.threads[i], durationText],
    time: ['Time on a CPU', (lane, i) => lane.time[i] / lane.threads[i], durationText],
    active: ['Active time %', (lane, i) => lane.time[i] / lane.elapsed[i] || 0, percent],
  };
  if (overview.excerpt) delete figures.active;
  overview.categories.forEach(({ name, time }, category) => {
    if (time > 0)
      figures[`c${category}`] = [
        `${name} time`,
        (lane, i) => lane.categories[category][i] / lane.threads[i],
        durationText,
      ];
  });
  const [, value, text] = Object.hasOwn(figures, param('heat')) ? figures[param('heat')] : figures.useful;
  const picture = heatMap(grid, {
    id: 'heat',
    text,
    value: (lane, i) => value(grid.lanes[lane], i),
    open: (lane) =>
      follow(changedLink({ process: grid.lanes[lane].process, host: '', cpu: '', at: 'software' })),
  });
  const choice = menu(
    'heat-figure',
    'Show',
    Object.entries(figures).map(([key, [name]]) => [key, name]),
    param('heat'),
    (heat) => follow(changedLink({ heat })),
  );
  return card(
    'Ranks and threads',
    { tools: choice },
    picture,
    note('Useful time is outside MPI and OpenMP, on a CPU or waiting for I/O.'),
    aggregationNote(overview),
  );
}

/** @param {RunParts['hosts']} part @param {number} first The host to show unless the URL names one. */
function coresCard({ hosts, wall }, first) {
  if (hosts.length === 0) return null;
  const chosen = indexParam('host', hosts.length, first);
  const names = hosts.map(
    ({ name, shared }) => name + (shared.includes(true) ? ` (${sum(shared.map(Number))} shared)` : ''),
  );
  const choice = menu('host', 'Host', [...names.entries()], chosen, (host) =>
    follow(changedLink({ host, cpu: '' })),
  );
  return card(
    'Cores',
    { tools: choice },
    hostMap(hosts[chosen], wall),
    el(
      'div',
      { class: 'keys' },
      el(
        'div',
        { class: 'legend' },
        el('span', {}, el('span', { class: 'cpu shared' }), 'shared by busy workers'),
        el('span', {}, el('span', { class: 'core doubled' }), 'core with several busy hardware threads'),
      ),
      heatKey('idle', 'busy'),
    ),
    note(
      '3.1 is OpenMP thread 1 of rank 3, and t42 the thread with id 42. Each is on the CPU where it ran most. Click a CPU to list its threads.',
    ),
  );
}

/** @param {number} run */
export async function topologyPage(run) {
  const [overview, grid, hosts, { table }] = await Promise.all([
    runPart(run, 'overview'),
    runPart(run, 'grid'),
    runPart(run, 'hosts'),
    runPart(run, 'topology'),
  ]);
  const selected = cellsOf(table, 'link.process').indexOf(indexParam('process', Infinity, NaN));
  const hostName = cellsOf(table, 'name')[parentRows(table.depths)[selected]];
  // As many levels as make a short list.
  const openDepth =
    [2, 1].find((depth) => table.depths.filter((each) => each <= depth).length <= rowsOpenAtFirst) ?? 0;
  const leading = ['label', 'remark', 'time_s', 'elapsed_s', 'active_pct', 'categories'];
  const view = new TableView(table, {
    id: 'threads',
    usual: [...new Set([...leading, ...table.columns.filter(({ usual }) => usual).map(({ key }) => key)])],
    bars: ['time_s'],
    selected,
    startsOpen: (row) => table.depths[row] < openDepth,
  });
  return [
    sideBySide(
      grid.lanes.length > 0 && threadHeatCard(overview, grid),
      !overview.excerpt &&
        coresCard(
          hosts,
          Math.max(
            0,
            hosts.hosts.findIndex(({ name }) => name === hostName),
          ),
        ),
    ),
    card('Software topology', { id: 'software', tools: view.tools('Search threads') }, view.element),
    card('Launch', {}, factList(overview.launch.columns)),
  ];
}
