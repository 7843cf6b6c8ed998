// A flame graph that hangs from its root, with zoom and search. Its state is in the URL.
import { blend, categoryColour, inkOn, themeColour } from './colours.js';
import { clamp, largest } from './data.js';
import { el, fill, onKeys } from './dom.js';
import { FlameBoxes } from './flame_boxes.js';
import { beginDrawing, drawLabel, drawOutline, explainPoint, fittedText, newCanvas } from './picture.js';
import { indexParam, pageLink, param, recordStep } from './route.js';
import { countedText, durationText, matcher, shareText, splitName } from './text.js';
import { hideTooltip, tooltipText } from './tooltip.js';
import { clippedName, link, note, searchBox } from './widgets.js';

/** @typedef {import('./flame_boxes.js').Box} Box */
/**
 * @typedef {object} FlameOptions
 * @property {number} run Whose functions its links lead to.
 * @property {string} whole What the root is called.
 * @property {(box: Box) => string} [colour]
 * @property {(box: Box) => string} [remark] A further line for the tooltip.
 */

const levelHeight = 20;
const mostLevels = 150;
const mostLevelsAbove = 12;
const topBarRoom = 90;

/** In quotes, a query is a whole name, whose parameters may be left out. @param {string} query */
function frameMatcher(query) {
  const exact = /^"(.+)"$/.exec(query.trim())?.[1];
  return exact
    ? (/** @type {string} */ name) => name === exact || name.startsWith(`${exact}(`)
    : matcher(query);
}

export class FlameGraph {
  /** @param {FlameBoxes} boxes @param {FlameOptions} options */
  constructor(boxes, options) {
    this.boxes = boxes;
    this.options = options;
    this.zoom = boxes.at(param('zoom'));
    this.cursor = this.zoom;
    /** @type {{box: Box, x: number, width: number, level: number}[]} */
    this.placed = [];
    /** By frame. @type {boolean[] | null} */
    this.found = null;
    this.matched = el('span', { class: 'muted clipped', id: 'flame-matched', 'aria-live': 'polite' });
    this.status = el('p', { class: 'flame-status', id: 'flame-status' });
    this.canvas = newCanvas('flame', 'Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.', () =>
      this.draw(),
    );
    this.canvas.addEventListener('mousemove', (event) => {
      const box = this.boxAt(event);
      this.canvas.style.cursor = box ? 'pointer' : '';
      explainPoint(this.canvas, event.offsetX, event.offsetY, box && this.describe(box));
    });
    this.canvas.addEventListener('click', (event) => this.zoomTo(this.boxAt(event)));
    this.canvas.addEventListener('keydown', (event) => this.onKey(event));
    this.canvas.addEventListener('focus', () => this.draw());
    this.canvas.addEventListener('blur', () => this.draw());
    this.deeper = note('Stacks go on below this. Click one of the last frames to follow them.');
    this.element = el('div', {}, this.status, this.canvas, this.deeper);
    this.find(param('find'));
    this.showStatus();
  }

  tools() {
    return [
      this.matched,
      searchBox('flame-search', 'Search, or "name"', param('find'), (query) => {
        recordStep({ find: query, fn: '' }, 'flame-search');
        this.find(query);
        this.draw();
      }),
    ];
  }

  /** Marks the frames that match, or else those of the function that the URL names. @param {string} query */
  find(query) {
    const { tree, root } = this.boxes;
    const share = (/** @type {boolean[]} */ frames) => shareText(this.boxes.timeUnder(frames), root.total);
    const wanted = indexParam('fn');
    this.found = null;
    let text = '';
    if (query.trim()) {
      const found = tree.names.map(frameMatcher(query));
      const drawn = tree.frames.filter((frame, node) => found[frame] && this.boxes.totals[node] > 0);
      // A function is one, wherever it is inlined.
      const functions = new Set(drawn.map((frame) => (tree.kinds[frame] === '' ? frame : tree.names[frame])));
      this.found = found;
      text = `${share(found)} in ${countedText(functions.size, 'function')}`;
    } else if (wanted >= 0) {
      const own = tree.functions.map((index, frame) => index === wanted && tree.kinds[frame] === '');
      if (own.includes(true)) this.found = own;
      text = this.found
        ? `${share(own)} in ${tree.names[own.indexOf(true)]}`
        : 'That function has no frame of its own';
    }
    fill(this.matched, text);
  }

  /** @param {Box} box */
  nameOf({ frame }) {
    return frame < 0 ? this.options.whole : this.boxes.tree.names[frame];
  }

  /** @param {Box} box */
  figuresOf({ total }) {
    return `${durationText(total)}, ${shareText(total, this.boxes.root.total)}`;
  }

  /** @param {Box} box */
  describe(box) {
    const { modules, kinds } = this.boxes.tree;
    const origin = [modules[box.frame], kinds[box.frame] === 'inlined' && 'inlined']
      .filter(Boolean)
      .join(', ');
    return tooltipText(
      this.nameOf(box),
      origin,
      `${this.figuresOf(box)} of ${this.options.whole}`,
      this.options.remark?.(box),
    );
  }

