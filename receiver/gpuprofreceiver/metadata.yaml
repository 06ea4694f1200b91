type: gpuprof
github_project: gpuprof/gpuprof
display_name: gpuprof receiver
description: Reads GPU activity from profiled processes, and telemetry from the GPUs, the processes and the host.

status:
  class: receiver
  disable_codecov_badge: true
  stability:
    development: [metrics, logs, profiles]
  unsupported_platforms: [darwin, windows]

telemetry:
  metrics:
    receiver_gpuprof_dropped_records:
      enabled: true
      stability: development
      description: Records of GPU activity that traced processes dropped before the receiver could read them. It sums gpuprof.records.dropped.
      unit: "{record}"
      sum: {value_type: int, monotonic: true}

attributes:
  cpu.mode:
    description: What the CPU was doing, such as user or system.
    type: string
  error.type:
    description: The kind of hardware error.
    type: string
  gpuprof.error.class:
    description: The class of error.
    type: string
  gpuprof.graph.id:
    description: A hash of the graph's node types, kernel names and grids, the same in every run and rank.
    type: string
  gpuprof.graph.kernels:
    description: The symbols of the graph's first kernels.
    type: slice
  gpuprof.graph.nodes:
    description: How many nodes the graph has.
    type: int
  gpuprof.holder.pid:
    description: The pid of a process outside the run.
    type: string
  gpuprof.kernel.name:
    description: The kernel's symbol.
    type: string
  gpuprof.kind:
    description: The kind of copy, memory, wait, clock, traffic, error or event.
    type: string
  gpuprof.nvlink.link:
    description: The link's number on its GPU.
    type: string
  gpuprof.phase:
    description: The phase of an engine's step, which is prefill, decode, mixed or other. It is (none) in a program that is no inference engine.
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
  gpuprof.step.cause:
    description: Why a step was slow, which is a cause of idle time, or prefill, peer or kernel.
    type: string
  gpuprof.throttle.reason:
    description: Why clocks were lowered.
    type: string
  gpuprof.xid.code:
    description: The XID's number.
    type: string
  hw.id:
    description: The GPU's UUID, or a network port as DEVICE/PORT.
    type: string
  hw.name:
    description: The GPU's model.
    type: string
  hw.sensor_location:
    description: Either gpu or memory.
    type: string
  hw.state:
    description: Either ok or failed.
    type: string
  hw.type:
    description: Always gpu.
    type: string
  network.io.direction:
    description: Either transmit or receive.
    type: string
  process.context_switch.type:
    description: Either voluntary or involuntary.
    type: string
  system.memory.state:
    description: Always used.
    type: string
  system.paging.fault.type:
    description: Either minor or major.
    type: string
  thread.name:
    description: The name of a group of threads, NAME/main, NAME/TID for one that has no name of its own, or other.
    type: string

