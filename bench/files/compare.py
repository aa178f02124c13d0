#!/usr/bin/env python3
"""Times reading and writing files beside data.table, Polars, SciPy and NumPy, and prints a Markdown table.

Run it with a Python that has NumPy, SciPy and Polars, and with r-cran-data.table installed.
Each time is the best of five, from the page cache.
"""

import argparse
import math
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars
import scipy.io
import scipy.sparse

HERE = Path(__file__).parent
Measure = tuple[float, float]  # seconds, and the sum of the values


def make_files(folder: Path, rows: int) -> None:
    random = np.random.default_rng(1)
    dense = random.standard_normal((rows, 20))
    names = ",".join(f"V{i}" for i in range(20))
    np.savetxt(folder / "15-digits.csv", dense, fmt="%.15g", delimiter=",", header=names, comments="")
    polars.DataFrame(dense).write_csv(folder / "17-digits.csv")
    polars.DataFrame(random.integers(0, 256, (rows // 20, 784))).write_csv(folder / "pixels.csv")
    np.save(folder / "c-order.npy", dense)
    np.save(folder / "fortran-order.npy", np.asfortranarray(dense))
    places = random.integers(0, rows, (2, 5 * rows))
    sparse = scipy.sparse.coo_matrix((random.random(5 * rows), places), shape=(rows, rows))
    scipy.io.mmwrite(folder / "shuffled.mtx", sparse)
    scipy.io.mmwrite(folder / "sorted.mtx", sparse.tocsc())


def measure_program(command: list[Any]) -> Measure:
    seconds, total = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    return float(seconds), float(total)


def measure_reader(read: Callable[[Path], Any], path: Path) -> Measure:
    best = math.inf
    for _ in range(5):
        start = time.perf_counter()
        result = read(path)
        best = min(best, time.perf_counter() - start)
    return best, float((result.to_numpy() if isinstance(result, polars.DataFrame) else result).sum())


def measure_peers(folder: Path, task: str) -> dict[str, Measure]:
    verb, name = task.split()
    path = folder / name
    if path.suffix == ".npy":
        return {"numpy.load": measure_reader(np.load, path)}
    if path.suffix == ".mtx":
        compressed = measure_reader(lambda path: scipy.io.mmread(path).tocsc(), path)
        return {"mmread": measure_reader(scipy.io.mmread, path), "mmread and tocsc": compressed}
    data_table = measure_program(["Rscript", HERE / "data_table.R", folder, task])
    if verb.startswith("write"):
        return {"fwrite": data_table}
    return {"fread": data_table, "Polars": measure_reader(polars.read_csv, path)}


TASKS = [
    "read 15-digits.csv",
    "read 17-digits.csv",
    "read pixels.csv",
    "read.csv 15-digits.csv",
    "write 17-digits.csv",
    "write.csv 17-digits.csv",
    "read sorted.mtx",
    "read shuffled.mtx",
    "read c-order.npy",
    "read fortran-order.npy",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samsara", default=HERE / "../../build/samsara")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_files(folder, options.rows)
        print("| task | samsara | peers, and their time over ours |\n|---|---|---|")
        for task in TASKS:
            ours, total = measure_program([options.samsara, HERE / "samsara.sam", folder, task])
            ours = max(ours, 0.001)  # the resolution of system.time()
            peers = measure_peers(folder, task)
            if not all(math.isclose(total, theirs, rel_tol=1e-9) for _, theirs in peers.values()):
                raise SystemExit(f"{task}: the sums differ: {total} and {peers}")
            cells = [f"{peer} {seconds:.3f} s ({seconds / ours:.1f}x)" for peer, (seconds, _) in peers.items()]
            print(f"| {task} | {ours:.3f} s | {', '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
