// A host's packages, NUMA nodes and cores, with the threads that ran on them.
import { heatScale, inkOn } from '../colours.js';
import { sum, upTo } from '../data.js';
import { el } from '../dom.js';
import { countText, durationText, shareText } from '../text.js';
import { note } from '../widgets.js';

/** @param {number[]} cpus @param {(cpu: number) => number} keyOf */
function groupCpus(cpus, keyOf) {
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  for (const cpu of cpus) groups.set(keyOf(cpu), [...(groups.get(keyOf(cpu)) ?? []), cpu]);
  return [...groups].sort((a, b) => a[0] - b[0]);
}

/** @param {Host} host @param {number} cpu @param {number} wall @param {(share: number) => string} heat */
function cpuBox(host, cpu, wall, heat) {
  const time = 1000 * host.milliseconds[cpu];
  const names = host.threads[cpu];
  const more = host.counts[cpu] - names.length;
  const help = [
    `CPU ${host.cpus[cpu]}${host.cores[cpu] >= 0 ? `, core ${host.cores[cpu]}` : ''}: ` +
      (host.allowed[cpu]
        ? `the job used ${durationText(time)}, ${shareText(time, wall)} of the run.`
        : 'not given to the job.'),
    names.length > 0 &&
      `Threads that ran mostly here: ${names.join(', ')}${more > 0 ? ` and ${countText(more)} more` : ''}.`,
    host.shared[cpu] && 'Shared: several busy workers took turns on it.',
  ]
    .filter(Boolean)
    .join(' ');
  const colour = heat(time / (wall || 1));
  const shown = host.shared[cpu] || host.cpus.length <= 16 ? 2 : 1;
  return el(
    'div',
    {
      class: `cpu${host.shared[cpu] ? ' shared' : ''}${host.allowed[cpu] ? '' : ' excluded'}`,
      'data-help': help,
      role: 'img',
      'aria-label': help,
      tabindex: host.shared[cpu] && 0,
      style: time > 0 && `background:${colour};color:${inkOn(colour)}`,
    },
    names.slice(0, shown).join(' '),
    host.counts[cpu] > shown && el('small', {}, `+${host.counts[cpu] - shown}`),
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
        { class: 'core' },
        threads.map((cpu) => cpuBox(host, cpu, wall, heat)),
      ),
    );
  const shared = sum(host.shared.map(Number));
  return [
    el(
      'p',
      { class: 'muted' },
      [host.model, `${host.cpus.length} CPUs`].filter(Boolean).join(' · '),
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
  ];
}
