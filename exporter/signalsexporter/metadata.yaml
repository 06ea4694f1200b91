type: signals
github_project: gpuprof/gpuprof
display_name: signals exporter
description: Keeps the latest values and a bounded history, and serves them as /signals.

status:
  class: exporter
  disable_codecov_badge: true
  stability:
    development: [metrics, logs, profiles, traces]
  unsupported_platforms: [darwin, windows]

tests:
  config:
    http:
      endpoint: 127.0.0.1:0
