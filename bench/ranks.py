#!/usr/bin/env python3
"""Times workloads on 2 ranks of 1 thread, beside 1 rank of 1 thread and of 2, with their tall inputs already in place.

Each figure is the best of --runs fresh jobs, and covers work() alone. With --spark it also times X'X beside MLlib's.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from table import HERE, ROOT, TIMER, Command, Measure, run_once

WORKLOADS = ("mlp", "kmeans", "ridge", "logreg", "irls", "pca", "nmf")
# Summing a DRM sends each rank its rows.
DISTRIBUTE = """
for (name in ls()) {
  if (NROW(get(name)) == n) stopifnot(sum(assign(name, drm(get(name)))) > 0)
}
"""
GRAM = """
n <- 1e7 * size
X <- drmRandom(n, 21, seed = 1)
work <- function() sum(diag(crossprod(X))) / n
"""
LAUNCHER = ("mpirun", "--allow-run-as-root", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo")


def best(command: Command, runs: int) -> Measure:
    return min(filter(None, (run_once(command) for _ in range(runs))))


def measure(code: str, options: argparse.Namespace) -> list[Measure]:
    """On 1 rank of 1 thread, 1 rank of 2 threads, and 2 ranks of 1 thread."""
    with tempfile.NamedTemporaryFile("w", suffix=".sam") as script:
        script.write(f"size <- {options.size}\nset.seed(1)\n{code}{DISTRIBUTE}{TIMER}")
        script.flush()
        commands: list[Command] = [
            [options.samsara, "--threads", "1", script.name],
            [options.samsara, "--threads", "2", script.name],
            [*LAUNCHER, "-n", "2", options.samsara, "--threads", "1", script.name],
        ]
        return [best(command, options.runs) for command in commands]


def report(name: str, measures: list[Measure]) -> bool:
    """Whether the three values agree."""
    one, threads, ranks = (each.seconds for each in measures)
    agree = len({each.value for each in measures}) == 1
    ratios = f"{one / ranks:13.2f}{ranks / threads:16.2f}"
    print(f"{name:8}{one:8.3f}{threads:8.3f}{ranks:8.3f}{ratios}{'' if agree else '  the values differ'}", flush=True)
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=[*WORKLOADS, "gram"])
    parser.add_argument("--size", type=float, default=1, help="scales the number of rows")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--samsara", type=Path, default=ROOT / "build/samsara")
    parser.add_argument("--spark", type=Path, metavar="PYTHON", help="a Python that has pyspark, and Java beside it")
    options = parser.parse_args()
    print(f"{'':8}{'1 x 1':>8}{'1 x 2':>8}{'2 x 1':>8}{'1x1 / 2x1':>13}{'2x1 / 1x2':>16}")
    agree = True
    for name in options.workloads:
        measures = measure(GRAM if name == "gram" else (HERE / f"workloads/{name}.sam").read_text(), options)
        agree &= report(name, measures)
        if name == "gram" and options.spark:
            spark = best([options.spark, "-B", HERE / "spark_gram.py", str(options.size)], 1)
            ratio = spark.seconds / measures[2].seconds
            print(f"Spark MLlib on 2 cores: {spark.seconds:.3f} s, {ratio:.1f} times as long as 2 x 1")
            agree &= abs(spark.value / measures[2].value - 1) < 0.01
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
