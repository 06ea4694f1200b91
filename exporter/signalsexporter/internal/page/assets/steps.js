// The card of steps: phases, decode by batch size, efficiency and slow steps, for one span or two.

import { saveStepTrace } from './api.js';
import { colourOfPhase, swatch } from './categories.js';
import { describeCause } from './causes.js';
import { button, byId, card, disclosure, html, sides, stack } from './dom.js';
import * as format from './format.js';
import { badge, composition, tile } from './span.js';
import { change, state } from './state.js';

const batchesShown = 8;
const firstSlowSteps = 5;

// A share of a peak is the GPU's own measure or the engine's estimate. Where the peak is not known, there is only the engine's rate.
const ofPeak = (share, rate, write) => ({ efficiency: e }) => (e?.[share] == null
  ? { text: format.about(write(e?.[rate]), true), note: 'The engine’s estimate.' }
  : { text: format.about(format.percent(e[share]), e.source === 'engine'), value: e[share], note: 'Of the peak, idle time included.' });

const perToken = (key, write, note) => ({ efficiency: e }) => {
  const [value, margin] = [e?.[key], e?.[`${key}_margin`]];
  return { text: format.about(write(value), margin > 0) + format.percentMargin(value, margin), value, margin, note };
};

// The cost of a token goes by the mix of phases and sizes, so a change gets no colour.
const efficiency = [
  { name: 'Energy per token', read: perToken('joules_per_token', format.joules, 'Prefill and idling included.') },
  { name: 'GPU time per token', read: perToken('gpu_nanoseconds_per_token', format.nanoseconds, 'Prefill included.') },
  { name: 'Memory bandwidth', isShare: true, read: ofPeak('bandwidth_share', 'estimated_bytes_per_second', format.byteRate) },
  { name: 'Arithmetic', isShare: true, read: ofPeak('arithmetic_share', 'estimated_flops_per_second', format.flops) },
];

const timeColumns = [
  { title: 'Steps', minor: true, write: (entry) => format.whole(entry.steps) },
  { title: 'Step p50', write: (entry) => format.nanoseconds(entry.step_p50_nanoseconds) },
  { title: 'p99', write: (entry) => format.nanoseconds(entry.step_p99_nanoseconds) },
];

// A row has an entry for each span, which is undefined if that span has none.
function table(title, columns, rows) {
  const cells = (tag, attributes, write) => columns.map((column) => html(column.minor ? `${tag}.minor` : tag, attributes, write(column)));
  return rows.length > 0 && html('div.scroll', {}, html('table', {},
    html('thead', {}, html('tr', {}, html('th', { scope: 'col' }, title), html('td.minor'), cells('th', { scope: 'col' }, (column) => column.title))),
    html('tbody', {}, rows.map(({ name, entries, bar, isPicked }) => html(isPicked ? 'tr.picked' : 'tr', {}, html('th', { scope: 'row' }, name),
      html('td.bar.minor', { 'aria-hidden': 'true' }, entries.map((entry) => html('div.composition', {}, entry ? bar(entry) : html('div')))),
      cells('td', {}, (column) => sides(entries.map((entry) => (entry ? column.write(entry) : format.dash)))))))));
}

const joined = (lists, key) => [...new Set(lists.flat().map((entry) => entry[key]))].map((id) => ({ id, entries: lists.map((list) => list.find((entry) => entry[key] === id)) }));
const filled = (share, ...children) => html('div', { style: { width: `${share * 100}%` } }, children);

// A gateway has each phase's time, but not its kernels.
const canFilter = ({ allPhases, isReport }) => !isReport && allPhases.some((doc) => doc.summary.phases?.some((phase) => phase.categories.length > 0));

function phaseTable(data) {
  const { allPhases, asked } = data;
  const share = { title: 'GPU time', write: (phase) => format.about(format.percent(phase.share), phase.estimated) + format.shareSuffix(phase) };
  return table('Phase', [share, ...timeColumns], joined(allPhases.map((doc) => doc.summary.phases ?? []), 'name').map(({ id, entries }) => ({
    entries, isPicked: asked.phase === id, bar: (phase) => filled(phase.share ?? 0, composition(phase.categories)),
    name: [swatch(id, colourOfPhase), !canFilter(data) && asked.phase !== id ? id : button(`phase ${id}`, () => change({ phase: asked.phase === id ? '' : id }), { 'aria-pressed': asked.phase === id }, id)],
  })));
}

