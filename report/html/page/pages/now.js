// Where every thread is, or was when the job was killed.
import { runPart } from '../data.js';
import { el } from '../dom.js';
import { card, note } from '../widgets.js';

/** @param {NowGroup} group */
function groupCard({ heading, stack, sites, waits }) {
  return card(
    heading,
    { about: sites && `at ${sites}` },
    el('p', { class: 'now-stack' }, el('code', {}, stack)),
    waits.map((sentence) => el('p', { class: 'now-stack' }, sentence)),
  );
}

/** @param {number} run */
export async function nowPage(run) {
  const { hang, groups, notes } = await runPart(run, 'now');
  return [
    hang.length > 0 &&
      card(
        hang[0],
        { id: 'hang' },
        hang.slice(1).map((text) => el('p', { class: 'now-stack' }, text)),
      ),
    groups.map(groupCard),
    notes.map(note),
  ];
}
