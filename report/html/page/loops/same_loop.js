// Follows the chosen loop from one run of a study to another, as the study matched their loops.
import { cellsOf, numberAt, runPart, sharedPart } from '../data.js';
import { currentRoute, indexParam } from '../route.js';

/**
 * What names, in run `other`, the loop that the address names in `run`.
 * @param {number} run @param {number} other @returns {Promise<Params>}
 */
export async function sameLoopIn(run, other) {
  const isHot = currentRoute().page === 'loops';
  const chosen = indexParam('loop');
  if (chosen < 0) return {};
  const tableOf = async (/** @type {number} */ each) =>
    isHot ? (await runPart(each, 'loops')).loops : (await runPart(each, 'functions')).table;
  const [here, there] = [await tableOf(run), await tableOf(other)];
  // The Loops page's addresses count only the hot loops.
  const key = isHot ? 'link.model_loop' : 'link.loop';
  const { loop_numbers: numbers } = await sharedPart('study');
  const wanted = numbers[run][numberAt(here, key, cellsOf(here, 'link.loop').indexOf(chosen))];
  if (wanted === undefined) return {};
  const row = cellsOf(there, key).findIndex((loop) => numbers[other][Number(loop)] === wanted);
  return { loop: row < 0 ? 'absent' : numberAt(there, 'link.loop', row) };
}