function batchTable(documents) {
  const lists = documents.map((doc) => doc.summary.batches ?? []);
  const leading = new Set(lists.flatMap((list) => list.slice(0, batchesShown).map((batch) => batch.size)));
  const all = joined(lists, 'size');
  const rows = all.filter((row) => leading.has(row.id)).sort((a, b) => a.id - b.id);
  const longest = Math.max(...rows.flatMap((row) => row.entries.map((batch) => batch?.nanoseconds_per_token ?? 0)));
  const bar = (batch) => filled(batch.nanoseconds_per_token / longest, html('i', { style: { 'flex-grow': 1, '--colour': colourOfPhase('decode') } }));
  const perToken = { title: 'Per token', write: (batch) => format.nanoseconds(batch.nanoseconds_per_token) };
  return rows.length > 0 && html('div.batches', {},
    html('h3', {}, 'Decode by batch size', rows.length < all.length && html('span.muted', {}, `The ${rows.length} sizes with the most time`)),
    table('Size', [perToken, ...timeColumns], rows.map(({ id, entries }) => ({ name: String(id), entries, bar }))));
}

function slowStep(step, mark, save) {
  const kind = `${step.phase ?? 'step'}${step.batch_size ? ` of ${step.batch_size}` : ''}${step.rank == null ? '' : `, rank ${step.rank}`}`;
  const key = `slow ${step.start_ns} ${step.pid}`;
  return html('article.entry.warning', {}, disclosure(key,
    [html('span.labels', {}, mark, html('span.level', {}, format.nanoseconds(step.nanoseconds))),
      html('span.message', {}, describeCause(step.cause), step.kernel && [' ', html('code', {}, step.kernel)],
        html('span.advice', {}, `${kind}, usually ${format.nanoseconds(step.usual_nanoseconds)}`)),
      html('span.muted', {}, format.clock(format.toMs(step.start_ns)))],
    step.frames.length > 0 && stack(step.frames),
    save && step.trace ? button(`trace ${key}`, () => save(step), { class: 'link' }, '↓ Save its trace, which opens in ui.perfetto.dev')
      : html('p.hint', {}, step.trace ? 'Its trace needs the run’s listener or its record.' : 'Its trace is not kept.')));
}

function slowSteps(documents, save) {
  const lists = documents.map((doc) => doc.summary.slow_steps ?? []);
  const shown = state.allSlowSteps ? Infinity : Math.ceil(firstSlowSteps / lists.length);
  const counts = documents.map(({ summary: { steps } }) => (steps ? `${format.whole(steps.slow)} of ${format.whole(steps.count)}` : format.dash));
  return documents.some((doc) => doc.summary.steps) && [
    html('h3', {}, 'Slow steps', html('span.muted', {}, counts.join(' → '))),
    lists.map((list, i) => list.slice(0, shown).map((step) => slowStep(step, lists.length > 1 && badge(i), save))),
    (state.allSlowSteps || lists.some((list) => list.length > shown))
      && button('all slow steps', () => change({ allSlowSteps: !state.allSlowSteps }), { class: 'link more' }, state.allSlowSteps ? 'Show only the worst' : 'Show more'),
  ];
}

// isFixed is set when nothing more can be fetched.
export function drawSteps(data, isFixed, onFailure) {
  const summaries = data.allPhases.map((doc) => doc.summary);
  const phases = summaries.flatMap((summary) => summary.phases ?? []);
  const hasSteps = phases.length > 0 || summaries.some((summary) => summary.steps);
  const loop = { name: 'All', entries: summaries.map(({ steps }) => steps && { ...steps, steps: steps.count }), bar: () => html('div') };
  byId('steps').hidden = !hasSteps && !summaries.some((summary) => summary.efficiency);
  card('steps', hasSteps ? 'Steps' : 'Efficiency', canFilter(data) && 'Press a phase to see only its work',
    html('dl.tiles', {}, efficiency.map((figure) => tile(figure, data))),
    phases.length > 0 ? phaseTable(data) : hasSteps && table('Steps', timeColumns, [loop]),
    phases.some((phase) => phase.inferred) && html('p.hint', {}, 'The phases are inferred from the engine’s launches.'),
    batchTable(data.documents),
    slowSteps(data.documents, !isFixed && ((step) => saveStepTrace(data, step).catch(onFailure))));
}
