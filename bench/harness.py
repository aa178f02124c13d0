"""What the Python peers share: their arguments (numpy|jax NAME SIZE), R's random stream, and the timer."""

import sys
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # NumPy's or JAX's
Work: TypeAlias = Callable[[], Array]

peer, name, size = sys.argv[1], sys.argv[2], float(sys.argv[3])
if peer == "jax":
    import jax

    jax.config.update("jax_enable_x64", True)
xp: Any = jax.numpy if peer == "jax" else np


def jit(function: Callable[..., Array]) -> Callable[..., Array]:
    compiled: Callable[..., Array] = jax.jit(function) if peer == "jax" else function
    return compiled


def r_generator(seed: int) -> Any:
    """A Mersenne Twister in the state that R's set.seed(seed) gives it."""
    words = []
    for _ in range(675):
        seed = (69069 * seed + 1) % 2**32
        words.append(seed)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(words[51:], np.uint32), "pos": 624}}
    return twister


STREAM = r_generator(1)


def runif(*shape: int) -> Array:
    values = np.maximum(STREAM.random_raw(int(np.prod(shape))), 0.5) / 2**32
    return xp.asarray(np.ascontiguousarray(values.reshape(shape, order="F")))


def index(u: Array, n: int) -> Array:
    return np.ceil(np.asarray(u) * n).astype(np.int32) - 1


def run(workloads: Mapping[str, Any], numpy_only: Collection[str] = ()) -> None:
    """Print the value and the seconds of the chosen workload; exit 3 where this peer lacks it."""
    if name not in workloads or (peer == "jax" and name in numpy_only):
        sys.exit(3)
    work = workloads[name]()
    if peer == "jax":
        float(work())  # compilation is not timed
    start = time.perf_counter()
    value = float(work())
    print(f"{value:.12g} {time.perf_counter() - start:.6f}")
