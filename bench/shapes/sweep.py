#!/usr/bin/env python3
"""Prints how many times as fast as NumPy samsara is, for a few operations on matrices of many shapes."""

import argparse
import subprocess
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
Array: TypeAlias = NDArray[np.float64]

OPERATIONS: dict[str, Callable[[Array, Array], object]] = {
    "add": lambda X, _: X + 1,
    "chain": lambda X, _: (np.exp(-(X**2)) * X).sum(),
    "colSums": lambda X, _: X.sum(0),
    "rowSums": lambda X, _: X.sum(1),
    "centre": lambda X, w: ((X - w) ** 2).sum(0),
    "gradient": lambda X, w: np.tanh(X @ w) @ X,
    "gram": lambda X, _: X.T @ X,
    "transpose": lambda X, _: X.T.copy(order="F"),
}


def numpy_seconds(name: str, X: Array) -> float:
    w = np.random.default_rng(1).random(X.shape[1])
    repeats: int = max(1, round(1e7 / (1e4 + X.size * (max(1, X.shape[1] / 10) if name == "gram" else 1))))
    return float(min(timeit.repeat(lambda: OPERATIONS[name](X, w), number=repeats, repeat=5))) / repeats


def print_shape(samsara: Path, cells: str, columns: str) -> None:
    time.sleep(0.15)  # NumPy's threads spin for a while after their last product
    output = subprocess.check_output([samsara, HERE / "sweep.sam", cells, columns], text=True)
    lines = [line.split() for line in output.splitlines()]
    if not lines:
        return
    X = np.random.default_rng(1).random((int(columns), int(lines[0][1]))).T
    ratios = {name: f"{numpy_seconds(name, X) / float(seconds):.2f}" for name, _, _, seconds in lines}
    print(f"{len(X):>10}{columns:>8}" + "".join(f"{ratios.get(name, '-'):>10}" for name in OPERATIONS), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samsara", type=Path, default=HERE.parent.parent / "build/samsara")
    parser.add_argument("--cells", default="1e3,1e4,2e4,1e5,1e6,1e7,1e8")
    parser.add_argument("--columns", default="1,5,50,300,2000")
    options = parser.parse_args()
    print(f"{'rows':>10}{'columns':>8}" + "".join(f"{name:>10}" for name in OPERATIONS))
    for cells in options.cells.split(","):
        for columns in options.columns.split(","):
            print_shape(options.samsara, cells, columns)


if __name__ == "__main__":
    main()
