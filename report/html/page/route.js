// The view is in the URL's fragment, as #page?name=value. Following a link or going Back draws the page anew from
// it. A control that has already changed the view only records that.
import { clamp } from './data.js';

/** These stay from page to page. */
const lastingParams = ['run', 'theme', 'unfold'];
/** These mean the same in every run. */
const paramsForAnyRun =
  /\.(search|sort|columns)$|^(callers|category|colour|depth|direction|file|find|heat|matrix|module|name)$/;
/** The state of an entry in the history that has been drawn. */
const visited = 'visited';
let openGesture = '';

export function currentRoute() {
  const [page, ...query] = location.hash.slice(1).split('?');
  return { page, params: new URLSearchParams(query.join('?')) };
}

/** @param {string} name */
export function param(name) {
  return currentRoute().params.get(name) ?? '';
}

/** An index under `count`, or `otherwise`. @param {string} name @param {number} count */
export function indexParam(name, count = Infinity, otherwise = -1) {
  return /^\d+$/.test(param(name)) && Number(param(name)) < count ? Number(param(name)) : otherwise;
}

/** The first and last of `count` slices, from "3-7". @param {number} count @returns {[number, number] | null} */
export function spanParam(count) {
  const ends = /^(\d+)-(\d+)$/
    .exec(param('span'))
    ?.slice(1)
    .map((end) => clamp(Number(end), 0, count - 1));
  return ends && count > 0 ? [Math.min(...ends), Math.max(...ends)] : null;
}

/** @param {string} page @param {URLSearchParams} params @param {Params} changes */
function fragment(page, params, changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value === '' || value === null || value === undefined) params.delete(name);
    else params.set(name, String(value));
  }
  const query = params.toString().replaceAll('%2C', ',');
  return `#${page}${query && '?'}${query}`;
}

/** @param {string} page @param {Params} params */
export function pageLink(page, params = {}) {
  const lasting = [...currentRoute().params].filter(([name]) => lastingParams.includes(name));
  return fragment(page, new URLSearchParams(lasting), params);
}

/** A link to an address that the report holds, such as "#functions?fn=3". @param {string} address */
export function addressLink(address) {
  const [page, query] = address.slice(1).split('?');
  return pageLink(page, Object.fromEntries(new URLSearchParams(query)));
}

/** This view, with changes. @param {Params} changes */
export function changedLink(changes) {
  const { page, params } = currentRoute();
  return fragment(page, params, { at: '', ...changes });
}

/** A link's attributes for the same. Its address takes in the steps made since it was drawn. @param {Params} changes */
export function changingLink(changes) {
  const refresh = (/** @type {{currentTarget: Element}} */ event) =>
    event.currentTarget.setAttribute('href', changedLink(changes));
  return { href: changedLink(changes), onpointerenter: refresh, onfocus: refresh, onclick: refresh };
}

/** This view in another run, without what names rows by their position in this one. @param {Params} changes */
export function linkForAnotherRun(changes) {
  const kept = [...currentRoute().params].filter(([name]) => paramsForAnyRun.test(name));
  return pageLink(currentRoute().page, { ...Object.fromEntries(kept), ...changes });
}

/** @param {string} link */
export function follow(link) {
  location.hash = link;
}

/**
 * Records a change as a step that Back undoes. Changes in a row with one `gesture`, such as the letters of a
 * search, are one step.
 * @param {Params} changes
 */
export function recordStep(changes, gesture = '') {
  if (changedLink(changes) === location.hash) return;
  if (gesture !== '' && gesture === openGesture) history.replaceState(visited, '', changedLink(changes));
  else history.pushState(visited, '', changedLink(changes));
  openGesture = gesture;
}

export function endGesture() {
  openGesture = '';
}

/** Whether Back, Forward or reloading led to this address, and not a link. Call it once for each address. */
export function markVisited() {
  const wasVisited = history.state === visited;
  history.replaceState(visited, '');
  endGesture();
  return wasVisited;
}

/** Records a change that is no step, such as the theme. @param {Params} changes */
export function recordQuietly(changes) {
  history.replaceState(history.state, '', changedLink({ at: param('at'), ...changes }));
}
