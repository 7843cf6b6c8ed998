// MPI calls and their sites, OpenMP regions and their threads, and each rank's time.
import { categoryColour } from '../colours.js';
import { cellsOf, isKnown, largest, numberAt, runPart, sum } from '../data.js';
import { el } from '../dom.js';
import { indexParam, pageLink } from '../route.js';
import { pictureColumn } from '../table_columns.js';
import { TableView } from '../table_view.js';
import { durationText } from '../text.js';
import { card, categoryBar, categoryLegend, functionLink, note, sideBySide, tiles } from '../widgets.js';
import { delaysCard, messageCards, sizesColumn } from './messages.js';
import { efficiencyMeters } from './summary.js';

const [exeCategory, mpiCategory, ompCategory] = [0, 1, 2];

/** The row of the call or region whose index the URL gives, or -1. @param {Table} table @param {string} name */
function outermostRow(table, name) {
  return [...table.depths.keys()].filter((row) => table.depths[row] === 0)[indexParam(name)] ?? -1;
}

/** A bar for each rank, or a column where they are many. @param {Overview} overview @param {GridLane[]} lanes */
function rankBars(overview, lanes) {
  const names = overview.categories.map(({ name }) => name);
  const times = lanes.map(({ categories, members }) => categories.map((cells) => sum(cells) / members));
  const most = largest(times.map(sum));
  const upright = lanes.length > 12;
  const bars = lanes.map(({ name }, lane) => {
    const bar = categoryBar(names, times[lane], most);
    const help = `${name}, ${durationText(sum(times[lane]))}: ${bar.getAttribute('data-help')}`;
    bar.setAttribute('data-help', help);
    const href = pageLink('flame', { lane });
    return upright
      ? el('a', { href, 'aria-label': help, tabindex: -1 }, bar)
      : el(
          'div',
          {},
          el('a', { href, class: 'clipped' }, name),
          bar,
          el('span', { class: 'figure' }, durationText(sum(times[lane]))),
        );
  });
  return card(
    'Thread time by rank',
    { about: 'A rank leads to its flame graph.' },
    el('div', { class: upright ? 'columns' : 'meters tall', id: 'rank-bars' }, bars),
    upright &&
      el('div', { class: 'keys muted' }, el('span', {}, lanes[0].name), el('span', {}, lanes.at(-1)?.name)),
    categoryLegend(overview),
  );
}

/** @param {Table} calls */
function rankRangeColumn(calls) {
  const most = largest(cellsOf(calls, 'max_s'));
  return pictureColumn(
    'Over Ranks',
    'From the least to the most time of a rank, with a mark at the mean.',
    (row) => {
      if (calls.depths[row] > 1) return null;
      const [least, mean, greatest] = ['min_s', 'mean_s', 'max_s'].map(
        (key) => (100 * numberAt(calls, key, row)) / most,
      );
      return el(
        'span',
        { class: 'range' },
        el('span', {
          style: `left:${least}%;width:${greatest - least}%;background:${categoryColour(mpiCategory)}`,
        }),
        el('i', { style: `left:${mean}%` }),
      );
    },
  );
}

/** @param {RunParts['parallel']} parallel */
function mpiCard({ calls, mpi }) {
  if (calls.depths.length === 0) return card('MPI calls', {}, calls.notes.map(note));
  const selected = outermostRow(calls, 'call');
  const view = new TableView(calls, {
    id: 'calls',
    bars: ['coverage_pct'],
    pictures: [
      rankRangeColumn(calls),
      sizesColumn(calls, 'Message Sizes', 'Calls by the size of their message, from 1 B to 2 GiB.'),
    ],
    usual: isKnown(cellsOf(mpi, 'calls')[0])
      ? [
          'name',
          'location',
          'coverage_pct',
          'calls',
          'bytes_sent',
          'wait_s',
          'transfer_s',
          'message_sizes',
          'over_ranks',
        ]
      : undefined,
    selected,
    startsOpen: (row) => row === 0 || row === selected,
    link: (row) => functionLink(calls, row),
  });
  return card(
    'MPI calls',
    { id: 'mpi', tools: view.tools('Search calls') },
    tiles(
      mpi,
      [
        'coverage_pct',
        'mean_s',
        'min_s',
        'min_rank',
        'max_s',
        'max_rank',
        'calls',
        'wait_s',
        'transfer_s',
        'small_s',
        'large_s',
      ].filter((key) => isKnown(cellsOf(mpi, key)[0])),
    ),
    view.element,
  );
}

/** @param {Table} regions */
function workColumn(regions) {
  return pictureColumn('Work and Waiting', 'Work on the left, and waiting on the right.', (row) => {
    const amounts = [0, 0, 0];
    amounts[exeCategory] = numberAt(regions, 'work_s', row);
    amounts[ompCategory] = numberAt(regions, 'waiting_s', row);
    return categoryBar(['Work', '', 'Waiting'], amounts);
  });
}

/** @param {RunParts['parallel']} parallel */
function openMpCards({ regions, region_waits: waits, openmp, serial }) {
  if (regions.depths.length === 0) return card('OpenMP regions', { id: 'openmp' }, regions.notes.map(note));
  const selected = outermostRow(regions, 'region');
  const view = new TableView(regions, {
    id: 'regions',
    bars: ['wall_pct'],
    pictures: [workColumn(regions)],
    selected,
    link: (row) => functionLink(regions, row),
    usual: [
      'name',
      'wall_pct',
      'wall_s',
      'work_and_waiting',
      'work_s',
      'waiting_s',
      'imbalance_pct',
      'imbalanced',
      'count',
      'max_team',
      'location',
    ],
    startsOpen: (row) => row === 0 && numberAt(regions, 'max_team') <= 8,
  });
  return [
    card(
      'OpenMP regions',
      { id: 'openmp', about: 'In wall-clock time', tools: view.tools('Search regions') },
      tiles(
        openmp,
        openmp.columns.map(({ key }) => key),
      ),
      view.element,
    ),
    waits.depths.length > 0 &&
      card(
        waits.title,
        { id: 'region-waits' },
        new TableView(waits, {
          id: 'waits',
          selected: cellsOf(waits, 'link.region').indexOf(indexParam('region', Infinity, NaN)),
        }).element,
      ),
    serial.depths.length > 0 &&
      card(
        'Serial functions',
        { about: 'On the main thread, outside every region' },
        new TableView(serial, { id: 'serial', bars: ['time_s'], link: (row) => functionLink(serial, row) })
          .element,
      ),
  ];
}

/** @param {number} run */
export async function parallelPage(run) {
  const [overview, parallel, { lanes }] = await Promise.all([
    runPart(run, 'overview'),
    runPart(run, 'parallel'),
    runPart(run, 'grid'),
  ]);
  return [
    sideBySide(
      lanes.length > 0 && rankBars(overview, lanes),
      card('Parallel efficiency', { about: '1 is perfect' }, efficiencyMeters(overview)),
    ),
    parallel.rank_times.depths.length > 0 &&
      card(
        parallel.rank_times.title,
        { id: 'rank-times' },
        new TableView(parallel.rank_times, { id: 'ranks' }).element,
      ),
    !overview.excerpt && delaysCard(parallel.delays),
    mpiCard(parallel),
    !overview.excerpt && messageCards(parallel),
    openMpCards(parallel),
    parallel.launches.depths.length > 0 &&
      card('Launches', {}, new TableView(parallel.launches, { id: 'launches' }).element),
  ];
}
