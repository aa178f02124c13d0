#!/usr/bin/env python3
"""Runs tasks on files far larger than the memory budget, and prints their time and peak resident memory as a table.

The files are made in TMPDIR, which needs room for four times the .drm file.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
TEXT_BYTES_PER_CELL = 19.6
TASKS = ["column-sums", "scale-crossprod", "k-means", "write-transpose", "check-transpose", "ridge-csv"]


def run_task(options: argparse.Namespace, folder: Path, task: str, *shape: int) -> float:
    command = [options.samsara, "--memory", options.memory, HERE / "tasks.sam", folder, task, *map(str, shape)]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{task} failed")
    seconds, passes, spilled = map(float, output.split())
    print(
        f"| {task} | {seconds:.2f} | {passes:.0f} | {spilled / 1e9:.1f} | {usage.ru_maxrss * 1024 / 1e6:.0f} |",
        flush=True,
    )
    return seconds


def forget(path: Path) -> None:
    """Takes the file out of the system's cache."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def just_read(path: Path) -> float:
    buffer = bytearray(256 << 10)
    start = time.perf_counter()
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass
    return time.perf_counter() - start


def compare_with_reading(options: argparse.Namespace, folder: Path) -> list[str]:
    path = folder / "x.drm"
    forget(path)
    cold = just_read(path)
    forget(path)
    cold_pass = run_task(options, folder, "ridge")
    warm = just_read(path)
    warm_pass = run_task(options, folder, "ridge")
    return [
        f"From {source}, reading takes {reading:.2f} s, and ridge {passing / reading:.2f} times as long."
        for source, reading, passing in [("the disk", cold, cold_pass), ("the cache", warm, warm_pass)]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samsara", default=HERE / "../../build/samsara")
    parser.add_argument("--memory", default="512M")
    parser.add_argument("--gigabytes", type=float, default=8, help="of the .drm file; the CSV file has half as many")
    parser.add_argument("--columns", type=int, default=21)
    parser.add_argument("--folder", type=Path, help="where the files are kept from one run to the next")
    options = parser.parse_args()
    cells = options.gigabytes * 1e9 / options.columns
    print("| task | seconds | passes | GB spilled | peak MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = options.folder or Path(name)
        for kind, rows in [("drm", cells / 8), ("csv", cells / 2 / TEXT_BYTES_PER_CELL)]:
            if not Path(folder, f"x.{kind}").exists():
                run_task(options, folder, f"make-{kind}", int(rows), options.columns)
        notes = compare_with_reading(options, folder)
        for task in TASKS:
            run_task(options, folder, task)
        Path(folder, "t.drm").unlink()
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
