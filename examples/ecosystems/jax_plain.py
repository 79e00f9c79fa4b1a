"""JAX with its own allocator, and so no managed memory. Run it with XLA_PYTHON_CLIENT_PREALLOCATE=false."""

import os
import sys

import jax

if os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE") != "false":
    sys.exit("Set XLA_PYTHON_CLIENT_PREALLOCATE=false, or JAX takes three quarters of the GPU's memory.")

x = jax.numpy.arange(1 << 20)
total = jax.jit(lambda values: (values % 7).sum())(x)
print("result", int(total), jax.default_backend())
