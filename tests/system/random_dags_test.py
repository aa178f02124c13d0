#!/usr/bin/env python3
"""Random DAGs agree with R and with unoptimized evaluation on every kernel variant, and keep their bits on any number
of threads. Usage: random_dags_test.py BUILD [FIRST_SEED LAST_SEED]"""

import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SEEDS = sys.argv[2:] or ["1", "70"]


def run(*command, **environment):
    arguments = [*command, HERE / "engine/random_dags.sam", *SEEDS, "%.17g"]
    return subprocess.check_output(arguments, env=os.environ | environment, text=True).splitlines()


def is_close(line, expected):
    pairs = zip(line.split(), expected.split(), strict=True)
    return all(a == b or math.isclose(float(a), float(b), rel_tol=1e-9, abs_tol=1e-11) for a, b in pairs)


def main():
    samsara = Path(sys.argv[1]) / "samsara"
    fused = run(samsara, "--threads", "1")
    others = {
        "no optimizer": run(samsara, "--no-optimize"),
        "tiny tiles": run(samsara, "--threads", "1", SAMSARA_TEST="defer-all,tile-rows=31"),
        "AVX2": run(samsara, SAMSARA_KERNELS="avx2"),
        "portable": run(samsara, SAMSARA_KERNELS="portable"),
    }
    if shutil.which("Rscript"):
        others["R"] = run("Rscript", HERE.parent.parent / "scripts/samsara.R")
    faults = [
        f"{name}: {other}\n  but fused: {line}"
        for name, lines in others.items()
        for line, other in zip(fused, lines, strict=True)
        if not is_close(line, other)
    ]
    threaded = run(samsara, "--threads", "3")
    faults += [f"3 threads: {b}\n  but 1: {a}" for a, b in zip(fused, threaded, strict=True) if a != b]
    print("\n".join(faults[:10]), end="")
    return 1 if faults or not fused else 0


if __name__ == "__main__":
    sys.exit(main())
