# A Collector with nothing of ours in it.
dist:
  module: example.com/stock/collector
  name: stock
  output_path: build/ocb/stock

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
exporters:
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0
providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
