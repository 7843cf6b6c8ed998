// The flame graph of the whole job, of one rank, or of a span of time.
import { ownTimes, unpackTree } from '../call_tree.js';
import { runPart } from '../data.js';
import { FlameBoxes } from '../flame_boxes.js';
import { FlameGraph } from '../flame_graph.js';
import { changedLink, follow, indexParam, param } from '../route.js';
import { card, categoryLegend, menu, noTimeNote } from '../widgets.js';
import { unfoldSwitch } from './functions.js';
import { aggregationNote } from './summary.js';

export function directionMenu() {
  return menu(
    'direction',
    'Direction',
    [
      ['', 'Top-down'],
      ['up', 'Bottom-up'],
    ],
    param('direction'),
    (direction) => follow(changedLink({ direction, zoom: '' })),
  );
}

/** @param {number} run */
export async function flamePage(run) {
  const [overview, packed, { lanes }] = await Promise.all([
    runPart(run, 'overview'),
    runPart(run, 'tree'),
    runPart(run, 'grid'),
  ]);
  if (overview.total === 0) return card('Flame graph', {}, noTimeNote());
  const tree = unpackTree(packed);
  const lane = indexParam('lane', lanes.length);
  const own = lane < 0 ? tree.self : ownTimes(tree, [(await runPart(run, 'lane_profiles')).profiles[lane]]);
  const graph = new FlameGraph(new FlameBoxes(tree, own, param('direction') === 'up'), {
    run,
    whole: lanes[lane]?.name ?? 'the whole job',
  });
  /** @type {[number | string, string][]} */
  const scopes = lanes.map(({ name }, i) => [i, name]);
  const scope = menu('lane', 'Of', [['', 'the whole job'], ...scopes], param('lane'), (chosen) =>
    follow(changedLink({ lane: chosen })),
  );
  return card(
    'Flame graph',
    { tools: [graph.tools(), directionMenu(), scope, unfoldSwitch(run)] },
    categoryLegend(overview),
    graph.element,
    aggregationNote(overview),
  );
}
