// The card that names the span, or the two, and gives their main figures and categories.

import { saveProfile } from './api.js';
import { colourOf, inStackOrder, swatch } from './categories.js';
import { button, byId, fill, html } from './dom.js';
import * as format from './format.js';
import { change, clear, state, zoom } from './state.js';

const roughBelow = 5e3;

export const spanNames = ['a', 'b'];
export const badge = (i) => html(`b.badge.${spanNames[i]}`, {}, spanNames[i].toUpperCase());
const lengthOf = (doc) => format.toMs(doc.window.end_ns - doc.window.start_ns);

function several(values, write, estimated = false) {
  const known = values.filter((value) => value != null);
  return { text: format.about(format.spread(known, write), estimated), value: known.length === 1 ? known[0] : null };
}

function busy(devices) {
  const traced = devices.filter((each) => each.busy_ratio != null);
  const { text, value } = several(traced.map((each) => each.busy_ratio), format.percent, traced.some((each) => each.busy_estimated));
  const margin = traced.length === 1 ? traced[0].busy_ratio_margin : null;
  return { text: text + format.pointsMargin(value, margin), value, margin };
}

const p99 = (latency) => ({ text: format.quantile(latency, 'p99'), value: latency?.p99_seconds });

// good is 1 where more is better, and -1 where it is worse.
const figures = [
  { name: 'GPU busy', isShare: true, read: ({ devices }) => busy(devices) },
  { name: 'Host wait', isShare: true, read: ({ processes }) => several(processes.map((each) => each.host_wait_ratio), format.percent) },
  { name: 'Output tokens/s', good: 1, read: ({ engine }) => several([engine?.output_tokens_per_second], format.count) },
  { name: 'Waiting, mean', good: -1, read: ({ engine }) => several([engine?.waiting_mean], format.count) },
  { name: 'First token, p99', good: -1, read: ({ engine }) => p99(engine?.ttft) },
  { name: 'Per token, p99', good: -1, read: ({ engine }) => p99(engine?.tpot) },
];

// verdict is the class of a ratio of B to A. A small change gets no colour.
export function verdict(ratio, good) {
  if (!good || !Number.isFinite(ratio) || Math.abs(ratio - 1) < 0.05) return 'muted';
  return (ratio - 1) * good > 0 ? 'better' : 'worse';
}

function tile({ name, read, isShare, good }, documents) {
  const [a, b] = documents.map((doc) => read(doc.summary));
  if ([a, b].every((each) => !each || each.text === format.dash)) return null;
  const comparable = a.value != null && b?.value != null && (isShare || a.value > 0);
  const changed = comparable && (format.isWithin(b.value - a.value, a.margin, b.margin)
    ? html('em.muted', { title: format.undetectable.title }, format.undetectable.text)
    : html(`em.${verdict(b.value / a.value, good)}`, {}, isShare ? format.points(b.value - a.value) : format.growth(b.value / a.value)));
  return html('div.tile', {}, html('dt', {}, name, changed),
    html(a.text.length > 9 ? 'dd.long' : 'dd', {}, b ? [html('span.was', {}, `${a.text} → `), html('span', {}, b.text)] : a.text));
}

const timed = (doc) => doc.summary.categories.filter((category) => category.share > 0);

function categoryBar(doc, i, documents) {
  const byName = new Map(timed(doc).map((category) => [category.name, category]));
  const parts = inStackOrder(byName.keys()).map((name) => byName.get(name)).map(({ name, share, estimated }) => html(estimated ? 'i.estimated' : 'i', {
    title: `${name} ${format.about(format.percent(share), estimated)}`, style: { 'flex-grow': share * 1e3, '--colour': colourOf(name) },
  }));
  return html('div.composition', {}, documents.length > 1 && badge(i), html('div', { 'aria-hidden': 'true' }, parts));
}

function legend(documents) {
  const largest = documents.flatMap(timed).sort((a, b) => b.share - a.share);
  const shareOf = (name) => documents.map((doc) => {
    const category = doc.summary.categories.find((each) => each.name === name) ?? { share: 0 };
    return format.about(format.percent(category.share), category.estimated) + format.shareSuffix(category);
  }).join(' → ');
  const names = [...new Set(largest.map((category) => category.name))];
  return html(documents.length > 1 ? 'div.legend.wide' : 'div.legend', {}, names.map((name) => button(
    `category ${name}`, () => change({ filter: state.filter === name ? '' : name }),
    { 'aria-pressed': state.filter === name, title: `${name} ${shareOf(name)} of busy time. Press to show its kernels.` },
    swatch(name), html('span', {}, name), html('b', {}, shareOf(name)))));
}

function title(doc, i, documents, onFailure) {
  const { start_ns: start, end_ns: end } = doc.window;
  const file = documents.length > 1 ? `gpuprof-${spanNames[i]}.pb.gz` : 'gpuprof.pb.gz';
  return html('div.span-title', {}, documents.length > 1 && badge(i),
    html('b', {}, `${format.clock(format.toMs(start))} – ${format.clock(format.toMs(end))}`), html('span.muted', {}, format.length(lengthOf(doc))),
    button(`save ${i}`, () => saveProfile(state[spanNames[i]] ?? state.view, file).catch(onFailure),
      { class: 'link', title: 'Save this span as a profile for go tool pprof' }, '↓ pprof'));
}

function actions() {
  return html('div.actions', {},
    state.b
      ? button('second', () => change({ a: state.b, b: state.a }), {}, 'Swap')
      : button('second', () => change({ comparing: !state.comparing }), { 'aria-pressed': state.comparing }, 'Compare'),
    button('zoom', zoom, {}, 'Zoom'), button('clear', clear, {}, 'Clear'));
}

function caution(documents) {
  if (state.comparing) return 'Now select the span to compare with this one.';
  if (documents.some((doc) => lengthOf(doc) === 0)) return 'No reading is kept from this span. It may be from before this run, or older than its history.';
  return state.a && documents.some((doc) => lengthOf(doc) < roughBelow) && 'Work is counted up to 1.5 s after it ends, so the figures of a short span are rough.';
}

export function drawSpan(documents, onFailure) {
  const heading = documents.length > 1 ? 'Two spans' : state.a ? 'Selected span' : 'Whole timeline';
  const note = caution(documents);
  fill(byId('span'),
    html('div.heading', {}, html('h2', {}, heading), state.a && actions()),
    html('div.span-titles', {}, documents.map((doc, i) => title(doc, i, documents, onFailure))),
    note && html('p.caution', { role: 'status' }, note),
    html('dl.tiles', {}, figures.map((figure) => tile(figure, documents))),
    documents.some((doc) => timed(doc).length) && [documents.map(categoryBar), legend(documents)]);
}
