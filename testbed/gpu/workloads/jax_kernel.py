"""Calls a function that XLA compiles to one kernel. usage: jax_kernel.py CALLS"""

import sys

import jax
import numpy

assert jax.default_backend() == "gpu", "JAX has fallen back to the CPU"
calls = int(sys.argv[1])
add_one = jax.jit(lambda values: values + 1)
counts = jax.device_put(numpy.zeros(65536, numpy.float32))
for _ in range(calls):
    counts = add_one(counts)
assert (numpy.asarray(counts) == calls).all(), "wrong result"
