type: gpuprof
github_project: gpuprof/gpuprof
display_name: gpuprof receiver
description: Reads GPU activity from profiled processes, and telemetry from the GPUs.

status:
  class: receiver
  disable_codecov_badge: true
  stability:
    development: [metrics, logs, profiles]
  unsupported_platforms: [darwin, windows]

attributes:
  gpuprof.graph.id:
    description: A hash of the graph's node types and kernel names, the same in every run and rank.
    type: string
  gpuprof.graph.kernels:
    description: The symbols of the graph's first kernels.
    type: slice
  gpuprof.graph.nodes:
    description: How many nodes the graph has.
    type: int
  gpuprof.kernel.name:
    description: The kernel's symbol.
    type: string
  gpuprof.kind:
    description: The kind of copy, memory, wait or clock.
    type: string
  gpuprof.source.name:
    description: The source.
    type: string
  gpuprof.source.reason:
    description: Why it is not ok.
    type: string
  gpuprof.source.state:
    description: One of ok, degraded, unavailable and off.
    type: string
  hw.id:
    description: The GPU's UUID.
    type: string
  hw.name:
    description: The GPU's model.
    type: string
  hw.type:
    description: Always gpu.
    type: string

metrics:
  gpuprof.blocking_copy.duration:
    enabled: true
    stability: development
    description: Host time in copy calls that blocked, summed over threads.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
  gpuprof.copy.duration:
    enabled: true
    stability: development
    description: GPU time of copies outside graphs.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kind]
  gpuprof.copy.size:
    enabled: true
    stability: development
    description: Bytes copied outside graphs.
    unit: "By"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kind]
  gpuprof.device.busy_time:
    enabled: true
    stability: development
    description: The union of the process's kernel and graph intervals.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id]
  gpuprof.device.idle_gap:
    enabled: true
    stability: development
    description: Pauses between busy stretches.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [hw.id]
  gpuprof.device.kernel_time:
    enabled: true
    stability: development
    description: The sum of the process's kernel and graph intervals.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id]
  gpuprof.device.observed_time:
    enabled: true
    stability: development
    description: Time since the process's first kernel on the device.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.name]
  gpuprof.gpu.clock.frequency:
    enabled: true
    stability: development
    description: The present clock.
    unit: "MHz"
    gauge: {value_type: int}
    attributes: [hw.id, gpuprof.kind]
  gpuprof.gpu.clock.max_frequency:
    enabled: true
    stability: development
    description: The highest clock.
    unit: "MHz"
    gauge: {value_type: int}
    attributes: [hw.id, gpuprof.kind]
  gpuprof.gpu.memory.controller_utilization:
    enabled: true
    stability: development
    description: The share of time in which device memory was read or written.
    unit: "1"
    gauge: {value_type: double}
    attributes: [hw.id]
  gpuprof.gpu.memory.free:
    enabled: true
    stability: development
    description: Device memory that can be allocated.
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id]
  gpuprof.gpu.memory.reserved:
    enabled: true
    stability: development
    description: Device memory held by the driver and firmware.
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id]
  gpuprof.gpu.power.limit:
    enabled: true
    stability: development
    description: The power limit in force.
    unit: "W"
    gauge: {value_type: double}
    attributes: [hw.id]
  gpuprof.gpu.throttle.reasons:
    enabled: true
    stability: development
    description: The vendor's bit mask of reasons for lowered clocks.
    unit: "1"
    gauge: {value_type: int}
    attributes: [hw.id]
  gpuprof.graph.duration:
    enabled: true
    stability: development
    description: Replays of a graph and their time.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.graph.id, gpuprof.graph.nodes, gpuprof.graph.kernels]
  gpuprof.graph.kernel.duration:
    enabled: true
    stability: development
    description: Calls of a kernel inside graphs, and its estimated share of their time. It has no sum until it has been sampled.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.graph.kernel.estimated_calls:
    enabled: true
    stability: development
    description: Calls inside graphs that come from samples rather than from a fixed structure. Absent while zero.
    unit: "{call}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.graph.kernel.overlap:
    enabled: true
    stability: development
    description: As gpuprof.kernel.overlap, inside graphs.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.graph.kernel.sampled_calls:
    enabled: true
    stability: development
    description: Calls inside graphs that were timed one by one. Absent while zero.
    unit: "{call}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.graph.sampled_replays:
    enabled: true
    stability: development
    description: Replays that were traced node by node. Absent while zero.
    unit: "{replay}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.graph.id]
  gpuprof.graph.trace_mode:
    enabled: true
    stability: development
    description: 0 for graph, 1 for node, 2 for auto.
    unit: "1"
    gauge: {value_type: int}
  gpuprof.graph.untimed_replays:
    enabled: true
    stability: development
    description: Replays that were given a neighbour's time. Absent while zero.
    unit: "{replay}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.graph.id]
  gpuprof.host.observed_time:
    enabled: true
    stability: development
    description: Time since the process's first kernel, or since it started CUDA if it has run none.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.host.wait_time:
    enabled: true
    stability: development
    description: Time during which at least one thread was blocked on the GPU.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.kernel.duration:
    enabled: true
    stability: development
    description: Calls and time of a kernel launched alone, or traced as a graph node in node mode.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.kernel.overlap:
    enabled: true
    stability: development
    description: The part of a kernel's time during which other work already held the device. Absent while zero.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.memset.duration:
    enabled: true
    stability: development
    description: GPU time of memsets outside graphs.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kind]
  gpuprof.memset.size:
    enabled: true
    stability: development
    description: Bytes set outside graphs.
    unit: "By"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kind]
  gpuprof.process.running:
    enabled: true
    stability: development
    description: 1 while the process runs, and 0 in its last reading.
    unit: "1"
    gauge: {value_type: int}
  gpuprof.records.dropped:
    enabled: true
    stability: development
    description: Activity records lost. Absent if that cannot be told.
    unit: "{record}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.records.invalid:
    enabled: true
    stability: development
    description: Activity records with impossible times.
    unit: "{record}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.records.late:
    enabled: true
    stability: development
    description: Activity records that came too late to count as busy time.
    unit: "{record}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.records.seen:
    enabled: true
    stability: development
    description: Activity records received.
    unit: "{record}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.source.state:
    enabled: true
    stability: development
    description: Always 1; the attributes tell how a source is doing.
    unit: "1"
    gauge: {value_type: int}
    attributes: [gpuprof.source.name, gpuprof.source.state, gpuprof.source.reason]
  gpuprof.source.updated:
    enabled: true
    stability: development
    description: When a source was last read, in time since the Unix epoch.
    unit: "ns"
    gauge: {value_type: int}
    attributes: [gpuprof.source.name]
  gpuprof.sync.duration:
    enabled: true
    stability: development
    description: Host time in synchronisation calls, summed over threads.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [gpuprof.kind]
  hw.gpu.memory.limit:
    enabled: true
    stability: development
    description: Device memory in all.
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id]
  hw.gpu.memory.usage:
    enabled: true
    stability: development
    description: Device memory in use.
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id]
  hw.gpu.memory.utilization:
    enabled: true
    stability: development
    description: The share of device memory in use.
    unit: "1"
    gauge: {value_type: double}
    attributes: [hw.id]
  hw.gpu.utilization:
    enabled: true
    stability: development
    description: The share of time in which a kernel was running.
    unit: "1"
    gauge: {value_type: double}
    attributes: [hw.id]
  hw.power:
    enabled: true
    stability: development
    description: Power drawn.
    unit: "W"
    gauge: {value_type: double}
    attributes: [hw.id, hw.type]
  hw.temperature:
    enabled: true
    stability: development
    description: The GPU's temperature.
    unit: "Cel"
    gauge: {value_type: double}
    attributes: [hw.id]
