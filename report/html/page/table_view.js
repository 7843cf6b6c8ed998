// A tree table that sorts, searches and chooses columns. Only the rows near the viewport exist as elements, so
// its cost doesn't grow with its length.
import { clamp, largest, sum } from './data.js';
import { el, fill, onKeys, whenAttached } from './dom.js';
import { recordStep } from './route.js';
import { figureCell, nameCell } from './table_cells.js';
import { columnChooser, columnWidths, isNumeric, offeredColumns } from './table_columns.js';
import { descendsFirst, parentRows, rowOrder, rowsInSight, searchRows } from './table_rows.js';
import { TableState } from './table_state.js';
import { matcher } from './text.js';
import { note, searchBox } from './widgets.js';

/**
 * @typedef {object} TableOptions
 * @property {string} id
 * @property {string[]} [usual] The keys of the columns to show at first, in their order.
 * @property {string[]} [bars] The keys of columns whose cells have a bar behind the figure.
 * @property {import('./table_columns.js').ShownColumn[]} [pictures] Further columns.
 * @property {(row: number) => boolean} [startsOpen]
 * @property {(row: number, query: string, sortKey: string) => boolean} [isListed]
 * @property {(row: number) => string | false} [link] Where a row's name leads.
 * @property {(row: number) => Params} [select] Called on a click, or Enter. Gives what names the row in the URL.
 * @property {(row: number) => string | false} [rowClass]
 * @property {number} [selected]
 */

const rowHeight = 28;
const spareRows = 30;

export class TableView {
  /** @param {Table} table @param {TableOptions} options */
  constructor(table, options) {
    this.table = table;
    this.options = options;
    this.state = new TableState(options.id);
    this.parents = parentRows(table.depths);
    this.isTree = table.depths.includes(1);
    const offered = [...offeredColumns(table), ...(options.pictures ?? [])];
    this.usual = options.usual ?? offered.filter((column) => column.usual).map(({ key }) => key);
    const position = (/** @type {Column} */ { key }) =>
      this.usual.includes(key) ? this.usual.indexOf(key) : 1e6;
    this.offered = offered.sort((a, b) => position(a) - position(b));
    // A key may hold commas itself, as a raw event's does.
    const listed = `,${this.state.stored('columns') || this.usual.join(',')},`;
    this.chosen = new Set(offered.map(({ key }) => key).filter((key) => listed.includes(`,${key},`)));
    this.selected = options.selected ?? -1;
    this.cursor = this.selected;
    /** @type {Uint8Array | undefined} */
    this.leads = undefined;
    this.sight = rowsInSight(
      [],
      () => true,
      () => true,
      undefined,
    );
    this.columns = this.offered;
    this.barScales = new Map(
      this.offered
        .filter(({ key }) => options.bars?.includes(key))
        .map(({ key, values }) => [key, largest(values)]),
    );
    this.firstDrawn = -1;

    this.head = el('thead');
    this.body = el('tbody');
    this.grid = el(
      'table',
      {
        id: options.id,
        role: 'treegrid',
        tabindex: 0,
        'aria-label': table.title || options.id,
        onkeydown: (event) => this.onKey(event),
      },
      this.head,
      this.body,
    );
    this.scroller = el('div', { class: 'scroller', onscroll: () => this.drawRows(false) }, this.grid);
    this.scroller.hidden = table.depths.length === 0;
    this.empty = note(this.scroller.hidden ? 'Nothing was recorded.' : 'Nothing matches.');
    this.element = el('div', { class: 'table' }, this.scroller, this.empty, table.notes.map(note));
    this.refresh();
    let height = -1;
    whenAttached(this.scroller, () => {
      this.drawHead();
      // A panel that opens can leave the table less room.
      if (height !== this.scroller.clientHeight) this.reveal(this.cursor, 4);
      height = this.scroller.clientHeight;
    });
  }

