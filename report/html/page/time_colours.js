// What the timeline's colours stand for: categories, the application's functions at one depth, or named regions.
import { categoryColour, outlineColours, themeColour } from './colours.js';
import { sum, upTo } from './data.js';

/**
 * @typedef {object} Colouring Its times are by colour, then by slice.
 * @property {string[]} names
 * @property {string[]} colours
 * @property {number[][]} job
 * @property {number[][][]} lanes
 * @property {boolean} hasPhases Whether a stretch of one colour is a phase of the program, to label and to click.
 */

/** A depth shows the program once no one name has this share of the time. */
const oneColourShare = 0.9;
/** A slice with no more than this share of one thread's time is idle. */
export const idleShare = 0.05;

/** @param {Timeline} timeline @param {string[]} names @returns {Colouring} */
export function colouringByCategory(timeline, names) {
  return {
    names,
    colours: names.map((_, i) => categoryColour(i)),
    job: timeline.categories,
    lanes: timeline.lanes.map(({ categories }) => categories),
    hasPhases: false,
  };
}

/**
 * For each node of the outline, the names of the functions, or of the regions, from the root to it.
 * @param {Timeline} timeline @param {boolean} ofRegions
 */
function outlinePaths({ outline }, ofRegions) {
  /** @type {string[][]} */
  const paths = [[]];
  for (let node = 1; node < outline.names.length; node++) {
    const above = paths[outline.parents[node]];
    paths.push(outline.is_region[node] === ofRegions ? [...above, outline.names[node]] : above);
  }
  return paths;
}

/** Each node's name at a depth. One that is less deep has its own, and one outside all has ''. @param {string[][]} paths @param {number} depth */
function namesAtDepth(paths, depth) {
  return paths.map((path) => path[Math.min(depth, path.length) - 1] ?? '');
}

/** The names' times over the whole job, largest first. @param {Timeline} timeline @param {string[]} names By node. */
function timesByName({ outline_times: { nodes, times } }, names) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  nodes.forEach((node, i) => totals.set(names[node], (totals.get(names[node]) ?? 0) + times[i]));
  totals.delete('');
  return [...totals].sort((a, b) => b[1] - a[1]);
}

/**
 * How deep the functions or regions go, and the first depth that tells parts of the run apart. Both are 0 if there
 * are none.
 * @param {Timeline} timeline @param {boolean} ofRegions
 */
export function outlineDepths(timeline, ofRegions) {
  const paths = outlinePaths(timeline, ofRegions);
  const deepest = Math.max(...paths.map((path) => path.length));
  const shares = upTo(deepest).map((level) => {
    const times = timesByName(timeline, namesAtDepth(paths, level + 1)).map(([, time]) => time);
    return times.length > 0 ? times[0] / sum(times) : 1;
  });
  const first = shares.findIndex((share) => share < oneColourShare);
  return { deepest, telling: 1 + (first >= 0 ? first : shares.indexOf(Math.min(...shares))) };
}

/** @param {Timeline} timeline @param {boolean} ofRegions @param {number} depth From 1. @returns {Colouring} */
export function colouringByOutline(timeline, ofRegions, depth) {
  const byNode = namesAtDepth(outlinePaths(timeline, ofRegions), depth);
  const largest = timesByName(timeline, byNode)
    .slice(0, outlineColours.length)
    .map(([name]) => name);
  const positions = byNode.map((name) =>
    largest.includes(name) ? largest.indexOf(name) : largest.length + Number(name === ''),
  );
  const names = [
    ...largest,
    ofRegions ? 'other regions' : 'other functions',
    ofRegions ? 'in no region' : "outside the application's functions",
  ];
  const series = (/** @type {OutlineTimes} */ { counts, nodes, times }) => {
    const byColour = names.map(() => counts.map(() => 0));
    let at = 0;
    counts.forEach((count, slice) => {
      for (const end = at + count; at < end; at++) byColour[positions[nodes[at]]][slice] += times[at];
    });
    return byColour;
  };
  return {
    names,
    colours: [...outlineColours.slice(0, largest.length), themeColour('muted'), '#b4b9c0'],
    job: series(timeline.outline_times),
    lanes: timeline.lanes.map((lane) => series(lane.outline_times)),
    hasPhases: true,
  };
}

/**
 * The stretches of slices in which one colour has most time. A few slices of another, or of none, don't end one.
 * @param {number[][]} series By colour, then by slice. @param {Timeline} timeline
 */
export function phasesOf(series, { slices, slice_length: length }) {
  const longestBreak = Math.floor(slices / 200);
  /** @type {{colour: number, first: number, last: number}[]} */
  const phases = [];
  for (const slice of upTo(slices)) {
    const times = series.map((each) => each[slice] ?? 0);
    const colour = times.indexOf(Math.max(...times));
    if (sum(times) <= idleShare * length) continue;
    let at = phases.length - 1;
    const isNear = () => at >= 0 && slice - phases[at].last - 1 <= longestBreak;
    while (isNear() && phases[at].colour !== colour) at--;
    if (isNear()) {
      phases.length = at + 1;
      phases[at].last = slice;
    } else {
      phases.push({ colour, first: slice, last: slice });
    }
  }
  return phases;
}
