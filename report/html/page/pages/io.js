// The files that the job used, each with its call sites and their callers.
import { cellsOf, largest, runPart } from '../data.js';
import { indexParam } from '../route.js';
import { TableView } from '../table_view.js';
import { card, functionLink, note } from '../widgets.js';
import { sizesColumn } from './messages.js';

/** @param {number} run */
export async function ioPage(run) {
  const { files } = await runPart(run, 'io');
  if (files.depths.length === 0) return card(files.title, {}, files.notes.map(note));
  const selected =
    [...files.depths.keys()].filter((row) => files.depths[row] === 0)[indexParam('file')] ?? -1;
  const exceeds = (/** @type {string} */ key, /** @type {number} */ least) =>
    largest(cellsOf(files, key)) > least;
  const view = new TableView(files, {
    id: 'io-files',
    bars: ['time_s'],
    pictures: [sizesColumn(files, 'Transfer Sizes', 'Reads and writes by their size, from 1 B to 2 GiB.')],
    usual: [
      ...[
        'label',
        'location',
        'time_s',
        'reads',
        'bytes_read',
        'writes',
        'bytes_written',
        'opens',
        'metadata_calls',
      ],
      ...(selected >= 0
        ? ['small_calls', 'small_s', 'small_mean_bytes']
        : ['kind', 'call', 'transfer_sizes']),
      ...(exceeds('file_count', 1) ? ['file_count'] : []),
      ...(exceeds('ranks', 0) ? ['ranks', 'ranks_per_file'] : []),
    ],
    selected,
    startsOpen: (row) => row === Math.max(selected, 0),
    link: (row) => functionLink(files, row),
  });
  return card(
    files.title,
    { about: 'In wall-clock time, summed over threads', tools: view.tools('Search files') },
    view.element,
  );
}
