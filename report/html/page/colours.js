// Colours that readers with any common kind of colour blindness can tell apart. The categories' are from the
// palettes of Okabe and Ito and of Paul Tol, and a colour is never the only way to read a figure.
import { clamp } from './data.js';

/** In the order of the model's categories: Exe, MPI, OMP, Math, System, Pthread, IO, String, Memory, Others, Python. */
const builtInColours = [
  '#2f7fc1',
  '#e69f00',
  '#cc79a7',
  '#009e73',
  '#d55e00',
  '#882255',
  '#e8da3a',
  '#88ccee',
  '#6f5fc6',
  '#999999',
  '#999933',
];
const usersColours = ['#44aa99', '#ddcc77', '#aa4499', '#117733', '#ee8866'];
/** For the functions or regions with most time, in that order. */
export const outlineColours = [
  '#2f7fc1',
  '#e69f00',
  '#009e73',
  '#cc79a7',
  '#d55e00',
  '#88ccee',
  '#e8da3a',
  '#6f5fc6',
  '#882255',
  '#999933',
];

/** @param {number} category */
export function categoryColour(category) {
  return builtInColours[category] ?? usersColours[(category - builtInColours.length) % usersColours.length];
}

/** A colour of the style sheet. @param {string} name */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {string} from @param {string} to @param {number} share Of `to`. Colours are #rrggbb. */
export function blend(from, to, share) {
  const channels = [1, 3, 5].map((at) => {
    const [a, b] = [from, to].map((colour) => parseInt(colour.slice(at, at + 2), 16));
    return Math.round(a + (b - a) * share)
      .toString(16)
      .padStart(2, '0');
  });
  return `#${channels.join('')}`;
}

export function heatStops() {
  return ['heat-low', 'heat-middle', 'heat-high'].map(themeColour);
}

/** The scale of heat maps, whose lightness runs one way, as a function of a share from 0 to 1. */
export function heatScale() {
  const stops = heatStops();
  return (/** @type {number} */ share) => {
    const position = 2 * clamp(share, 0, 1);
    return position < 1 ? blend(stops[0], stops[1], position) : blend(stops[1], stops[2], position - 1);
  };
}

/** Black or white, whichever reads better. @param {string} background */
export function inkOn(background) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(background.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? '#10151c' : '#ffffff';
}