metrics:
  gpuprof.blocking_copy.duration:
    enabled: true
    stability: development
    description: Host time in copy calls that blocked, summed over threads.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
  gpuprof.cgroup.cpu.periods:
    enabled: true
    stability: development
    description: Scheduler periods in which the workload's cgroup ran under a quota, since the first reading.
    unit: "{period}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.cgroup.cpu.quota:
    enabled: true
    stability: development
    description: The tightest CPU limit on the workload's cgroup. Absent if there is none.
    unit: "{cpu}"
    gauge: {value_type: double}
  gpuprof.cgroup.cpu.throttled_periods:
    enabled: true
    stability: development
    description: Periods in which the workload's cgroup used up its quota, since the first reading.
    unit: "{period}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.cgroup.cpu.throttled_time:
    enabled: true
    stability: development
    description: Time for which the workload's cgroup was held back, summed over CPUs, since the first reading.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.copy.duration:
    enabled: true
    stability: development
    description: GPU time of copies outside graphs. In light mode it is an estimate, and has no sum until one has been timed.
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
  gpuprof.device.estimated_time:
    enabled: true
    stability: development
    description: In light mode, the part of kernel_time that comes from events. While it rises, busy_time and idle_gap are estimates too. Absent while zero.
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
    description: Time for which the process has been traced on the device, from its first kernel there.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.name]
  gpuprof.device.unobserved_time:
    enabled: true
    stability: development
    description: Time in which the process's work on the device was not recorded. It is neither busy nor idle time.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id]
  gpuprof.engine.down_events:
    enabled: true
    stability: development
    description: Times that the engine stopped answering.
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.engine.downtime:
    enabled: true
    stability: development
    description: Time during which an engine that had been up did not answer.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.engine.startup_time:
    enabled: true
    stability: development
    description: Time spent waiting for the engine's first answer.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.engine.time_to_ready:
    enabled: true
    stability: development
    description: From the start of the run to the engine's first answer.
    unit: "ns"
    gauge: {value_type: int}
  gpuprof.engine.up:
    enabled: true
    stability: development
    description: 1 while the engine answers.
    unit: "1"
    gauge: {value_type: int}
  gpuprof.engine.uptime:
    enabled: true
    stability: development
    description: Time during which the engine answered.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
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
  gpuprof.gpu.dram.activity:
    enabled: true
    stability: development
    description: The share of the device memory's bandwidth in use.
    unit: "1"
    gauge: {value_type: double}
    attributes: [hw.id]
  gpuprof.gpu.ecc.lifetime_errors:
    enabled: true
    stability: development
    description: Corrected or uncorrected memory errors in the GPU's life. On AMD's, since the driver was loaded.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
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
  gpuprof.gpu.memory.outside:
    enabled: true
    stability: development
    description: Device memory that a process outside the run holds.
    unit: By
    gauge: {value_type: int}
    attributes: [hw.id, gpuprof.holder.pid]
  gpuprof.gpu.memory.reserved:
    enabled: true
    stability: development
    description: Device memory held by the driver and firmware.
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id]
  gpuprof.gpu.nvlink.active_links:
    enabled: true
    stability: development
    description: NVLinks that are up.
    unit: "{link}"
    gauge: {value_type: int}
    attributes: [hw.id]
  gpuprof.gpu.nvlink.io:
    enabled: true
    stability: development
    description: Traffic on all NVLinks, as data or raw with the protocol.
    unit: "By"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kind, network.io.direction]
  gpuprof.gpu.nvlink.link.io:
    enabled: true
    stability: development
    description: Data on one NVLink.
    unit: "By"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.nvlink.link, network.io.direction]
  gpuprof.gpu.nvlink.links:
    enabled: true
    stability: development
    description: NVLinks that the GPU has.
    unit: "{link}"
    gauge: {value_type: int}
    attributes: [hw.id]
  gpuprof.gpu.nvlink.speed:
    enabled: true
    stability: development
    description: The speed of one NVLink in one direction.
    unit: "By/s"
    gauge: {value_type: double}
    attributes: [hw.id]
  gpuprof.gpu.pcie.generation:
    enabled: true
    stability: development
    description: The PCIe link's present generation.
    unit: "1"
    gauge: {value_type: int}
    attributes: [hw.id]
  gpuprof.gpu.pcie.throughput:
    enabled: true
    stability: development
    description: PCIe traffic.
    unit: "By/s"
    gauge: {value_type: double}
    attributes: [hw.id, network.io.direction]
  gpuprof.gpu.pcie.width:
    enabled: true
    stability: development
    description: The PCIe link's present width.
    unit: "{lane}"
    gauge: {value_type: int}
    attributes: [hw.id]
  gpuprof.gpu.performance_state:
    enabled: true
    stability: development
    description: From 0, the fastest, to 15.
    unit: "1"
    gauge: {value_type: int}
    attributes: [hw.id]
  gpuprof.gpu.power.limit:
    enabled: true
    stability: development
    description: The power limit in force.
    unit: "W"
    gauge: {value_type: double}
    attributes: [hw.id]
  gpuprof.gpu.recovery_action:
    enabled: true
    stability: development
    description: The action that the driver asks for to recover the GPU, by NVML's number. 0 is none.
    unit: "1"
    gauge: {value_type: int}
    attributes: [hw.id]
  gpuprof.gpu.remapped_rows:
    enabled: true
    stability: development
    description: Memory rows replaced after correctable or uncorrectable errors.
    unit: "{row}"
    gauge: {value_type: int}
    attributes: [hw.id, gpuprof.kind]
  gpuprof.gpu.row_remap.failed:
    enabled: true
    stability: development
    description: 1 if a memory row could not be replaced.
    unit: "1"
    gauge: {value_type: int}
    attributes: [hw.id]
  gpuprof.gpu.row_remap.pending:
    enabled: true
    stability: development
    description: 1 if a memory row will be replaced at the next reset.
    unit: "1"
    gauge: {value_type: int}
    attributes: [hw.id]
  gpuprof.gpu.sm.activity:
    enabled: true
    stability: development
    description: The share of time in which a multiprocessor had work, averaged over all of them.
    unit: "1"
    gauge: {value_type: double}
    attributes: [hw.id]
  gpuprof.gpu.sm.occupancy:
    enabled: true
    stability: development
    description: Resident warps as a share of the most that fit.
    unit: "1"
    gauge: {value_type: double}
    attributes: [hw.id]
  gpuprof.gpu.tensor.activity:
    enabled: true
    stability: development
    description: The share of time in which the tensor cores worked.
    unit: "1"
    gauge: {value_type: double}
    attributes: [hw.id]
  gpuprof.gpu.throttle.active:
    enabled: true
    stability: development
    description: 1 while the reason holds clocks down.
    unit: "1"
    gauge: {value_type: int}
    attributes: [hw.id, gpuprof.throttle.reason]
  gpuprof.gpu.throttle.observed_time:
    enabled: true
    stability: development
    description: The time that gpuprof.gpu.throttle.time is a part of.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id]
  gpuprof.gpu.throttle.reasons:
    enabled: true
    stability: development
    description: The vendor's bit mask of reasons for lowered clocks.
    unit: "1"
    gauge: {value_type: int}
    attributes: [hw.id]
  gpuprof.gpu.throttle.time:
    enabled: true
    stability: development
    description: Time for which the reason held clocks down, estimated from one sample a reading.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.throttle.reason]
  gpuprof.gpu.xid.events:
    enabled: true
    stability: development
    description: XIDs with one code.
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.xid.code]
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
    description: Calls of a kernel inside graphs, and its estimated time there. It has no sum until it has been sampled.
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
  gpuprof.graph.obstacle:
    enabled: true
    stability: development
    description: Why the graph's kernels cannot be timed at present, as a value of gpuprof_obstacle in segment.h. Absent while they can.
    unit: "1"
    gauge: {value_type: int}
    attributes: [hw.id, gpuprof.graph.id]
  gpuprof.graph.sampled_replays:
    enabled: true
    stability: development
    description: Replays that were traced node by node. Absent while zero.
    unit: "{replay}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.graph.id]
  gpuprof.graph.time_bias:
    enabled: true
    stability: development
    description: As gpuprof.kernel.time_bias, for the time of a graph's replays.
    unit: "ns"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.graph.id]
  gpuprof.graph.time_variance:
    enabled: true
    stability: development
    description: As gpuprof.kernel.time_variance, for the time of a graph's replays.
    unit: "ns2"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.graph.id]
  gpuprof.graph.trace_mode:
    enabled: true
    stability: development
    description: 0 for graph, 1 for node, which is full mode, and 2 for auto.
    unit: "1"
    gauge: {value_type: int}
  gpuprof.graph.untimed_replays:
    enabled: true
    stability: development
    description: Replays that were given a time from other replays. In light mode most replays of a small graph are. Absent while zero.
    unit: "{replay}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.graph.id]
  gpuprof.host.cpu.utilization:
    enabled: true
    stability: development
    description: The share of the host's CPU time that was not idle.
    unit: "1"
    gauge: {value_type: double}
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
    description: Calls and time of a kernel launched alone, or measured inside a graph by CUPTI. In light mode it has no sum until a call has been timed.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.kernel.estimated_time:
    enabled: true
    stability: development
    description: In light mode, the part of a kernel's time that is an estimate. Absent while zero.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.kernel.extrapolated_time:
    enabled: true
    stability: development
    description: The part of a kernel's time, alone and inside graphs, that rests on old samples or on those of other work. Absent while zero.
    unit: "ns"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.kernel.overlap:
    enabled: true
    stability: development
    description: A kernel's time less its busy time. Kernels that run side by side split each instant evenly. It can rise a little later than the time. Absent while zero.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.kernel.sampled_calls:
    enabled: true
    stability: development
    description: In light mode, the calls that were timed one by one. Absent while zero.
    unit: "{call}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.kernel.since_last:
    enabled: true
    stability: development
    description: Time since the process's last kernel on a device ended, with that kernel's name or that of a graph replay. Absent below 5 s, and in light mode.
    unit: "ns"
    gauge: {value_type: int}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.kernel.time_bias:
    enabled: true
    stability: development
    description: A bound on the errors of a kernel's estimated time that do not average out. Absent while zero.
    unit: "ns"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.kernel.time_variance:
    enabled: true
    stability: development
    description: The variance of a kernel's estimated time, alone and inside graphs. The 95% margin of any sum or rise of times is 1.96 * sqrt(time_variance) + time_bias. Absent while zero.
    unit: "ns2"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kernel.name]
  gpuprof.kernel.trace_mode:
    enabled: true
    stability: development
    description: Under ROCm, 1 if kernels are traced and 0 if only copies and waits are.
    unit: "1"
    gauge: {value_type: int}
  gpuprof.memset.duration:
    enabled: true
    stability: development
    description: GPU time of memsets outside graphs. In light mode it is an estimate, and has no sum until one has been timed.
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
  gpuprof.nic.events:
    enabled: true
    stability: development
    description: The rise of one of an RDMA port's error or congestion counters. Absent while zero.
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kind]
  gpuprof.phase.calls:
    enabled: true
    stability: development
    description: The calls of the kernels that were launched in an engine's steps of one phase.
    unit: "{call}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.phase]
  gpuprof.phase.time:
    enabled: true
    stability: development
    description: The time of the kernels that were launched in an engine's steps of one phase. In light mode it is an estimate.
    unit: ns
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.phase]
  gpuprof.phase.time_bias:
    enabled: true
    stability: development
    description: As gpuprof.kernel.time_bias, for the time of a phase. It includes time that may belong to another phase.
    unit: "ns"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.phase]
  gpuprof.phase.time_variance:
    enabled: true
    stability: development
    description: As gpuprof.kernel.time_variance, for the time of a phase.
    unit: "ns2"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.phase]
  gpuprof.probe.dropped:
    enabled: true
    stability: development
    description: Registrations of probes that failed. Absent while there are none.
    unit: "{instrument}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.process.cpu.allowed:
    enabled: true
    stability: development
    description: CPUs in the main thread's affinity mask.
    unit: "{cpu}"
    gauge: {value_type: int}
  gpuprof.process.cpu.host_share:
    enabled: true
    stability: development
    description: CPU use as a share of all the host's CPUs.
    unit: "1"
    gauge: {value_type: double}
  gpuprof.process.gpu.memory.usage:
    enabled: true
    stability: development
    description: Device memory that the process holds.
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id]
  gpuprof.process.run_queue.time:
    enabled: true
    stability: development
    description: Time spent waiting for a CPU, summed over threads.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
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
  gpuprof.stacks.read:
    enabled: true
    stability: development
    description: Python stacks that were read. Absent for a process that has none.
    unit: "{stack}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.stacks.torn:
    enabled: true
    stability: development
    description: Python stacks that changed while they were read, and were dropped.
    unit: "{stack}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  gpuprof.step.duration:
    enabled: true
    stability: development
    description: The length of each iteration of the program's loop, without waits for requests.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.phase]
  gpuprof.step.sequences:
    enabled: true
    stability: development
    description: The sum of the steps' batch sizes, where they are known.
    unit: "{sequence}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.phase]
  gpuprof.step.slow:
    enabled: true
    stability: development
    description: Steps that took far longer than others of their phase and size.
    unit: "{step}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.phase, gpuprof.step.cause]
  gpuprof.sync.duration:
    enabled: true
    stability: development
    description: Host time in synchronisation calls, summed over threads.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [gpuprof.kind]
  gpuprof.thread.cpu.duration:
    enabled: true
    stability: development
    description: Turns on a CPU and their time.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [thread.name]
  gpuprof.thread.wait.duration:
    enabled: true
    stability: development
    description: Turns on a CPU and the time spent waiting for them.
    unit: "ns"
    histogram: {value_type: double, aggregation_temporality: cumulative}
    attributes: [thread.name]
  gpuprof.tracer.leaked:
    enabled: true
    stability: development
    description: Memory of the process that CUPTI has leaked, reckoned from its launches. Absent while none is known of.
    unit: By
    gauge: {value_type: int}
  gpuprof.transfer.time_bias:
    enabled: true
    stability: development
    description: As gpuprof.kernel.time_bias, for the time of one kind of copy, or of all memsets as the kind memset.
    unit: "ns"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kind]
  gpuprof.transfer.time_variance:
    enabled: true
    stability: development
    description: As gpuprof.kernel.time_variance, for the time of one kind of copy, or of all memsets as the kind memset.
    unit: "ns2"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.kind]
  gpuprof.workload.errors:
    enabled: true
    stability: development
    description: Errors on the workload's console.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [gpuprof.error.class]
  hw.energy:
    enabled: true
    stability: development
    description: Energy used since the driver was loaded.
    unit: "J"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.type]
  hw.errors:
    enabled: true
    stability: development
    description: Memory, PCIe and NVLink errors since the driver was loaded, and XIDs since the first reading.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.type, error.type]
  hw.fan.speed_ratio:
    enabled: true
    stability: development
    description: The fan's intended speed as a share of its highest.
    unit: "1"
    gauge: {value_type: double}
    attributes: [hw.id]
  hw.gpu.io:
    enabled: true
    stability: development
    description: PCIe traffic since the first reading.
    unit: "By"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, network.io.direction]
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
  hw.network.bandwidth.limit:
    enabled: true
    stability: development
    description: An RDMA port's link rate.
    unit: "By/s"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id]
  hw.network.io:
    enabled: true
    stability: development
    description: An RDMA port's traffic since the first reading.
    unit: "By"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, network.io.direction]
  hw.network.packets:
    enabled: true
    stability: development
    description: An RDMA port's packets since the first reading.
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, network.io.direction]
  hw.network.up:
    enabled: true
    stability: development
    description: 1 while an RDMA port is active.
    unit: "1"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id]
  hw.power:
    enabled: true
    stability: development
    description: Power drawn.
    unit: "W"
    gauge: {value_type: double}
    attributes: [hw.id, hw.type]
  hw.status:
    enabled: true
    stability: development
    description: 1 for the state that the GPU is in. A lost GPU is failed.
    unit: "1"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.type, hw.state]
  hw.temperature:
    enabled: true
    stability: development
    description: The temperature of the GPU or its memory.
    unit: "Cel"
    gauge: {value_type: double}
    attributes: [hw.id, hw.sensor_location]
  process.context_switches:
    enabled: true
    stability: development
    description: Context switches, summed over threads.
    unit: "{context_switch}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [process.context_switch.type]
  process.cpu.time:
    enabled: true
    stability: development
    description: CPU time.
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [cpu.mode]
  process.memory.usage:
    enabled: true
    stability: development
    description: Resident memory.
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  process.memory.virtual:
    enabled: true
    stability: development
    description: Virtual memory.
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  process.paging.faults:
    enabled: true
    stability: development
    description: Page faults.
    unit: "{fault}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [system.paging.fault.type]
  process.thread.count:
    enabled: true
    stability: development
    description: Live threads.
    unit: "{thread}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  system.cpu.logical.count:
    enabled: true
    stability: development
    description: The host's CPUs.
    unit: "{cpu}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  system.cpu.time:
    enabled: true
    stability: development
    description: The host's CPU time since the first reading.
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [cpu.mode]
  system.memory.limit:
    enabled: true
    stability: development
    description: The host's memory.
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  system.memory.usage:
    enabled: true
    stability: development
    description: The host's memory that is not available to new programs.
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [system.memory.state]
