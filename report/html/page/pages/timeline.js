// The run over time, and the profile of the span that is selected.
import { ownTimes, timeByFunction, unpackTree } from '../call_tree.js';
import { clamp, runPart, sum, textAt, upTo } from '../data.js';
import { el, fill } from '../dom.js';
import { FlameBoxes } from '../flame_boxes.js';
import { FlameGraph } from '../flame_graph.js';
import { heatKey } from '../heat_map.js';
import { memoryChart } from '../memory/memory_chart.js';
import { changedLink, follow, indexParam, pageLink, param, recordStep, spanParam } from '../route.js';
import { TableView } from '../table_view.js';
import { durationText, shareText } from '../text.js';
import { spanEnds, spanText, TimeChart } from '../time_chart.js';
import { colouringByCategory, colouringByOutline, outlineDepths } from '../time_colours.js';
import { card, categoryLegend, legend, menu, noTimeNote, swatch } from '../widgets.js';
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

/** The colouring that the address names, and the menus that choose another. @param {Timeline} timeline @param {Overview} overview */
function chosenColouring(timeline, overview) {
  const categories = overview.categories.map(({ name }) => name);
  const single = indexParam('category', categories.length);
  const depths = { function: outlineDepths(timeline, false), region: outlineDepths(timeline, true) };
  /** @type {('function' | 'region' | 'category')[]} */
  const kinds = ['category'];
  if (depths.region.deepest > 0) kinds.unshift('region');
  if (depths.function.deepest > 0) kinds.unshift('function');
  const kind = single >= 0 ? 'category' : (kinds.find((each) => each === param('colour')) ?? kinds[0]);

  /** @type {[number | string, string][]} */
  const options = kinds.map((each) => [each, each]);
  overview.categories.forEach(({ name, time }, i) => time > 0 && options.push([i, `share of ${name}`]));
  const kindMenu = menu('colour', 'Colour by', options, single >= 0 ? single : kind, (value) => {
    const isShare = /^\d/.test(value);
    follow(changedLink({ colour: isShare ? '' : value, category: isShare ? value : '', depth: '' }));
  });
  if (kind === 'category')
    return { colouring: colouringByCategory(timeline, categories), single, menus: [kindMenu] };

  const { deepest, telling } = depths[kind];
  const depth = clamp(indexParam('depth', Infinity, telling), 1, deepest);
  const depthMenu = menu(
    'depth',
    'at depth',
    upTo(deepest).map((level) => [level + 1, String(level + 1)]),
    depth,
    (value) => follow(changedLink({ depth: value })),
  );
  return {
    colouring: colouringByOutline(timeline, kind === 'region', depth),
    single,
    menus: [kindMenu, depthMenu],
  };
}

/** Each name selects the span in which it ran. @param {TimeChart} chart */
function phaseLegend(chart) {
  const { names, colours, job } = chart.options.colouring;
  const total = sum(job.map(sum));
  return el(
    'div',
    { class: 'legend', id: 'phases' },
    names.map(
      (name, i) =>
        sum(job[i]) >= total / 2000 &&
        el(
          'button',
          {
            onclick: () => chart.selectColour(i),
            'data-key': name,
            'data-help': 'Select the span in which it ran',
          },
          swatch(colours[i]),
          el('span', { class: 'clipped' }, name),
          el('span', { class: 'figure' }, shareText(sum(job[i]), total)),
        ),
    ),
  );
}

/** How to ask the command line for the same. @param {Timeline} timeline @param {[number, number]} span */
function spanOptions(timeline, span) {
  const [from, to] = spanEnds(timeline, span);
  return `--from ${from / 1e6} --to ${to / 1e6}`;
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
  const whole = el('button', { onclick: () => chart.clear() }, overview.excerpt ? 'All of it' : 'Whole run');

  const narrow = (/** @type {import('../time_chart.js').Span} */ span) => {
    const own = span ? ownTimes(tree, profiles.slice(span[0], span[1] + 1)) : tree.self;
    const title = span ? spanText(timeline, span) : overview.excerpt ? 'this part' : 'the whole run';
    const graph = new FlameGraph(new FlameBoxes(tree, own, param('direction') === 'up'), {
      run,
      whole: title,
    });
    whole.disabled = !span;
    fill(
      profile,
      card(
        `Functions in ${title}`,
        { id: 'span-functions', about: span ? spanOptions(timeline, span) : '' },
        spanFunctions(overview.function_headings, tree, own).element,
      ),
      card('Flame graph', { tools: [graph.tools(), directionMenu()] }, graph.element),
    );
  };
  const { colouring, single, menus } = chosenColouring(timeline, overview);
  const chart = new TimeChart(timeline, lanes, {
    colouring,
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

  return [
    card(
      'Timeline',
      {
        about: `${colouring.hasPhases ? 'Click a phase or drag' : 'Drag'} over a span to narrow the profile to it. A slice is ${durationText(timeline.slice_length)}.`,
        tools: [menus, whole],
      },
      chart.canvas,
      el(
        'div',
        { class: 'keys' },
        colouring.hasPhases ? phaseLegend(chart) : categoryLegend(overview),
        single < 0 && legend(chart.otherColours()),
        single >= 0 && heatKey(`${colouring.names[single]} 0%`, shareText(chart.largestShare, 1)),
        aggregationNote(overview),
      ),
      memoryChart((await runPart(run, 'memory')).curves, (time) => chart.edge(time / timeline.slice_length)),
    ),
    profile,
  ];
}
