#!/usr/bin/env bash
# Measures how each libcupti that it is given grows in memory and CPU, with no gpuprof. The default is PyTorch's.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=testbed/gpu/toolkit.sh
. "$here/toolkit.sh"
own=$(torch_cupti)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

nvcc -std=c++17 -O2 -arch=native "$here/benchmark/cupti_growth.cu" -o "$scratch/growth" -I"$(dirname "$own")/../include" -ldl
for cupti in "${@:-$own}"; do
  "$scratch/growth" "$(realpath "$cupti")"
done
