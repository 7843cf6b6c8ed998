// The call tree, and sums over it for one rank or one span of time.

/** @typedef {PackedTree & {parents: number[]}} CallTree */

/** @param {PackedTree} tree @returns {CallTree} */
export function unpackTree(tree) {
  return { ...tree, parents: tree.parent_steps.map((step, node) => (node === 0 ? -1 : node - step)) };
}

/** Each node's own time in these profiles together. @param {CallTree} tree @param {PackedProfile[]} profiles */
export function ownTimes(tree, profiles) {
  const own = tree.self.map(() => 0);
  for (const { node_steps: steps, times } of profiles) {
    let node = 0;
    steps.forEach((step, i) => (own[(node += step)] += times[i]));
  }
  return own;
}

/** With that of its descendants. @param {CallTree} tree @param {number[]} own */
export function totalTimes({ parents }, own) {
  const totals = [...own];
  for (let node = parents.length - 1; node > 0; node--) totals[parents[node]] += totals[node];
  return totals;
}

/**
 * Own time by function, hottest first. That of an inlined call, or in the kernel, is its function's.
 * @param {CallTree} tree @param {number[]} own
 */
export function timeByFunction({ parents, frames, kinds }, own) {
  /** @type {number[]} */
  const owners = [];
  /** @type {Map<number, number>} */
  const times = new Map();
  frames.forEach((frame, node) => {
    owners[node] = kinds[frame] !== '' && parents[node] > 0 ? owners[parents[node]] : frame;
    if (own[node] > 0) times.set(owners[node], (times.get(owners[node]) ?? 0) + own[node]);
  });
  return [...times].map(([frame, time]) => ({ frame, time })).sort((a, b) => b.time - a.time);
}
