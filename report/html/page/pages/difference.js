// The differential flame graph: the reference's call paths against another run's.
import { totalTimes, unpackTree } from '../call_tree.js';
import { blend, themeColour } from '../colours.js';
import { runPart, sum } from '../data.js';
import { FlameBoxes } from '../flame_boxes.js';
import { FlameGraph } from '../flame_graph.js';
import { changedLink, follow, indexParam, param } from '../route.js';
import { durationText } from '../text.js';
import { card, legend, menu, note } from '../widgets.js';

const [moreTimeColour, lessTimeColour] = ['#e8761a', '#2f7fc1'];

/** @param {Study} study */
export async function differenceCard({ points, weak, largest_run: largestRun }) {
  const run = indexParam('against', points.length, largestRun) || points.length - 1;
  const pair = await runPart(run, 'pair');
  const tree = unpackTree(pair);
  const [before, after] = [pair.self_before, pair.self].map((own) => totalTimes(tree, own));
  const [first, second] = [points[0], points[run]];
  // Perfect scaling keeps the sum over threads as it is, unless the work grows with them.
  const growth = weak ? second.workers / first.workers || 1 : 1;
  const neutral = themeColour('unchanged');
  const changeIn = (/** @type {import('../flame_boxes.js').Box} */ { nodes }) => {
    const [was, is] = [before, after].map((totals) => sum(nodes.map((node) => totals[node])));
    // The file has the error of is - was. Each time's variance goes with its size, and scaling one squares.
    const error =
      sum(nodes.map((node) => pair.errors[node])) * Math.sqrt((is + growth ** 2 * was) / (is + was) || 1);
    const change = is - growth * was;
    return {
      was,
      is,
      error,
      isChance: Math.abs(change) <= error,
      strength: change / Math.max(is, growth * was),
    };
  };
  const graph = new FlameGraph(new FlameBoxes(tree, param('widths') ? pair.self_before : pair.self, false), {
    run,
    whole: param('widths') ? first.name : second.name,
    colour: (box) => {
      const { isChance, strength } = changeIn(box);
      return isChance
        ? neutral
        : blend(neutral, strength > 0 ? moreTimeColour : lessTimeColour, 0.25 + 0.75 * Math.abs(strength));
    },
    remark: (box) => {
      const { was, is, error, isChance } = changeIn(box);
      const expected = growth === 1 ? '' : `, for an ideal ${durationText(growth * was)}`;
      return `${durationText(was)} in ${first.name}, ${durationText(is)} in ${second.name}${expected}: ${isChance ? 'within' : 'beyond'} the sampling error of ${durationText(error)}`;
    },
  });
  const go = (/** @type {Params} */ changes) => follow(changedLink({ ...changes, zoom: '' }));
  return card(
    'Differential flame graph',
    {
      id: 'difference',
      about: `Thread time${weak ? ' per worker' : ''}, against ${first.name}`,
      tools: [
        graph.tools(),
        points.length > 2 &&
          menu('against', 'Run', [...points.map(({ name }) => name).entries()].slice(1), run, (against) =>
            go({ against }),
          ),
        menu(
          'widths',
          'Widths of',
          [
            ['', second.name],
            ['first', first.name],
          ],
          param('widths'),
          (widths) => go({ widths }),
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
