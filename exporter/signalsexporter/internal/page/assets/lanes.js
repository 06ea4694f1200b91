// Picks, from /timeline and /series, what each lane of the chart shows. A lane's kind names its painter in chart.js.

import { inStackOrder } from './categories.js';
import { colourOfCause } from './causes.js';
import * as format from './format.js';
import { isPicked, listedGpus, nameOfFilters } from './gpus.js';

const { toMs } = format;
// Work is counted up to so long after it ends, and until then would pass for idle time.
const arrivesWithin = 1500;

// A slice is the GPUs' time between two moments, as shares of the time that was traced.
function timelineSlices({ buckets, bucket_ns: width, window }) {
  const tracedIn = (bucket) => bucket.busy_ns + (bucket.unselected_ns ?? 0) + bucket.idle_ns;
  return buckets.filter(tracedIn).map((bucket) => {
    const traced = tracedIn(bucket);
    const [from, to] = [Math.max(bucket.start_ns, window.start_ns), Math.min(bucket.start_ns + width, window.end_ns)];
    return {
      from: toMs(from), to: toMs(to), estimated: bucket.estimated, busy: bucket.busy_ns / traced,
      wait: bucket.processes ? Math.min(1, bucket.host_wait_ns / (bucket.processes * (to - from))) : null,
      shares: new Map(Object.entries(bucket.categories).map(([name, ns]) => [name, ns / traced])),
      kernels: bucket.kernels.filter((kernel) => kernel.short_name !== '(other)').map((kernel) => ({ ...kernel, share: kernel.nanoseconds / traced })),
    };
  });
}

function seriesSlices(work, steps) {
  return steps.map((step, i) => ({
    ...step, estimated: work.estimated[i], busy: work.busy_ratio?.[i], wait: work.host_wait_ratio?.[i], kernels: [],
    shares: new Map(Object.entries(work.categories).map(([name, shares]) => [name, shares[i] ?? 0])),
  })).filter((slice) => slice.busy != null);
}

// The timeline is finer, and goes by the GPU's own clock, but it keeps only minutes. The series gives what is older.
function slicesOf(work, timeline, steps) {
  const fine = timeline ? timelineSlices(timeline) : [];
  const begins = fine[0]?.from ?? Infinity;
  const older = seriesSlices(work, steps).filter((slice) => slice.from < begins);
  if (older.length) older.at(-1).to = Math.min(older.at(-1).to, begins);
  return [...older, ...fine];
}

// The series divides only the work of all GPUs by category. Of some GPUs it gives the busy time, which is a process's if it had them alone.
function workOf({ series, asked, run }, picked) {
  if (asked.phase) {
    const ofPhase = asked.only ? [] : series.work.phases?.[asked.phase] ?? [];
    return { busy_ratio: ofPhase, estimated: series.work.estimated, categories: { '(all kernels)': ofPhase } };
  }
  if (!asked.only) return series.work;
  const isOwn = asked.only.device || picked.every(({ uuid }) => run.summary.processes
    .every((process) => !process.devices.includes(uuid) || !process.gpu_nanoseconds || isPicked(asked.only, process)));
  const busy = series.work.estimated.map((_, i) => {
    const known = picked.map((device) => device.busy_ratio?.[i]).filter((value) => value != null);
    return isOwn && known.length ? known.reduce((a, b) => a + b) / known.length : null;
  });
  return { busy_ratio: busy, estimated: series.work.estimated, categories: { '(all kernels)': busy } };
}

// gpuLane has a strip for each GPU, if there are several.
function gpuLane(data, steps) {
  const byUuid = new Map(data.series.devices.map((device) => [device.uuid, device]));
  const [title, key] = data.series.work.busy_ratio ? ['Busy, by GPU', 'busy_ratio'] : ['Utilization by GPU, from the driver', 'utilization'];
  const { all, listed } = listedGpus(data);
  const settled = data.asked.view ? steps : steps.filter((step) => step.from < data.axis.to - arrivesWithin);
  const strips = listed.filter((gpu) => byUuid.get(gpu.uuid)?.[key])
    .map((gpu) => ({ ...gpu, column: byUuid.get(gpu.uuid)[key].slice(0, settled.length), estimated: key === 'busy_ratio' && byUuid.get(gpu.uuid).busy_estimated }));
  return all.length > 1 && strips.length > 0 && { kind: 'strips', title, steps: settled, strips, of: all.length };
}