  /** The search box and the column chooser. @param {string} label */
  tools(label) {
    const { id } = this.options;
    return [
      searchBox(`${id}-search`, label, this.state.query, (query) => {
        this.state.query = query;
        this.state.opened.clear();
        this.state.record(`${id}-search`);
        this.scroller.scrollTop = 0;
        this.refresh();
      }),
      columnChooser(this.offered, this.chosen, this.usual, () => {
        const isUsual = this.offered.every(({ key }) => this.chosen.has(key) === this.usual.includes(key));
        recordStep({ [`${id}.columns`]: isUsual ? '' : [...this.chosen].join(',') });
        this.refresh();
      }),
    ];
  }

  /** @param {number} row */
  isOpen(row) {
    return (
      this.state.opened.get(row) ??
      Boolean(this.leads?.[row] || this.options.startsOpen?.(row) || this.selectedPath().includes(row))
    );
  }

  /** The selected row and its ancestors. */
  selectedPath() {
    const rows = [];
    for (let row = this.selected; row >= 0; row = this.parents[row]) rows.push(row);
    return rows;
  }

  refresh() {
    const { sort, query } = this.state;
    const sortKey = sort.replace(/^-/, '');
    const sorted = this.offered.find(({ key }) => key === sortKey);
    this.columns = this.offered.filter(({ key }, i) => i === 0 || this.chosen.has(key));
    const texts = this.columns.filter(({ unit }) => unit === 'name' || unit === 'text');
    const matches = matcher(query);
    const found = query
      ? searchRows(this.parents, (row) => matches(texts.map(({ values }) => values[row]).join(' ')))
      : undefined;
    this.leads = found?.leads;
    this.sight = rowsInSight(
      this.parents,
      (row) => found?.kept[row] !== 0 && (this.options.isListed?.(row, query, sortKey) ?? true),
      (row) => this.isOpen(row),
      sorted && rowOrder(sorted, sortKey !== sort),
    );
    this.empty.hidden = this.sight.rows.length > 0;
    this.drawHead();
    this.drawRows(true);
  }

  drawHead() {
    const widths = columnWidths(this.columns, this.scroller.clientWidth - 2, this.isTree ? 40 : 0);
    this.grid.style.minWidth = `${sum(widths)}px`;
    const focused = [...this.head.querySelectorAll('button')].findIndex(
      (each) => each === document.activeElement,
    );
    fill(
      this.head,
      el(
        'tr',
        {},
        this.columns.map((column, i) => {
          const isSorted = this.state.sort.replace(/^-/, '') === column.key;
          const descends = descendsFirst(column.unit) === (this.state.sort === column.key);
          return el(
            'th',
            {
              class: i > 0 && isNumeric(column) && 'number',
              style: `width:${widths[i]}px`,
              'data-key': column.key,
              'data-help': column.help,
              'aria-sort': isSorted && (descends ? 'descending' : 'ascending'),
            },
            el('button', { onclick: () => !column.draw && this.sortBy(column.key) }, column.heading),
          );
        }),
      ),
    );
    this.head.querySelectorAll('button')[focused]?.focus();
  }

  /** @param {string} key */
  sortBy(key) {
    this.state.sort = this.state.sort === key ? `-${key}` : key;
    this.state.record();
    this.scroller.scrollTop = 0;
    this.refresh();
  }

  /** @param {boolean} changed Whether more than the scroll position has. */
  drawRows(changed) {
    const { rows } = this.sight;
    const top = Math.min(this.scroller.scrollTop / rowHeight, rows.length);
    const first = Math.max(0, (Math.floor(top / spareRows) - 1) * spareRows);
    if (!changed && first === this.firstDrawn) return;
    this.firstDrawn = first;
    const end = Math.min(rows.length, first + 3 * spareRows + Math.ceil(innerHeight / rowHeight));
    const gap = (/** @type {number} */ count) =>
      count > 0 && el('tr', { style: `height:${count * rowHeight}px`, 'aria-hidden': 'true' });
    fill(
      this.body,
      gap(first),
      rows.slice(first, end).map((row) => this.drawRow(row)),
      gap(rows.length - end),
    );
    this.markRows();
  }

