// Which rows of a tree table are in sight, and in what order.
import { isKnown } from './data.js';

/** The position of each row's parent, or -1. @param {number[]} depths */
export function parentRows(depths) {
  /** @type {number[]} */
  const path = [];
  return depths.map((depth, row) => {
    path[depth] = row;
    return depth === 0 ? -1 : path[depth - 1];
  });
}

/**
 * Amounts go from the largest, text and ids from the first, and what is not known comes last.
 * @param {Column} column @param {boolean} reversed
 */
export function rowOrder({ values, unit }, reversed) {
  const sign = descendsFirst(unit) === reversed ? 1 : -1;
  const collator = new Intl.Collator('en', { numeric: true });
  return (/** @type {number} */ first, /** @type {number} */ second) => {
    const [a, b] = [values[first], values[second]];
    if (!isKnown(a) || !isKnown(b)) return Number(isKnown(b)) - Number(isKnown(a));
    return (
      sign * (typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(String(a), String(b)))
    );
  };
}

/** @param {string} unit */
export function descendsFirst(unit) {
  return ['count', 'percent', 'ratio', 'seconds', 'microseconds', 'bytes'].includes(unit);
}

/**
 * The rows that a search keeps: those that match, with their descendants and their ancestors. `leads` marks the
 * ancestors of those that match where they themselves don't, which open so that the match is seen.
 * @param {number[]} parents @param {(row: number) => boolean} matches
 */
export function searchRows(parents, matches) {
  const kept = new Uint8Array(parents.length);
  const leads = new Uint8Array(parents.length);
  parents.forEach((parent, row) => (kept[row] = Number(kept[parent] === 1 || matches(row))));
  for (let row = parents.length - 1; row >= 0; row--) {
    const parent = parents[row];
    if (kept[row] && parent >= 0 && !kept[parent]) kept[parent] = leads[parent] = 1;
  }
  return { kept, leads };
}

/**
 * @param {number[]} parents @param {(row: number) => boolean} isListed @param {(row: number) => boolean} isOpen
 * @param {((a: number, b: number) => number) | undefined} order Of siblings.
 */
export function rowsInSight(parents, isListed, isOpen, order) {
  /** @type {Map<number, number[]>} */
  const children = new Map();
  parents.forEach((parent, row) => {
    if (isListed(row)) (children.get(parent) ?? children.set(parent, []).get(parent))?.push(row);
  });
  const rows = [];
  for (let pending = [-1], row; (row = pending.pop()) !== undefined;) {
    if (row >= 0) rows.push(row);
    const below = row < 0 || isOpen(row) ? (children.get(row) ?? []) : [];
    if (order) below.sort(order);
    for (let i = below.length - 1; i >= 0; i--) pending.push(below[i]);
  }
  return { rows, hasChildren: (/** @type {number} */ row) => children.has(row) };
}