  showStatus() {
    const { zoom, boxes, options } = this;
    const index = boxes.tree.functions[zoom.frame] ?? -1;
    fill(
      this.status,
      el('strong', {}, clippedName(this.nameOf(zoom))),
      el('span', {}, this.figuresOf(zoom)),
      index >= 0 &&
        link(
          pageLink('functions', {
            run: options.run,
            fn: index,
            name: boxes.tree.kinds[zoom.frame] === 'inlined' ? this.nameOf(zoom) : '',
          }),
          'Open function',
        ),
      zoom === boxes.root
        ? el('span', { class: 'muted' }, 'Click a frame to zoom in.')
        : el('button', { onclick: () => this.zoomTo(boxes.root) }, 'Zoom out'),
    );
  }

  /** @param {Box | undefined} box */
  zoomTo(box) {
    if (!box) return;
    this.zoom = this.cursor = box;
    recordStep({ zoom: FlameBoxes.pathOf(box) });
    hideTooltip();
    this.showStatus();
    this.draw();
    this.canvas.focus({ preventScroll: true });
    this.status.scrollIntoView({ block: 'nearest' });
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const row = Math.floor(offsetY / levelHeight);
    return this.placed.find(({ x, width, level }) => level === row && offsetX >= x && offsetX < x + width)
      ?.box;
  }

  /** Level by level, so that the boxes of a level are neighbours. */
  layOut() {
    const full = this.canvas.clientWidth;
    const above = FlameBoxes.chain(this.zoom).slice(-mostLevelsAbove);
    this.placed = above.map((box, level) => ({ box, x: 0, width: full, level }));
    for (let i = above.length - 1; i < this.placed.length && this.placed[i].level < mostLevels; i++) {
      let { x } = this.placed[i];
      for (const box of this.boxes.childrenOf(this.placed[i].box)) {
        const width = (full * box.total) / this.zoom.total;
        if (width < 1.2) break;
        this.placed.push({ box, x, width, level: this.placed[i].level + 1 });
        x += width;
      }
    }
    return above.length - 1;
  }

  /** A C++ name loses its parameters, then its outer scopes. @param {Box} box @param {CanvasRenderingContext2D} context @param {number} room */
  labelOf(box, context, room) {
    const fits = (/** @type {string} */ text) => context.measureText(text).width <= room;
    if (fits(this.nameOf(box))) return this.nameOf(box);
    const [name, suffix] = splitName(this.boxes.tree.brief_names[box.frame] || this.nameOf(box));
    let label = name.replace(/(?<=\w)\(.*\)( const)?$/, '');
    while (!fits(label + suffix) && /^\w*::/.test(label)) label = label.replace(/^\w*::/, '');
    const start = fittedText(context, label, room - context.measureText(suffix).width);
    return start ? start + suffix : fittedText(context, label, room);
  }

  draw() {
    const zoomLevel = this.layOut();
    const context = beginDrawing(
      this.canvas,
      levelHeight * (largest(this.placed.map(({ level }) => level)) + 1),
    );
    this.deeper.hidden = this.placed.at(-1)?.level !== mostLevels;
    const [paper, neutral] = [themeColour('card'), themeColour('border')];
    for (const { box, x, width, level } of this.placed) {
      // Neighbours of one category differ a little, by frame.
      const usual =
        this.options.colour?.(box) ??
        (box.frame < 0
          ? neutral
          : blend(categoryColour(this.boxes.categoryOf(box)), paper, 0.3 + ((box.frame * 7) % 5) * 0.045));
      const dimmed = this.found ? !this.found[box.frame] : level < zoomLevel;
      const colour = dimmed ? blend(usual, paper, this.found ? 0.8 : 0.55) : usual;
      context.fillStyle = colour;
      context.fillRect(x, level * levelHeight, Math.max(width - 1, 0.6), levelHeight - 1);
      if (width < 28) continue;
      drawLabel(
        context,
        this.labelOf(box, context, width - 8),
        x + 4,
        (level + 0.5) * levelHeight,
        'left',
        inkOn(colour),
      );
    }
    const cursor =
      this.canvas.matches(':focus-visible') && this.placed.find(({ box }) => box === this.cursor);
    if (!cursor) return;
    drawOutline(context, [
      cursor.x + 1,
      cursor.level * levelHeight + 1,
      Math.max(cursor.width - 3, 1),
      levelHeight - 3,
    ]);
    explainPoint(this.canvas, cursor.x, (cursor.level + 0.5) * levelHeight, this.describe(cursor.box));
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const at = this.placed.findIndex(({ box }) => box === this.cursor);
    const moveTo = (/** @type {Box | null | undefined} */ box) => () => {
      const target = this.placed.find((each) => each.box === box);
      if (!target) return;
      this.cursor = target.box;
      const top = this.canvas.getBoundingClientRect().top + target.level * levelHeight;
      scrollBy(0, top - clamp(top, topBarRoom, innerHeight - 2 * levelHeight));
      this.draw();
    };
    const beside = (/** @type {number} */ step) => {
      const other = this.placed[clamp(at + step, 0, this.placed.length - 1)];
      return moveTo(other.level === this.placed[at]?.level ? other.box : null);
    };
    onKeys(event, {
      ArrowUp: moveTo(this.cursor.parent),
      ArrowDown: moveTo(this.boxes.childrenOf(this.cursor)[0]),
      ArrowLeft: beside(-1),
      ArrowRight: beside(1),
      Enter: () => this.zoomTo(this.cursor),
      Escape: () => this.zoomTo(this.boxes.root),
    });
  }
}
