// The hot loops, the chosen one's details, and the roofline.
import { cellsOf, numberAt, runPart } from '../data.js';
import { el, fill } from '../dom.js';
import { indexParam, param } from '../route.js';
import { TableView } from '../table_view.js';
import { card, factList, note, sideBySide } from '../widgets.js';
import { loopDetails } from './loop_details.js';
import { roofline } from './roofline.js';

const usualLoopColumns = [
  'name',
  'number',
  'coverage_pct',
  'limit',
  'cycles_per_iteration',
  'bound_cycles_per_iteration',
  'trip_count',
  'gflops',
  'gbytes_per_s',
  'vector_pct',
  'data_in',
];

/** @param {number} run */
export async function loopsPage(run) {
  const part = await runPart(run, 'loops');
  const { loops } = part;
  const whole = card(part.global.title, { id: 'global' }, factList(part.global.columns));
  if (loops.depths.length === 0) return [card(loops.title, {}, loops.notes.map(note)), whole];

  const details = el('div', { id: 'loop' });
  const plot = el('div');
  const show = (/** @type {number} */ row) => {
    fill(details, loopDetails(part, row));
    fill(plot, roofline(part, row));
  };
  const chosen = Math.max(0, cellsOf(loops, 'link.loop').indexOf(indexParam('loop')));
  const view = new TableView(loops, {
    id: 'loops',
    usual: usualLoopColumns,
    bars: ['coverage_pct'],
    selected: chosen,
    select: (row) => {
      show(Math.max(row, 0));
      return { loop: row < 0 ? '' : numberAt(loops, 'link.loop', row) };
    },
  });
  show(chosen);
  return [
    param('loop') === 'absent' && note('This run has too little time in that loop to list it.'),
    card(
      loops.title,
      { about: 'A row opens its accesses, source and instructions.', tools: view.tools('Search loops') },
      view.element,
    ),
    details,
    sideBySide(
      card('Roofline', { id: 'roofline', about: 'Of one thread.' }, plot, factList(part.processor.columns)),
      whole,
    ),
  ];
}
