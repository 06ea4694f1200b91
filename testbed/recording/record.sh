#!/usr/bin/env bash
# Prints a new recording. Needs an NVIDIA GPU, nvcc and PyTorch.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=testbed/gpu/toolkit.sh
. "$here/../gpu/toolkit.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
build_tracer "$here/recorder.cpp" "$scratch/recorder.so"
CUDA_INJECTION64_PATH=$scratch/recorder.so PYTHONPATH=$here/../gpu python3 "$here/record.py"
