// What the reader has made of a table. All of it is in the URL, under names that start with the table's id, so a
// copied address shows the same rows, and Back undoes each change.
import { param, recordStep } from './route.js';

export class TableState {
  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.sort = this.stored('sort');
    this.query = this.stored('search');
    /** Rows that the reader has opened (true) or closed (false). @type {Map<number, boolean>} */
    this.opened = new Map();
    for (const name of ['open', 'shut']) {
      for (const row of this.stored(name).split(',').filter(Boolean))
        this.opened.set(Number(row), name === 'open');
    }
  }

  /** @param {string} name */
  stored(name) {
    return param(`${this.id}.${name}`);
  }

  /** @returns {Params} */
  params() {
    const rows = (/** @type {boolean} */ wanted) =>
      [...this.opened].flatMap(([row, isOpen]) => (isOpen === wanted ? [row] : [])).join(',');
    const all = { sort: this.sort, search: this.query, open: rows(true), shut: rows(false) };
    return Object.fromEntries(Object.entries(all).map(([name, value]) => [`${this.id}.${name}`, value]));
  }

  /** @param {string} [gesture] As for recordStep. */
  record(gesture) {
    recordStep(this.params(), gesture);
  }
}
