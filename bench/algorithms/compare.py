#!/usr/bin/env python3
"""Times decompositions, regressions and k-means in samsara and in scikit-learn on the same data, and checks values.

Usage: PYTHON bench/algorithms/compare.py [NAME...]
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

for tuning in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(tuning, None)

import numpy as np  # noqa: E402
from sklearn.cluster import KMeans  # noqa: E402
from sklearn.decomposition import PCA  # noqa: E402
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge  # noqa: E402
from sklearn.utils.extmath import randomized_svd  # noqa: E402

HERE = Path(__file__).resolve().parent
RUNS = 3


def singular_values(x: Any, _: Any) -> Any:
    u, d, _ = randomized_svd(x, 10, n_oversamples=15, n_iter=1, random_state=1)
    return d.sum() * (u**2).sum()


def centres(x: Any, _: Any) -> Any:
    return (KMeans(10, init=x[:10], n_init=1, max_iter=10, tol=0).fit(x).cluster_centers_ ** 2).sum()


def coefficients(model: Any, x: Any, y: Any) -> Any:
    model.fit(x, y)
    return model.coef_.sum() + np.sum(model.intercept_)


# Each has its rows, its columns and scikit-learn's quickest way to the same accuracy.
WORKLOADS: dict[str, tuple[int, int, Callable[[Any, Any], Any]]] = {
    "dssvd": (1_000_000, 200, singular_values),
    "dspca": (500_000, 200, lambda x, _: (PCA(5).fit_transform(x) ** 2).sum()),
    "prcomp": (2_000_000, 40, lambda x, _: np.sqrt(PCA(svd_solver="full").fit(x).explained_variance_).sum()),
    "dkmeans": (2_000_000, 20, centres),
    "dols": (2_000_000, 20, lambda x, y: coefficients(LinearRegression(), x, y)),
    "dridge": (2_000_000, 50, lambda x, y: coefficients(Ridge(1), x, y)),
    "dlogistic": (
        2_000_000,
        30,
        lambda x, y: coefficients(LogisticRegression(solver="newton-cholesky", tol=1e-8), x, y > 0),
    ),
}


def make_data(rows: int, columns: int) -> Any:
    """Independent columns whose spread falls, and a noisy response."""
    generator = np.random.default_rng(1)
    data = generator.standard_normal((rows, columns + 1))
    data[:, :-1] *= 0.8 ** np.arange(columns) + 0.01
    data[:, -1] += data[:, :5].sum(axis=1)
    return data


def time_peer(work: Callable[[Any, Any], Any], x: Any, y: Any) -> tuple[float, float]:
    best = math.inf
    for _ in range(RUNS):
        start = time.perf_counter()
        value = float(work(x, y))
        best = min(best, time.perf_counter() - start)
    return best, value


def compare(name: str, folder: Path) -> bool:
    rows, columns, work = WORKLOADS[name]
    path = folder / "data.npy"
    np.save(path, make_data(rows, columns))
    data = np.load(path, mmap_mode="r")
    peer_time, peer_value = time_peer(work, np.array(data[:, :-1]), np.array(data[:, -1]))
    command = [str(HERE.parents[1] / "build" / "samsara"), str(HERE / "fits.sam"), name, str(path), str(RUNS)]
    own_time, own_value = map(float, subprocess.check_output(command, text=True).split())
    agree = math.isclose(own_value, peer_value, rel_tol=1e-5)
    verdict = "" if agree else f"  VALUES DIFFER: {own_value} and {peer_value}"
    print(
        f"{name:10} {rows:>9} x {columns:<4} {own_time:8.3f} {peer_time:8.3f} {peer_time / own_time:6.1f}x{verdict}",
        flush=True,
    )
    return agree


def main() -> int:
    print(f"{'':28}  samsara  sklearn")
    with tempfile.TemporaryDirectory() as folder:
        results = [compare(name, Path(folder)) for name in sys.argv[1:] or WORKLOADS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
