// Unpacks the parts of the file, each once, and reads their tables.

/** @type {Map<string, Promise<any>>} */
const unpacked = new Map();

let isUnfolded = false;

/** Chooses whether parts show the functions inside MPI, OpenMP and Python. @param {boolean} wanted */
export function unfoldRuntimes(wanted) {
  isUnfolded = wanted;
}

/** Whether the file has both forms, and they differ. */
export function canUnfold() {
  return document.querySelector('[id^=part-unfolded-][id$=-tree]') !== null;
}

/** @param {string} name */
function unpack(name) {
  const id = isUnfolded && document.getElementById(`part-unfolded-${name}`) ? `unfolded-${name}` : name;
  if (!unpacked.has(id)) {
    const text = atob(document.getElementById(`part-${id}`)?.textContent ?? '');
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));
    unpacked.set(id, new Response(stream).json());
  }
  return /** @type {Promise<any>} */ (unpacked.get(id));
}

/** @template {keyof SharedParts} Name @param {Name} name @returns {Promise<SharedParts[Name]>} */
export function sharedPart(name) {
  return unpack(name);
}

/** @template {keyof RunParts} Name @param {number} run @param {Name} name @returns {Promise<RunParts[Name]>} */
export function runPart(run, name) {
  return unpack(`${run}-${name}`);
}

/** @param {Table} table @param {string} key */
export function findColumn(table, key) {
  return table.columns.find((column) => column.key === key);
}

/** @param {Table} table @param {string} key */
export function cellsOf(table, key) {
  return findColumn(table, key)?.values ?? [];
}

/** @param {Table} table @param {string} key @param {number} row */
export function textAt(table, key, row = 0) {
  return String(cellsOf(table, key)[row] ?? '');
}

/** NaN unless the cell holds a number. @param {Table} table @param {string} key @param {number} row */
export function numberAt(table, key, row = 0) {
  const cell = cellsOf(table, key)[row];
  return typeof cell === 'number' ? cell : NaN;
}

/** @param {Cell | undefined} cell */
export function isKnown(cell) {
  return cell !== null && cell !== undefined && cell !== '';
}

/** @param {Iterable<number>} numbers */
export function sum(numbers) {
  let total = 0;
  for (const number of numbers) total += number;
  return total;
}

/** Of the numbers among them, and 0. @param {Iterable<Cell>} cells */
export function largest(cells) {
  let most = 0;
  for (const cell of cells) if (typeof cell === 'number' && cell > most) most = cell;
  return most;
}

/** 0 to count - 1. @param {number} count */
export function upTo(count) {
  return Array.from({ length: count }, (_, i) => i);
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
