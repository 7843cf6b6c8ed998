// The one tooltip. Any element with data-help shows it under the pointer, and when the keyboard reaches it.
import { clamp } from './data.js';
import { el, fill } from './dom.js';

function tooltipElement() {
  return (
    document.getElementById('tooltip') ??
    document.body.appendChild(el('div', { id: 'tooltip', role: 'tooltip', hidden: true }))
  );
}

/** @param {number} x @param {number} y In the window. @param {Child} content */
export function showTooltip(x, y, content) {
  const tooltip = tooltipElement();
  fill(tooltip, content);
  tooltip.hidden = false;
  tooltip.style.left = '0';
  const below = y + 18 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${clamp(x + 12, 4, innerWidth - tooltip.offsetWidth - 20)}px`;
  tooltip.style.top = `${Math.max(4, below ? y + 18 : y - tooltip.offsetHeight - 12)}px`;
}

export function hideTooltip() {
  tooltipElement().hidden = true;
}

/** A bold line, and others under it. @param {string} title @param {...Child} lines */
export function tooltipText(title, ...lines) {
  return [el('strong', {}, title), lines.map((line) => line && el('div', {}, line))];
}

/** @param {Event} event */
function explain(event) {
  if (!(event.target instanceof HTMLElement || event.target instanceof SVGElement)) return;
  if (event.target instanceof HTMLCanvasElement) return;
  if (event.type === 'focusin' && !event.target.matches(':focus-visible')) return;
  const holder = event.target.closest('[data-help]');
  const cut = event.target.closest('.clipped');
  const text =
    holder?.getAttribute('data-help') ?? (cut && cut.scrollWidth > cut.clientWidth && cut.textContent);
  if (!text) return hideTooltip();
  const box = event.target.getBoundingClientRect();
  showTooltip(event instanceof MouseEvent ? event.clientX : box.left, box.bottom - 12, text);
}

export function startTooltips() {
  document.addEventListener('mouseover', explain);
  document.addEventListener('focusin', explain);
  document.addEventListener('focusout', hideTooltip);
  document.addEventListener('wheel', hideTooltip, { passive: true });
  document.addEventListener('keydown', (event) => event.key === 'Escape' && hideTooltip());
}
