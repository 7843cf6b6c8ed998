// Makes elements. Strings only ever become text nodes or attribute values, so no name can become markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/** @param {Element} element @param {Child[]} children */
function appendAll(element, children) {
  for (const child of children) {
    if (Array.isArray(child)) appendAll(element, child);
    else if (child) element.append(child);
  }
}

/** @param {Element} element @param {Attributes} attributes @param {Child[]} children */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    else if (value !== null && value !== undefined && value !== false)
      element.setAttribute(name, String(value));
  }
  appendAll(element, children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {...Child} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  furnish(element, attributes, children);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  furnish(element, attributes, children);
  return element;
}

/** @type {WeakMap<Element, () => void>} */
const fitters = new WeakMap();

/**
 * Has `fit` called once the element is on the page, and whenever its width may have changed.
 * @param {Element} element @param {() => void} fit
 */
export function whenAttached(element, fit) {
  element.setAttribute('data-fits', '');
  fitters.set(element, fit);
}

/** @param {Element} root */
export function fitAll(root) {
  if (!root.isConnected) return;
  for (const element of root.querySelectorAll('[data-fits]')) fitters.get(element)?.();
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren();
  appendAll(element, children);
  fitAll(element);
}

/**
 * Runs the action that `keys` has for a key press, if it has one.
 * @param {KeyboardEvent} event @param {Record<string, () => void>} keys
 */
export function onKeys(event, keys) {
  if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
}
