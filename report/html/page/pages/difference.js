// The differential flame graph: the reference's call paths against another run's.
import { totalTimes, unpackTree } from '../call_tree.js';
import { blend, themeColour } from '../colours.js';
import { runPart, sum } from '../data.js';
import { FlameBoxes } from '../flame_boxes.js';
import { FlameGraph } from '../flame_graph.js';
import { changedLink, follow, indexParam, param } from '../route.js';
import { briefNames, durationText } from '../text.js';
import { card, legend, menu, note } from '../widgets.js';

const [moreTimeColour, lessTimeColour] = ['#e8761a', '#2f7fc1'];

/** @param {Study} study */
export async function differenceCard({ points, largest_run: largestRun }) {
  const run = indexParam('against', points.length, largestRun) || points.length - 1;
  const pair = await runPart(run, 'pair');
  const tree = unpackTree(pair);
  const [before, after] = [pair.self_before, pair.self].map((own) => totalTimes(tree, own));
  const [first, second] = [points[0], points[run]];
  const names = briefNames(points.map(({ name }) => name));
  const ideal = second.ideal_speedup ?? 1;
  const neutral = themeColour('unchanged');
  const changeIn = (/** @type {import('../flame_boxes.js').Box} */ { nodes }) => {
    const [was, is, error] = [before, after, pair.errors].map((times) =>
      sum(nodes.map((node) => times[node])),
    );
    return {
      was,
      is,
      error,
      isChance: Math.abs(is - was) <= error,
      strength: (is - was) / Math.max(is, was),
    };
  };
  // The larger of the two times shows both what is new and what has gone.
  const only = ['first', 'second'].indexOf(param('widths'));
  const widths =
    [pair.self_before, pair.self][only] ??
    pair.self.map((time, node) => Math.max(time, pair.self_before[node]));
  const graph = new FlameGraph(new FlameBoxes(tree, widths, false), {
    run,
    whole: [first, second][only]?.name ?? 'both runs',
    colour: (box) => {
      const { isChance, strength } = changeIn(box);
      return isChance
        ? neutral
        : blend(neutral, strength > 0 ? moreTimeColour : lessTimeColour, 0.25 + 0.75 * Math.abs(strength));
    },
    remark: (box) => {
      const { was, is, error, isChance } = changeIn(box);
      const expected = ideal === 1 ? '' : `, for an ideal ${durationText(was)}`;
      return `${durationText(ideal * was)} in ${first.name}, ${durationText(is)} in ${second.name}${expected}: ${isChance ? 'within' : 'beyond'} the sampling error of ${durationText(error)}`;
    },
  });
  const go = (/** @type {Params} */ changes) => follow(changedLink({ ...changes, zoom: '' }));
  return card(
    'Differential flame graph',
    {
      id: 'difference',
      about: `The table's times, against ${ideal === 1 ? first.name : `perfect scaling of ${first.name}`}`,
      tools: [
        graph.tools(),
        points.length > 2 &&
          menu('against', 'Run', [...names.entries()].slice(1), run, (against) => go({ against })),
        menu(
          'widths',
          'Widths of',
          [
            ['', 'both runs'],
            ['first', names[0]],
            ['second', names[run]],
          ],
          param('widths'),
          (chosen) => go({ widths: chosen }),
        ),
      ],
    },
    legend([
      [moreTimeColour, `more in ${second.name}`],
      [lessTimeColour, `less in ${second.name}`],
      [neutral, 'within the sampling error'],
    ]),
    graph.element,
    pair.omitted.map(note),
  );
}