  markRows() {
    for (const element of this.body.querySelectorAll('tr[data-row]')) {
      const row = Number(element.getAttribute('data-row'));
      element.setAttribute('aria-selected', String(row === this.selected));
      element.classList.toggle('cursor', row === this.cursor);
    }
    if (this.cursor >= 0)
      this.grid.setAttribute('aria-activedescendant', `${this.options.id}-${this.cursor}`);
  }

  /** @param {number} row */
  drawRow(row) {
    const branches = this.sight.hasChildren(row);
    return el(
      'tr',
      {
        id: `${this.options.id}-${row}`,
        'data-row': row,
        'aria-level': this.table.depths[row] + 1,
        'aria-expanded': branches && String(this.isOpen(row)),
        class: [(branches || this.options.select) && 'active', this.options.rowClass?.(row)]
          .filter(Boolean)
          .join(' '),
        onclick: (/** @type {MouseEvent} */ { target }) => {
          if (!(target instanceof Element) || target.closest('a')) return;
          if (target.closest('.twisty') || !this.options.select) this.flip(row);
          else this.choose(row);
        },
      },
      this.columns.map((column, i) =>
        i === 0
          ? nameCell(column, row, this.isTree ? this.table.depths[row] : null, this.options.link?.(row))
          : figureCell(column, row, this.barScales.get(column.key)),
      ),
    );
  }

  /** @param {number} row */
  flip(row) {
    this.cursor = row;
    if (!this.sight.hasChildren(row)) return this.markRows();
    this.state.opened.set(row, !this.isOpen(row));
    this.state.record();
    this.refresh();
  }

  /** Selects a row, or none for -1. @param {number} row */
  choose(row) {
    // What the last selection opened stays open, so that no row moves under the pointer.
    for (const open of this.selectedPath()) {
      if (this.sight.hasChildren(open) && !this.options.startsOpen?.(open))
        this.state.opened.set(open, this.isOpen(open));
    }
    this.selected = row;
    if (row >= 0) this.cursor = row;
    if (this.state.opened.get(row) === false) this.state.opened.delete(row);
    recordStep({ ...this.state.params(), ...this.options.select?.(row) });
    this.refresh();
  }

  /** Scrolls to a row, and `margin` rows more. @param {number} row */
  reveal(row, margin = 0) {
    const position = this.sight.rows.indexOf(row);
    if (position < 0) return;
    const room = this.scroller.clientHeight - this.head.offsetHeight;
    const lowest = Math.min(position, position + 1 + margin - room / rowHeight);
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, lowest * rowHeight, position * rowHeight);
    this.cursor = row;
    this.drawRows(false);
    this.markRows();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { rows, hasChildren } = this.sight;
    if (event.target !== this.grid || rows.length === 0) return;
    const move = (/** @type {number} */ by) => () =>
      this.reveal(rows[clamp(rows.indexOf(this.cursor) + by, 0, rows.length - 1)]);
    const isOpen = hasChildren(this.cursor) && this.isOpen(this.cursor);
    onKeys(event, {
      ArrowDown: move(1),
      ArrowUp: move(-1),
      PageDown: move(15),
      PageUp: move(-15),
      End: move(rows.length),
      Home: move(-rows.length),
      ArrowRight: () =>
        hasChildren(this.cursor) && !isOpen ? this.flip(this.cursor) : this.scroller.scrollBy(120, 0),
      ArrowLeft: () => {
        if (this.scroller.scrollLeft > 0) this.scroller.scrollBy(-120, 0);
        else if (isOpen) this.flip(this.cursor);
        else this.reveal(this.parents[this.cursor]);
      },
      Enter: () => {
        if (this.cursor < 0) return;
        const anchor = this.body.querySelector('.cursor a');
        if (anchor instanceof HTMLElement) anchor.click();
        else if (this.options.select) this.choose(this.cursor);
        else this.flip(this.cursor);
      },
    });
  }
}
