// The run over time, and the profile of the span that is selected.
import { ownTimes, timeByFunction, unpackTree } from '../call_tree.js';
import { runPart, sum, textAt } from '../data.js';
import { el, fill } from '../dom.js';
import { FlameBoxes } from '../flame_boxes.js';
import { FlameGraph } from '../flame_graph.js';
import { heatKey } from '../heat_map.js';
import { changedLink, follow, indexParam, pageLink, param, recordStep, spanParam } from '../route.js';
import { TableView } from '../table_view.js';
import { durationText, shareText } from '../text.js';
import { spanText, TimeChart } from '../time_chart.js';
import { card, categoryLegend, legend, menu, noTimeNote } from '../widgets.js';
import { directionMenu } from './flame.js';
import { aggregationNote } from './summary.js';

/**
 * The functions of a selection, under the headings of the whole run's.
 * @param {Table} whole @param {import('../call_tree.js').CallTree} tree @param {number[]} own
 */
function spanFunctions(whole, tree, own) {
  const functions = timeByFunction(tree, own);
  const total = sum(own);
  /** @type {Record<string, Cell[]>} */
  const cells = {
    name: functions.map(({ frame }) => tree.names[frame]),
    coverage_pct: functions.map(({ time }) => (100 * time) / total),
    time_s: functions.map(({ time }) => time / 1e6),
  };
  const columns = whole.columns
    .filter(({ key }) => key in cells)
    .map((column) => ({ ...column, values: cells[column.key] }));
  return new TableView(
    { title: 'Functions in the span', notes: [], depths: functions.map(() => 0), columns },
    {
      id: 'span',
      usual: ['name', 'coverage_pct', 'time_s'],
      bars: ['coverage_pct'],
      link: (row) =>
        tree.functions[functions[row].frame] >= 0 &&
        pageLink('functions', { fn: tree.functions[functions[row].frame] }),
    },
  );
}

/** @param {number} run */
export async function timelinePage(run) {
  const [overview, timeline, { lanes }, packed, { profiles }] = await Promise.all([
    runPart(run, 'overview'),
    runPart(run, 'timeline'),
    runPart(run, 'grid'),
    runPart(run, 'tree'),
    runPart(run, 'slice_profiles'),
  ]);
  if (overview.total === 0) return card('Timeline', {}, noTimeNote());
  const tree = unpackTree(packed);
  const profile = el('div', { class: 'span-profile' });
  const whole = el('button', { onclick: () => chart.clear() }, 'Whole run');

  const narrow = (/** @type {import('../time_chart.js').Span} */ span) => {
    const own = span ? ownTimes(tree, profiles.slice(span[0], span[1] + 1)) : tree.self;
    const graph = new FlameGraph(new FlameBoxes(tree, own, param('direction') === 'up'), {
      run,
      whole: spanText(timeline, span),
    });
    whole.disabled = !span;
    fill(
      profile,
      card(
        `Functions in ${spanText(timeline, span)}`,
        { id: 'span-functions' },
        spanFunctions(overview.function_headings, tree, own).element,
      ),
      card('Flame graph', { tools: [graph.tools(), directionMenu()] }, graph.element),
    );
  };
  const categories = overview.categories.map(({ name }) => name);
  const single = indexParam('category', categories.length);
  const chart = new TimeChart(timeline, lanes, {
    categories,
    single,
    countsBlocked: textAt(overview.run, 'clock') === 'wall',
    span: spanParam(timeline.slices),
    wasPaused: overview.paused > 0,
    select: (span, gesture) => {
      recordStep({ span: span?.join('-'), zoom: '' }, gesture);
      narrow(span);
    },
  });
  narrow(chart.span);

  /** @type {[number | string, string][]} */
  const shares = overview.categories.flatMap(({ name, time }, i) =>
    time > 0 ? [[i, `share of ${name}`]] : [],
  );
  const colouring = menu(
    'category',
    'Ranks by',
    [['', 'category'], ...shares],
    param('category'),
    (category) => follow(changedLink({ category })),
  );
  return [
    card(
      'Timeline',
      {
        about: `Drag over a span to narrow the profile to it. A slice is ${durationText(timeline.slice_length)}.`,
        tools: [colouring, whole],
      },
      chart.canvas,
      el(
        'div',
        { class: 'keys' },
        categoryLegend(overview),
        single < 0 && legend(chart.otherColours()),
        single >= 0 && heatKey(`${categories[single]} 0%`, shareText(chart.largestShare, 1)),
        aggregationNote(overview),
      ),
    ),
    profile,
  ];
}
