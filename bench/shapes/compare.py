#!/usr/bin/env python3
"""Times basic operations in samsara and NumPy over a grid of shapes, checks values, and prints the speed-ups."""

import argparse
import math
import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

import numpy as np  # noqa: E402 - OpenBLAS reads the environment as it loads

HERE = Path(__file__).resolve().parent
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "stored": lambda X, w: 2 * X + 1,
    "chain": lambda X, w: (X * np.exp(-(X**2))).sum(),
    "colMeans": lambda X, w: X.mean(0),
    "rowSums": lambda X, w: X.sum(1),
    "product": lambda X, w: X @ w,
    "gradient": lambda X, w: np.tanh(X @ w) @ X,
    "gram": lambda X, w: X.T @ X,
}


def numpy_side(rows: int, cols: int, repeats: int) -> dict[str, tuple[float, float]]:
    X = (np.arange(1, rows * cols + 1) * 0.618 % 1).reshape((rows, cols), order="F")
    X[0, 0] = 0.5
    w = np.arange(1, cols + 1) / cols**2

    def measure(operation: Callable[[Any, Any], Any]) -> tuple[float, float]:
        seconds = min(timeit.repeat(lambda: operation(X, w), number=repeats, repeat=3)) / repeats
        return seconds, float(np.sum(operation(X, w)))

    return {name: measure(operation) for name, operation in OPERATIONS.items()}


def samsara_side(program: Path, rows: int, cols: int, repeats: int) -> dict[str, tuple[float, float]]:
    command = [str(part) for part in (program, HERE / "operations.sam", rows, cols, repeats)]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return {name: (float(seconds), float(value)) for name, seconds, value in map(str.split, lines)}


def compare(program: Path, rows: int, cols: int) -> str:
    repeats = max(1, min(500, 10**7 // (rows * cols + cols * cols)))
    ours, theirs = samsara_side(program, rows, cols, repeats), numpy_side(rows, cols, repeats)
    for name in OPERATIONS:
        if not math.isclose(ours[name][1], theirs[name][1], rel_tol=1e-9):
            sys.exit(f"{name} on {rows} x {cols}: {ours[name][1]} is not NumPy's {theirs[name][1]}")
    return "".join(f"{theirs[name][0] / ours[name][0]:10.2f}" for name in OPERATIONS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samsara", type=Path, default=HERE.parent.parent / "build/samsara")
    parser.add_argument("--cells", type=float, nargs="+", default=[1e3, 1e4, 2e4, 1e5, 1e6, 1e7, 1e8])
    parser.add_argument("--columns", type=int, nargs="+", default=[1, 4, 20, 100, 500, 2000])
    arguments = parser.parse_args()
    print(f"{'rows':>10}{'columns':>8}" + "".join(f"{name:>10}" for name in OPERATIONS))
    for cells in arguments.cells:
        for cols in arguments.columns:
            if rows := int(cells) // cols:
                print(f"{rows:10}{cols:8}{compare(arguments.samsara, rows, cols)}", flush=True)


if __name__ == "__main__":
    main()