// The series has phases and slow steps only for all GPUs together.
function stepLanes({ series: { work, slow_steps: slow = [] }, asked }, steps) {
  const whose = asked.only ? ', of all GPUs' : '';
  const phases = Object.keys(work.phases ?? {}).sort();
  const marks = slow.map((mark) => ({ ...mark, at: toMs(mark.start_ns + mark.nanoseconds / 2), colour: colourOfCause(mark.cause) }));
  return [
    phases.length > 0 && { kind: 'phases', title: `Phases${whose}`, phases, slices: seriesSlices({ ...work, categories: work.phases }, steps) },
    (phases.length > 0 || marks.length > 0) && { kind: 'slow', title: `Slow steps${whose}`, marks },
  ];
}

// A line has a column for each GPU, or just one.
const line = (label, tone, columns, style) => ({ label, tone, columns: columns.filter((column) => column?.some((value) => value != null)), style });

function engineLanes(engine) {
  const latency = (title, key) => ({
    title, write: format.seconds,
    lines: [line('mean', 'third', [engine[`${key}_mean_seconds`]]), line('p99 at most', 'second', [engine[`${key}_p99_seconds`]], 'estimated')],
  });
  return [
    { title: 'Output tokens/s', write: format.count, lines: [line('', 'first', [engine.output_tokens_per_second], 'filled')] },
    { title: 'Prompt tokens/s', write: format.count, lines: [line('', 'first', [engine.prompt_tokens_per_second], 'filled')] },
    { title: 'Requests', write: format.count, lines: [line('running', 'first', [engine.running]), line('waiting', 'second', [engine.waiting])] },
    latency('Time to first token', 'ttft'),
    engine.tpot_mean_seconds ? latency('Time per output token', 'tpot') : latency('Request latency', 'e2e'),
  ];
}

function deviceLanes(devices) {
  const each = (key) => devices.map((device) => device[key]);
  const link = (title, key) => ({
    title, write: format.byteRate,
    lines: [line('out', 'first', each(`${key}_tx_bytes_per_second`)), line('in', 'third', each(`${key}_rx_bytes_per_second`))],
  });
  return [
    { title: 'Power', write: format.watts, lines: [line('', 'second', each('power_watts')), line('limit', 'limit', each('power_limit_watts'))] },
    { title: 'SM clock', write: format.megahertz, lines: [line('', 'third', each('sm_clock_megahertz'))] },
    link('PCIe', 'pcie'), link('NVLink', 'nvlink'),
  ];
}

export function chartModel(data) {
  const { axis, series, timeline, asked, run } = data;
  const steps = series.edges_ns.slice(1).map((edge, i) => ({ from: toMs(series.edges_ns[i]), to: toMs(edge) }));
  const uuids = asked.only && (asked.only.device ? [asked.only.device] : run.summary.processes.filter((each) => isPicked(asked.only, each)).flatMap((each) => each.devices));
  const devices = series.devices.filter((device) => !uuids || uuids.includes(device.uuid));
  const slices = slicesOf(workOf(data, devices), timeline, steps);
  const wait = { title: 'Host waiting for the GPU', write: format.percent, top: 1, steps: slices, lines: [line('', 'limit', [slices.map((slice) => slice.wait)], 'filled')] };
  const driver = { title: 'GPU utilization, by the driver', write: format.percent, top: 1, lines: [line('', 'first', devices.map((device) => device.utilization))] };
  const lineLanes = [slices.length ? wait : driver, ...(series.engine ? engineLanes(series.engine) : []), ...deviceLanes(devices)]
    .map((lane) => ({ kind: 'lines', steps, ...lane, lines: lane.lines.filter((each) => each.columns.length) }))
    .filter((lane) => lane.lines.length);
  const stack = {
    kind: 'stack', title: nameOfFilters(data) ? `GPU time of ${nameOfFilters(data)}` : 'GPU time', slices,
    categories: inStackOrder(slices.flatMap((slice) => [...slice.shares.keys()])),
  };
  return {
    axis, slices, rest: asked.phase ? 'idle, or other phases' : 'idle', lanes: [stack, ...stepLanes(data, steps), gpuLane(data, steps), ...lineLanes].filter(Boolean),
    marks: series.errors.map((mark) => ({ ...mark, at: Math.min(toMs(mark.log_ns), steps[mark.step].to) })),
    omittedDevices: series.omitted_devices,
  };
}
