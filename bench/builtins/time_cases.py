"""Usage: time_cases.py FOLDER CASES N SIDE CLOCK. As time_cases.sam, for NumPy and SciPy, and with no digest."""

import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy

n = int(float(sys.argv[3]))
clock = time.process_time if sys.argv[5] == "cpu" else time.perf_counter
rng = np.random.default_rng(1)
width = 2 if n < 100 else 10
height, order_of_square, order_of_sparse = n // width, int(n**0.5), max(5, n // 10)


def integers(limit: int, count: Any) -> Any:
    return rng.integers(limit, size=count, dtype=np.int32)


def by_columns(*shape: int) -> Any:
    return rng.random(shape[::-1]).T


def sparse_operand() -> Any:
    return scipy.sparse.csc_array((rng.random(n), tuple(integers(order_of_sparse, (2, n)))), (order_of_sparse,) * 2)


def assigned(array: Any, where: Any, value: Any) -> Any:
    copy = array.copy("K")
    copy[where] = value
    return copy


RECIPES: dict[str, Callable[[], Any]] = {
    **dict.fromkeys(("x", "y"), lambda: rng.random(n)),
    **dict.fromkeys(("b", "b2"), lambda: rng.random(n) > 0.5),
    **dict.fromkeys(("X", "Y"), lambda: by_columns(height, width)),
    **dict.fromkeys(("S", "S2"), sparse_operand),
    "twin": lambda: operand("x").copy(),
    "sorted": lambda: (np.arange(1, n + 1) / n) ** 2,
    "gaps": lambda: assigned(operand("x"), np.s_[::10], np.nan),
    "i": lambda: integers(n, n),
    "g": lambda: integers(min(100, height), n),
    "z": lambda: operand("x") + 1j * operand("y"),
    "breaks": lambda: np.arange(21) / 20,
    "v": lambda: rng.random(height),
    "w": lambda: rng.random(width),
    "rows": lambda: integers(height, height),
    "cube": lambda: by_columns(height // 5, 5, width),
    "A": lambda: by_columns(order_of_square, order_of_square),
    "a": lambda: rng.random(order_of_square),
    "P": lambda: operand("A") + operand("A").T + 2 * order_of_square * np.eye(order_of_square),
    "U": lambda: operand("L").T,
    "L": lambda: np.linalg.cholesky(operand("P")),
    "points": lambda: rng.random((order_of_square, 2)),
    "distances": lambda: scipy.spatial.distance.pdist(operand("points")),
    "u": lambda: rng.random(order_of_sparse),
    "picks": lambda: rng.permutation(order_of_sparse)[: order_of_sparse // 2],
    "banded": lambda: scipy.sparse.diags_array([1.0, 4.0, 1.0], offsets=[-1, 0, 1], shape=(n, n), format="csc"),
}
names: dict[str, Any] = {"np": np, "n": n, "rng": rng, "assigned": assigned}


def operand(name: str) -> Any:
    if name not in names:
        names[name] = RECIPES[name]() if name in RECIPES else getattr(scipy, name)
    return names[name]


def best_seconds(case: str) -> float:
    for name in compile(case, "case", "eval").co_names:
        if name in RECIPES or name in scipy.submodules:
            operand(name)
    timer, count = timeit.Timer(case, timer=clock, globals=names), 1
    if (first := timer.timeit(1)) > 0.3:
        return first
    while (seconds := timer.timeit(count)) < 0.001:
        count *= 4
    return min(seconds, *timer.repeat(min(3, int(0.05 / seconds)), count), first * count) / count


np.seterr(all="ignore")
for line in Path(sys.argv[2]).read_text().splitlines():
    print(f"{best_seconds(line):.4g} nan", flush=True)
