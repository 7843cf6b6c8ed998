// Where the keyboard and the window are once a view has been drawn: on what the link named or, after Back, where
// the reader left them.
import { param } from './route.js';

/** @typedef {{scroll: number, id: string, href: string}} Position */

/** By address. @type {Map<string, Position>} */
const positionsLeft = new Map();

/** @returns {Position} */
export function currentPosition() {
  const focused = document.activeElement;
  const href = focused?.getAttribute('href') ?? '';
  // A table holds the focus for its rows' links.
  return { scroll: scrollY, id: (focused?.closest('[role=treegrid]') ?? focused)?.id ?? '', href };
}

/** @param {string} address */
export function rememberPosition(address) {
  positionsLeft.set(address, currentPosition());
}

/** @param {HTMLElement} main @param {Position | undefined} position */
function elementAt(main, position) {
  const links = [...main.querySelectorAll('a')];
  return (
    position &&
    (document.getElementById(position.id) ?? links.find((a) => a.getAttribute('href') === position.href))
  );
}

/**
 * @param {HTMLElement} main @param {Position} before The position in the view that it replaces.
 * @param {boolean} isSamePage @param {boolean} isReturn Whether Back or Forward led here.
 */
export function arrive(main, before, isSamePage, isReturn) {
  const left = isReturn ? positionsLeft.get(location.hash) : undefined;
  const control = before.href ? null : document.getElementById(before.id);
  const named = document.getElementById(param('at'));
  const [line, row] = [main.querySelector('.named-line'), main.querySelector('tr[aria-selected=true]')];
  const target = named ?? main.querySelector('#panel') ?? row?.closest('table');
  const stays = isSamePage && control !== null && !control.matches('table, #panel');
  const focused =
    elementAt(main, left) ?? (stays ? control : null) ?? target ?? document.getElementById(before.id) ?? main;
  if (focused.tabIndex < 0) focused.tabIndex = -1;
  focused.focus({ preventScroll: true });
  scrollTo(0, left?.scroll ?? (isSamePage ? before.scroll : 0));
  if (left || stays) return;
  if (named) named.scrollIntoView();
  else (line ?? row)?.scrollIntoView({ block: line ? 'center' : 'nearest' });
}
