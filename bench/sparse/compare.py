#!/usr/bin/env python3
"""Times sparse operations in samsara and in SciPy or scikit-learn, on uniform and power-law data, and checks values.

Usage: PYTHON bench/sparse/compare.py [SAMSARA]
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB

HERE = Path(__file__).resolve().parent
ORDER = 500_000
ALGORITHMS = ("tfidf", "naive-bayes")


def make_data(skewed: bool) -> dict[str, Any]:
    generator = np.random.default_rng(1)

    def triplets(order: int) -> Any:
        u, v, values = generator.random((3, 10 * order))
        i, j = (
            (order - np.floor(u**2 * order), np.floor(v**3 * order) + 1)
            if skewed
            else np.floor(np.array([u, v]) * order) + 1
        )
        return np.column_stack([i, j, values])

    return {
        "first": triplets(ORDER),
        "second": triplets(ORDER),
        "small": triplets(ORDER // 5),
        "dense": generator.random((ORDER, 16)),
        "rows": generator.integers(1, ORDER + 1, (ORDER // 4, 1)).astype(float),
    }


def peer_operations(data: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    def entries(name: str) -> Any:
        i, j, values = data[name].T.copy()
        return values, (i.astype(np.int32) - 1, j.astype(np.int32) - 1)

    first, shape = entries("first"), (ORDER, ORDER)
    a, b = sp.csr_array(first, shape), sp.csr_array(entries("second"), shape)
    c, documents = sp.csr_array(entries("small"), (ORDER // 5, ORDER // 5)), a.T.tocsr()
    dense, x, rows = data["dense"], data["dense"][:, 0].copy(), data["rows"].ravel().astype(np.int32) - 1
    labels = np.arange(1, ORDER + 1) % 20
    return {
        "triplets": lambda: sp.csr_array(first, shape),
        "transpose": lambda: np.diff(a.T.tocsr().indptr),
        "times-vector": lambda: a @ x,
        "times-dense": lambda: a @ dense,
        "times-sparse": lambda: c @ c,
        "crossprod": lambda: c.T @ c,
        "crossprod-vector": lambda: a.T @ x,
        "row-run": lambda: a[ORDER // 4 : ORDER // 2],
        "row-sample": lambda: a[rows],
        "add": lambda: a + b,
        "multiply": lambda: a * b,
        "scale": lambda: a * 2,
        "log1p": a.log1p,
        "tfidf": lambda: TfidfTransformer().fit_transform(documents),
        "naive-bayes": lambda: MultinomialNB().fit(documents, labels).predict(documents) + 1,
    }


def best_time(operation: Callable[[], Any]) -> tuple[float, float]:
    """The seconds and the checksum."""
    best = math.inf
    for _ in range(4):
        start = time.perf_counter()
        result = operation()
        best = min(best, time.perf_counter() - start)
    return best, float(result.sum())


def run_samsara(program: str, data: dict[str, Any]) -> list[list[str]]:
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    with tempfile.TemporaryDirectory() as folder:
        for name, cells in data.items():
            np.save(Path(folder) / name, cells)
        output = subprocess.check_output([program, HERE / "operations.sam", folder], env=environment, text=True)
    return [line.split() for line in output.splitlines()]


def compare(program: str, skewed: bool) -> bool:
    data = make_data(skewed)
    peers = peer_operations(data)
    print(f"{'power-law' if skewed else 'uniform':18}{'first ms':>10}{'best ms':>10}{'peer ms':>10}{'speed-up':>10}")
    ratios, sound = {}, True
    for name, *figures in run_samsara(program, data):
        first, best, value = map(float, figures)
        peer, expected = best_time(peers[name])
        ratios[name] = peer / best
        agrees = math.isclose(value, expected, rel_tol=1e-9)
        sound = sound and agrees
        times = "".join(f"{seconds * 1e3:10.1f}" for seconds in (first, best, peer))
        print(f"{name:18}{times}{ratios[name]:9.2f}x{'' if agrees else '  WRONG VALUE'}")
    mean = geometric_mean(ratio for name, ratio in ratios.items() if name not in ALGORITHMS)
    print(f"geometric mean against SciPy: {mean:.2f}x\n")
    return sound


if __name__ == "__main__":
    samsara = sys.argv[1] if len(sys.argv) > 1 else str(HERE.parent.parent / "build/samsara")
    results = [compare(samsara, skewed) for skewed in (False, True)]
    sys.exit(0 if all(results) else 1)
