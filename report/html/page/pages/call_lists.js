// A function's callers and callees, in its panel.
import { cellsOf } from '../data.js';
import { el } from '../dom.js';
import { changingLink } from '../route.js';
import { countedText, shareText } from '../text.js';
import { clippedName, meter, note } from '../widgets.js';

/** What names a row of the functions table in an address. */
export const noCodeRow = { fn: '', loop: '', inlined: '', name: '', module: '', file: '', line: '' };

/** @param {Table} table Of functions. @param {Routine[]} routines @param {number} number */
function routineLink(table, routines, number) {
  const { inlined, function: index } = routines[number];
  const hasRow = inlined
    ? cellsOf(table, 'link.inlined').includes(number)
    : cellsOf(table, 'link.function').includes(index);
  return (
    hasRow &&
    changingLink({
      ...noCodeRow,
      [inlined ? 'inlined' : 'fn']: inlined ? number : index,
      'functions.search': '',
    })
  );
}

/** @param {Table} table Of functions. @param {Routine[]} routines @param {Routine | undefined} routine */
export function callLists(table, routines, routine) {
  if (!routine) return note('It is in no stack that has time.');
  const item = (/** @type {Child} */ name, /** @type {number} */ time) =>
    el(
      'div',
      {},
      name,
      meter(time / routine.total),
      el('span', { class: 'figure' }, shareText(time, routine.total)),
    );
  const list = (/** @type {string} */ id, /** @type {Calls} */ calls, /** @type {Child} */ first) => [
    el(
      'div',
      { class: 'meters wide calls', id },
      first,
      calls.routines.map((number, i) => {
        const link = routineLink(table, routines, number);
        const { name, inlined } = routines[number];
        return item(
          el(link ? 'a' : 'span', { ...link, class: inlined && 'inlined' }, clippedName(name)),
          calls.times[i],
        );
      }),
    ),
    calls.left_out > 0 &&
      note(`And ${countedText(calls.left_out, 'smaller one')}: --view calls lists them all.`),
  ];
  const help = 'By their share of its time with callees. Inlined functions are in italics.';
  return [
    el('h3', { 'data-help': help }, 'Callers'),
    routine.callers.routines.length + routine.callers.left_out > 0
      ? list('callers', routine.callers, null)
      : note('None: stacks start with it.'),
    el('h3', { 'data-help': help }, 'Callees'),
    list(
      'callees',
      routine.callees,
      routine.self > 0 && item(el('span', { class: 'muted' }, 'its own code'), routine.self),
    ),
  ];
}
