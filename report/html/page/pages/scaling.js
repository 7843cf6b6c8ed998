// Several runs side by side.
import { largest, numberAt, runPart, sharedPart, sum, textAt } from '../data.js';
import { el } from '../dom.js';
import { pageLink } from '../route.js';
import { scalingPlot } from '../scaling_plot.js';
import { TableView } from '../table_view.js';
import { briefNames, durationText } from '../text.js';
import { card, categoryBar, categoryLegend, sideBySide } from '../widgets.js';
import { differenceCard } from './difference.js';
import { findingItem, warningList } from './summary.js';

/** @param {Table} limits @param {number} row @param {number} run */
function limitEvidence(limits, row, run) {
  const kind = textAt(limits, 'kind', row);
  const index = numberAt(limits, 'link.function', row);
  const call = numberAt(limits, 'link.call', row);
  if (call >= 0) return pageLink('parallel', { run, call });
  if (index >= 0) return pageLink('functions', { run, fn: index });
  if (kind === 'cpu_contention' || kind === 'off_cpu') return pageLink('topology', { run });
  return kind === 'startup' ? pageLink('timeline', { run }) : pageLink('parallel', { run });
}

/** @param {Study} study */
function limitsCard({ limits, points, largest_run: run }) {
  return (
    limits.depths.length > 0 &&
    card(
      'What limits scaling',
      { about: `In ${points[run].name}, by the time that each loses` },
      el(
        'ol',
        { class: 'findings', id: 'limits' },
        limits.depths.map((_, row) => {
          const href = limitEvidence(limits, row, run);
          return findingItem(
            textAt(limits, 'name', row),
            numberAt(limits, 'lost_pct', row),
            `loses ${durationText(1e6 * numberAt(limits, 'lost_s', row))}`,
            [textAt(limits, 'evidence', row), ' ', el('a', { href }, 'Evidence')],
          );
        }),
      ),
    )
  );
}

/** @param {Study} study */
function plotCards({ points }) {
  const key = el(
    'div',
    { class: 'legend' },
    el('span', {}, el('i', { class: 'measured' }), 'measured'),
    el('span', {}, el('i', { class: 'ideal' }), 'ideal'),
  );
  return sideBySide(
    card(
      'Speed-up',
      { tools: key },
      scalingPlot(
        'speedup',
        'Speed-up',
        points,
        (run) => run.speedup,
        (run) => run.ideal_speedup,
      ),
    ),
    card(
      'Efficiency',
      { tools: key.cloneNode(true) },
      scalingPlot(
        'efficiency',
        'Efficiency',
        points,
        (run) => run.efficiency,
        () => 1,
      ),
    ),
  );
}

/** @param {Study} study @param {Overview[]} overviews */
function categoriesPerRun({ points, weak, scales }, overviews) {
  const times = overviews.map(({ categories, workers }, run) =>
    // Ranks that were not sampled count as like those that were.
    categories.map(({ time }) => (time * (weak ? 1 : points[run].workers)) / (workers || 1)),
  );
  const most = largest(times.map(sum));
  return card(
    'Categories per run',
    {
      about: `Thread time${weak ? ' per worker' : ''}${scales ? ', which perfect scaling keeps level' : ''}`,
    },
    el(
      'div',
      { class: 'meters tall', id: 'run-categories' },
      briefNames(points.map(({ name }) => name)).map((name, run) =>
        el(
          'div',
          {},
          el('a', { href: pageLink('summary', { run }), class: 'clipped' }, name),
          categoryBar(
            overviews[run].categories.map((category) => category.name),
            times[run],
            most,
          ),
          el('span', { class: 'figure' }, durationText(sum(times[run]))),
        ),
      ),
    ),
    categoryLegend(...overviews),
  );
}

/** @param {Study} study */
function withBriefHeadings({ objects, points }) {
  const names = points.map(({ name }) => name);
  const brief = briefNames(names);
  const columns = objects.columns.map((column) =>
    column.item
      ? {
          ...column,
          heading: brief[names.indexOf(column.item)] + column.heading.slice(column.item.length),
          help: `${column.item}: ${column.help}`,
        }
      : column,
  );
  return { ...objects, columns };
}

/** @param {Table} runs */
function withBriefRuns(runs) {
  const [names, ...others] = runs.columns;
  return { ...runs, columns: [{ ...names, values: briefNames(names.values.map(String)) }, ...others] };
}

/** The usual columns, with the change or the largest run first, so that they are on the screen. @param {Study} study */
function decidingFirst({ objects, points, scales, largest_run: run }) {
  const deciding = scales
    ? ['potential_speedup_pct', 'efficiency', 'scaling_time_s'].map(
        (key) => `runs.${points[run].name}.${key}`,
      )
    : ['change_s', 'within_sampling_error'];
  return [
    ...new Set(['name', ...deciding, ...objects.columns.filter(({ usual }) => usual).map(({ key }) => key)]),
  ];
}

export async function scalingPage() {
  const study = await sharedPart('study');
  const { points, objects } = study;
  const overviews = await Promise.all(points.map((_, run) => runPart(run, 'overview')));
  const view = new TableView(withBriefHeadings(study), {
    id: 'objects',
    usual: decidingFirst(study),
    bars: objects.columns.map(({ key }) => key).filter((key) => key.endsWith('.potential_speedup_pct')),
    link: (row) =>
      numberAt(objects, 'link.function', row) >= 0 &&
      pageLink('functions', {
        run: numberAt(objects, 'link.run', row),
        fn: numberAt(objects, 'link.function', row),
        name: textAt(objects, 'link.name', row),
        loop: numberAt(objects, 'link.loop', row) >= 0 ? numberAt(objects, 'link.loop', row) : '',
      }),
  });
  return [
    el(
      'section',
      { class: 'hero' },
      el('div', {}, el('p', { class: 'muted' }, study.headline), el('h1', { id: 'verdict' }, study.verdict)),
    ),
    study.gate && el('p', { class: 'card', id: 'gate' }, study.gate),
    warningList(study.warnings),
    study.scales && points.some(({ speedup }) => speedup !== null) && plotCards(study),
    limitsCard(study),
    categoriesPerRun(study, overviews),
    card(
      'Runs',
      {},
      new TableView(withBriefRuns(study.runs), { id: 'runs', link: (run) => pageLink('summary', { run }) })
        .element,
    ),
    card(objects.title, { tools: view.tools('Search functions') }, view.element),
    points.length > 1 &&
      study.figures.depths.length > 0 &&
      card(study.figures.title, {}, new TableView(study.figures, { id: 'figures' }).element),
    points.length > 1 && (await differenceCard(study)),
  ];
}
