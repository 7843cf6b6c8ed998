// Draws the page that the URL names.
import { arrive, currentPosition, rememberPosition } from './arrival.js';
import { runPart, sharedPart, unfoldRuntimes } from './data.js';
import { el, fill, fitAll } from './dom.js';
import { loopsPage } from './loops/loops.js';
import { sameLoopIn } from './loops/same_loop.js';
import { memoryPage } from './memory/memory.js';
import { flamePage } from './pages/flame.js';
import { chosenFunctionByName, functionsPage } from './pages/functions.js';
import { nowPage } from './pages/now.js';
import { ioPage } from './pages/io.js';
import { parallelPage } from './pages/parallel.js';
import { regionsPage } from './pages/regions.js';
import { scalingPage } from './pages/scaling.js';
import { pageOfView, summaryPage, warningList } from './pages/summary.js';
import { timelinePage } from './pages/timeline.js';
import { timingsPage } from './pages/timings.js';
import { topologyPage } from './pages/topology.js';
import { workersPage } from './pages/workers.js';
import {
  changedLink,
  currentRoute,
  follow,
  indexParam,
  linkForAnotherRun,
  markVisited,
  pageLink,
  param,
  recordQuietly,
} from './route.js';
import { closeChoosers } from './table_columns.js';
import { briefNames } from './text.js';
import { hideTooltip, startTooltips } from './tooltip.js';
import { card, menu, wholeRunNote } from './widgets.js';

/** @type {{id: string, name: string, draw: (run: number) => Promise<Child>}[]} */
const allPages = [
  { id: 'scaling', name: 'Scalability', draw: scalingPage },
  { id: 'summary', name: 'Summary', draw: summaryPage },
  { id: 'functions', name: 'Functions', draw: functionsPage },
  { id: 'flame', name: 'Flame graph', draw: flamePage },
  { id: 'timeline', name: 'Timeline', draw: timelinePage },
  { id: 'topology', name: 'Topology', draw: topologyPage },
  { id: 'parallel', name: 'MPI and OpenMP', draw: parallelPage },
  { id: 'workers', name: 'Workers', draw: workersPage },
  { id: 'loops', name: 'Loops', draw: loopsPage },
  { id: 'regions', name: 'Regions', draw: regionsPage },
  { id: 'memory', name: 'Memory', draw: memoryPage },
  { id: 'io', name: 'Files', draw: ioPage },
  { id: 'timings', name: 'Collector', draw: timingsPage },
  { id: 'now', name: 'Now', draw: nowPage },
];

/** The pages whose figures can be narrowed to a part of the run. The others are then unknown. */
const narrowablePages = [
  'scaling',
  'summary',
  'functions',
  'flame',
  'timeline',
  'topology',
  'parallel',
  'loops',
];

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const topBar = el('header', { class: 'top' });
const mainArea = el('main', { tabindex: -1 });
let drawings = 0;
/** By the button. It outlasts Back, which returns to addresses from before the choice. */
let chosenTheme = '';

/** @param {typeof allPages} pages @param {string} current @param {string[]} runs @param {number} run @param {string} headline */
function drawTopBar(pages, current, runs, run, headline) {
  const other = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';
  fill(
    topBar,
    el('strong', { class: 'brand' }, 'ovcollect'),
    el(
      'nav',
      { 'aria-label': 'Pages' },
      pages.map(({ id, name }, i) =>
        el(
          'a',
          {
            href: pageLink(id),
            id: `tab-${id}`,
            'aria-current': id === current && 'page',
            'aria-keyshortcuts': i < 10 && String((i + 1) % 10),
          },
          name,
        ),
      ),
    ),
    el('span', { class: 'muted clipped grow' }, runs.length === 1 && current !== 'summary' && headline),
    runs.length > 1 &&
      current !== 'scaling' &&
      menu('run', 'Run', [...briefNames(runs).entries()], run, async (chosen) =>
        follow(
          linkForAnotherRun({
            ...(await chosenFunctionByName(run)),
            ...(await sameLoopIn(run, Number(chosen))),
            run: chosen,
          }),
        ),
      ),
    el(
      'button',
      {
        id: 'theme',
        onclick: () => {
          chosenTheme = other;
          rememberPosition(changedLink({ theme: other, at: param('at') }));
          showPage();
        },
      },
      other === 'dark' ? 'Dark' : 'Light',
    ),
  );
}

async function drawPage() {
  const drawing = ++drawings;
  mainArea.setAttribute('aria-busy', 'true');
  const isReturn = markVisited();
  if (chosenTheme) recordQuietly({ theme: chosenTheme });
  const isDark = param('theme') ? param('theme') === 'dark' : prefersDark.matches;
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  unfoldRuntimes(param('unfold') !== '');
  const index = await sharedPart('index');
  const pages = allPages
    .filter(({ id }) => id !== 'scaling' || index.is_study)
    .map((page) => (page.id === 'scaling' && !index.scales ? { ...page, name: 'Comparison' } : page));
  const named = (/** @type {string} */ name) => pages.find(({ id }) => id === name);
  const page = named(currentRoute().page) ?? (named(pageOfView[index.view]) || pages[0]);
  if (page.id !== currentRoute().page) history.replaceState(history.state, '', pageLink(page.id));
  const run = indexParam('run', index.runs.length, index.first_run);
  const { headline, warnings, excerpt, has_now } = await runPart(run, 'overview');
  const isUnknown = excerpt && !narrowablePages.includes(page.id);
  const content = isUnknown ? card(page.name, {}, wholeRunNote()) : await page.draw(run);
  // A job that has ended well has no threads to show.
  const tabs = pages.filter(({ id }) => id !== 'now' || has_now || page.id === 'now');
  if (drawing !== drawings) return;

  const [before, isSamePage] = [currentPosition(), mainArea.dataset.page === page.id];
  hideTooltip();
  document.title = `${page.name} · ${page.id === 'scaling' ? index.runs.join(', ') : index.runs[run]} · ovcollect`;
  mainArea.dataset.page = page.id;
  drawTopBar(tabs, page.id, index.runs, run, headline);
  // These two pages have a place of their own for warnings.
  fill(mainArea, !['summary', 'scaling'].includes(page.id) && warningList(warnings), content);
  arrive(mainArea, before, isSamePage, isReturn);
  mainArea.setAttribute('aria-busy', 'false');
}

function showPage() {
  drawPage().catch((error) => {
    fill(
      mainArea,
      el(
        'p',
        { class: 'notice', role: 'alert' },
        `This view could not be drawn (${error}). The file may be damaged: write it again. It needs a browser from 2023 or later.`,
      ),
    );
    mainArea.setAttribute('aria-busy', 'false');
    console.error(error);
  });
}

/** A digit opens a page, and "/" goes to its search box. @param {KeyboardEvent} event */
function onShortcut(event) {
  const isTyping = event.target instanceof Element && event.target.matches('input[type=search], select');
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const target =
    event.key === '/'
      ? mainArea.querySelector('input[type=search]')
      : /^\d$/.test(event.key) && topBar.querySelector(`[aria-keyshortcuts="${event.key}"]`);
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  target.focus();
  target.click();
}

document.getElementById('waiting')?.replaceWith(topBar, mainArea);
startTooltips();
history.scrollRestoration = 'manual';
addEventListener('hashchange', ({ oldURL }) => {
  rememberPosition(new URL(oldURL).hash);
  showPage();
});
addEventListener('resize', () => fitAll(mainArea));
prefersDark.addEventListener('change', showPage);
document.addEventListener('keydown', onShortcut);
document.addEventListener('click', closeChoosers);
showPage();
