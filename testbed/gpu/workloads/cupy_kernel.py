"""Launches one kernel that CuPy compiles at run time. usage: cupy_kernel.py CALLS"""

import sys

import cupy

BLOCKS, THREADS = 64, 256
SOURCE = 'extern "C" __global__ void add_one(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }'

calls = int(sys.argv[1])
add_one = cupy.RawKernel(SOURCE, "add_one")
counts = cupy.zeros(BLOCKS * THREADS, dtype=cupy.float32)
for _ in range(calls):
    add_one((BLOCKS,), (THREADS,), (counts,))
assert (counts.get() == calls).all(), "wrong result"
