// The boxes of a flame graph. A box stands for the tree's nodes that have one path of frames, read from the root
// or, bottom-up, from the running function. Its children are made when they are first drawn.
import { totalTimes } from './call_tree.js';

/**
 * @typedef {object} Box
 * @property {number} frame
 * @property {Box | null} parent
 * @property {number[]} nodes
 * @property {number[]} times What each of those nodes adds to it.
 * @property {number} total
 * @property {Box[]} [children]
 */

export class FlameBoxes {
  /** @param {import('./call_tree.js').CallTree} tree @param {number[]} own @param {boolean} bottomUp */
  constructor(tree, own, bottomUp) {
    this.tree = tree;
    this.own = own;
    this.bottomUp = bottomUp;
    this.totals = totalTimes(tree, own);
    /** @type {number[][]} */
    this.below = tree.parents.map(() => []);
    tree.parents.forEach(
      (parent, node) => parent >= 0 && this.totals[node] > 0 && this.below[parent].push(node),
    );
    /** @type {Box} */
    this.root = { frame: -1, parent: null, nodes: [0], times: [], total: this.totals[0] ?? 0 };
  }

  /** Largest first. @param {Box} box */
  childrenOf(box) {
    if (box.children) return box.children;
    /** @type {Map<number, Box>} */
    const byFrame = new Map();
    const add = (/** @type {number} */ node, /** @type {number} */ time) => {
      if (node <= 0 || time <= 0) return;
      const frame = this.tree.frames[node];
      const child = byFrame.get(frame) ?? { frame, parent: box, nodes: [], times: [], total: 0 };
      byFrame.set(frame, child);
      child.nodes.push(node);
      child.times.push(time);
      child.total += time;
    };
    if (!this.bottomUp)
      box.nodes.forEach((node) => this.below[node]?.forEach((child) => add(child, this.totals[child])));
    else if (box === this.root) this.own.forEach((time, node) => add(node, time));
    else box.nodes.forEach((node, i) => add(this.tree.parents[node], box.times[i]));
    return (box.children = [...byFrame.values()].sort((a, b) => b.total - a.total));
  }

  /** The category of its largest node. @param {Box} box */
  categoryOf({ nodes, times }) {
    return this.tree.categories[nodes[times.reduce((best, time, i) => (time > times[best] ? i : best), 0)]];
  }

  /** From the root down to it. @param {Box} box */
  static chain(box) {
    const boxes = [box];
    for (let above = box.parent; above; above = above.parent) boxes.push(above);
    return boxes.reverse();
  }

  /** For a URL. @param {Box} box */
  static pathOf(box) {
    return FlameBoxes.chain(box)
      .slice(1)
      .map(({ frame }) => frame)
      .join('.');
  }

  /** The box at a path, or the last that is on the way. @param {string} path */
  at(path) {
    let box = this.root;
    for (const step of path.split('.').filter(Boolean)) {
      const next = this.childrenOf(box).find(({ frame }) => frame === Number(step));
      if (!next) break;
      box = next;
    }
    return box;
  }

  /** The time in stacks that hold one of these frames. @param {boolean[]} frames */
  timeUnder(frames) {
    const { parents } = this.tree;
    const under = new Uint8Array(parents.length);
    let time = 0;
    for (let node = 1; node < parents.length; node++) {
      under[node] = Number(under[parents[node]] === 1 || frames[this.tree.frames[node]]);
      time += under[node] * this.own[node];
    }
    return time;
  }
}
