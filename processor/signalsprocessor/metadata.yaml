type: signals
github_project: gpuprof/gpuprof
display_name: signals processor
description: Names and classifies kernels, sums them by category, and folds the tail for export.

status:
  class: processor
  disable_codecov_badge: true
  stability:
    development: [metrics, profiles]
  unsupported_platforms: [darwin, windows]

attributes:
  gpuprof.category:
    description: What the kernel does.
    type: string
  hw.id:
    description: The GPU's UUID.
    type: string

metrics:
  gpuprof.category.calls:
    enabled: true
    stability: development
    description: Kernel calls, alone and inside graphs.
    unit: "{call}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.category]
  gpuprof.category.estimated_time:
    enabled: true
    stability: development
    description: The part of gpuprof.category.time that is a share of graph time. Absent while zero.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.category]
  gpuprof.category.overlap:
    enabled: true
    stability: development
    description: The part of gpuprof.category.time during which other work already held the device. Absent while zero.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.category]
  gpuprof.category.time:
    enabled: true
    stability: development
    description: Kernel time, alone and inside graphs. Absent while zero, as when a category's only calls are in graphs not yet sampled.
    unit: "ns"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, gpuprof.category]
