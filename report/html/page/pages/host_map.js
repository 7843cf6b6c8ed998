// A host's packages, NUMA nodes and cores, with the threads that ran on them.
import { heatScale, inkOn } from '../colours.js';
import { sum, upTo } from '../data.js';
import { el } from '../dom.js';
import { changingLink, indexParam } from '../route.js';
import { countedText, countText, durationText, shareText } from '../text.js';
import { note } from '../widgets.js';

/** @param {number[]} cpus @param {(cpu: number) => number} keyOf */
function groupCpus(cpus, keyOf) {
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  for (const cpu of cpus) groups.set(keyOf(cpu), [...(groups.get(keyOf(cpu)) ?? []), cpu]);
  return [...groups].sort((a, b) => a[0] - b[0]);
}

/** @param {Host} host @param {number} cpu @param {number} wall @param {number} most Threads to name. */
function cpuText(host, cpu, wall, most) {
  const time = 1000 * host.milliseconds[cpu];
  const names = host.threads[cpu];
  const more = names.length > most ? ` and ${countText(names.length - most)} more: click to list them` : '';
  return [
    `CPU ${host.cpus[cpu]}${host.cores[cpu] >= 0 ? `, core ${host.cores[cpu]}` : ''}: ` +
      (host.allowed[cpu]
        ? `the job used ${durationText(time)}, ${shareText(time, wall)} of the run.`
        : 'not given to the job.'),
    names.length > 0 && `Threads that ran mostly here: ${names.slice(0, most).join(', ')}${more}.`,
    host.shared[cpu] && 'Shared: several busy workers took turns on it.',
  ]
    .filter(Boolean)
    .join(' ');
}

/** @param {Host} host @param {number} cpu @param {number} wall @param {(share: number) => string} heat */
function cpuBox(host, cpu, wall, heat) {
  const names = host.threads[cpu];
  const help = cpuText(host, cpu, wall, 6);
  const colour = heat((1000 * host.milliseconds[cpu]) / (wall || 1));
  const shown = host.shared[cpu] || host.cpus.length <= 16 ? 2 : 1;
  return el(
    names.length > 0 ? 'a' : 'div',
    {
      id: `cpu-${host.cpus[cpu]}`,
      class: `cpu${host.shared[cpu] ? ' shared' : ''}${host.allowed[cpu] ? '' : ' excluded'}`,
      ...(names.length > 0 && changingLink({ cpu: host.cpus[cpu], at: 'cpu-threads' })),
      'data-help': help,
      'aria-label': help,
      tabindex: names.length > shown || host.shared[cpu] ? 0 : -1,
      style: host.milliseconds[cpu] > 0 && `background:${colour};color:${inkOn(colour)}`,
    },
    el('small', { class: 'cpu-number' }, `CPU ${host.cpus[cpu]}`),
    el(
      'span',
      {},
      names.slice(0, shown).join(' '),
      names.length > shown && el('small', {}, `+${names.length - shown}`),
    ),
  );
}

/** @param {Host} host @param {number} wall */
export function hostMap(host, wall) {
  if (host.cpus.length === 0) return note("This host's topology was not recorded.");
  const heat = heatScale();
  const level = (/** @type {string} */ name, /** @type {number} */ number, /** @type {Child} */ content) =>
    el('div', { class: 'level' }, number >= 0 && el('h4', {}, `${name} ${number}`), el('div', {}, content));
  const cores = (/** @type {number[]} */ cpus) =>
    groupCpus(cpus, (cpu) => (host.cores[cpu] >= 0 ? host.cores[cpu] : cpu)).map(([, threads]) =>
      el(
        'div',
        threads.filter((cpu) => 2000 * host.milliseconds[cpu] > wall).length > 1
          ? {
              class: 'core doubled',
              'data-help': 'Several hardware threads of this core are busy, and share its units.',
            }
          : { class: 'core' },
        threads.map((cpu) => cpuBox(host, cpu, wall, heat)),
      ),
    );
  const chosen = host.cpus.indexOf(indexParam('cpu'));
  const shared = sum(host.shared.map(Number));
  return [
    el(
      'p',
      { class: 'muted' },
      [host.model, countedText(host.cpus.length, 'CPU')].filter(Boolean).join(' · '),
      shared > 0 && el('strong', { class: 'alarm' }, ` · ${shared} shared`),
    ),
    el(
      'div',
      { class: `host${host.cpus.length <= 16 ? ' roomy' : ''}`, id: 'host-map' },
      groupCpus(upTo(host.cpus.length), (cpu) => host.packages[cpu]).map(([number, inPackage]) =>
        level(
          'Package',
          number,
          groupCpus(inPackage, (cpu) => host.numa_nodes[cpu]).map(([node, inNode]) =>
            level('NUMA node', node, cores(inNode)),
          ),
        ),
      ),
    ),
    chosen >= 0 && el('p', { id: 'cpu-threads' }, cpuText(host, chosen, wall, Infinity)),
  ];
}
