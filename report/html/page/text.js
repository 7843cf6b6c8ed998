// Figures as text, with the digits that the terminal's views give them.

/** @param {number} number */
export function countText(number) {
  return Math.round(number).toLocaleString('en-US');
}

/** "1 worker", "1,120 workers". @param {number} count @param {string} noun */
export function countedText(count, noun) {
  return `${countText(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} bytes */
function bytesText(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const unit = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** unit).toFixed(unit === 0 ? 0 : 1)} ${units[unit]}`;
}

/** Without the unit, which is in the column's heading. @param {Cell | undefined} cell @param {string} unit */
export function cellText(cell, unit) {
  if (typeof cell !== 'number') return cell === null ? '?' : (cell ?? '');
  if (unit === 'count' || unit === 'microseconds') return countText(cell);
  if (unit === 'percent' || unit === 'ratio') return cell.toFixed(2);
  if (unit === 'seconds') return cell.toFixed(3);
  return unit === 'bytes' ? bytesText(cell) : String(cell);
}

/** With the unit. @param {Cell | undefined} cell @param {string} unit */
export function figureText(cell, unit) {
  if (cell === null) return 'unknown';
  const suffix = { percent: '%', seconds: ' s', microseconds: ' µs' }[unit];
  return cellText(cell, unit) + (typeof cell === 'number' && suffix ? suffix : '');
}

/** "850 µs", "12.3 ms", "4.56 s". @param {number} micros */
export function durationText(micros) {
  if (micros < 999.5) return micros === 0 ? '0 s' : `${Math.round(micros)} µs`;
  if (micros < 999500) return `${(micros / 1e3).toPrecision(3)} ms`;
  return `${micros < 999.5e6 ? (micros / 1e6).toPrecision(3) : countText(micros / 1e6)} s`;
}

/** @param {number} part @param {number} whole */
export function shareText(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** @param {string} path */
export function fileName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** A function's name, and the suffix that tells its OpenMP bodies apart. @param {string} name */
export function splitName(name) {
  const at = name.indexOf(' [OpenMP ');
  return at < 0 ? [name, ''] : [name.slice(0, at), name.slice(at)];
}

/** Long names of runs, without the words that all of them start and end with. @param {string[]} names */
export function briefNames(names) {
  if (names.length < 2 || names.every((name) => name.length <= 12)) return names;
  const words = names.map((name) => name.split(/(?<=[-_/. ])|(?=[-_/. ])/));
  const most = Math.min(...words.map((each) => each.length)) - 1;
  let [first, last] = [0, 0];
  while (first < most && words.every((each) => each[first] === words[0][first])) first++;
  while (first + last < most && words.every((each) => each.at(-1 - last) === words[0].at(-1 - last))) last++;
  return words.map(
    (each) =>
      `${first > 0 ? '…' : ''}${each.slice(first, each.length - last).join('')}${last > 0 ? '…' : ''}`,
  );
}

/** Tells whether a text has every word of a query, in either case. @param {string} query */
export function matcher(query) {
  const words = query.toLowerCase().split(' ').filter(Boolean);
  return (/** @type {string} */ text) => words.every((word) => text.toLowerCase().includes(word));
}

/** Round values from 0 up to `most`, about `count` of them. @param {number} most @param {number} count */
export function roundTicks(most, count) {
  if (!(most > 0)) return [0];
  const power = 10 ** Math.floor(Math.log10(most / count));
  const step = power * ([1, 2, 5].find((factor) => most / (factor * power) <= count) ?? 10);
  return Array.from({ length: Math.floor(most / step + 1e-9) + 1 }, (_, i) =>
    Number((i * step).toPrecision(12)),
  );
}
