#!/usr/bin/env python3
"""Runs the tests on a finished build: tests/unit, tests/scripts, tests/system, and the examples in library.

Give folders or files among those to run only them. docs/testing.md tells how to write a test.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from runner import scripts
from runner.ranks import has_mpi
from runner.results import ROOT, Result, run_program

Job = tuple[str, Callable[[], list[Result]]]
EVERYTHING = ("library", "tests/scripts", "tests/system", "tests/unit")
LONGEST_FAULT = 40


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT / path for path in EVERYTHING])
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--full", action="store_true", help="run scripts in every combination of modes")
    names = [mode.name for mode in (*scripts.MODES, *scripts.ON_RANKS)]
    parser.add_argument("--mode", action="append", choices=names, help="only this mode")
    parser.add_argument("--no-r", action="store_true", help="do not compare with GNU R")
    parser.add_argument("--update", action="store_true", help="write the scripts' .out files, from R where it can")
    parser.add_argument("--times", action="store_true", help="print how long each part took")
    return parser.parse_args()


def files_matching(paths: list[Path], folder: str, pattern: str) -> list[Path]:
    return [file for file in sorted((ROOT / folder).rglob(pattern)) if any(map(file.is_relative_to, paths))]


def script_jobs(options: argparse.Namespace, paths: list[Path], build: Path) -> list[Job]:
    files = files_matching(paths, "tests/scripts", "*.sam")
    chosen = [scripts.Script(str(file.relative_to(ROOT)), file) for file in files]
    if options.update:
        return [("update", partial(scripts.update_scripts, build, chosen))]
    modes = [mode for mode in scripts.MODES if not options.mode or mode.name in options.mode]
    jobs: list[Job] = []
    sources = [str(path.relative_to(ROOT)) for path in paths if path.is_relative_to(ROOT / "library")]
    if sources:
        picked = [] if "library" in sources else sources
        example_modes = modes if options.full else modes[:1]
        jobs.append(("examples", partial(scripts.check_examples, build, picked, example_modes, not options.no_r)))
    if not options.no_r:
        jobs.append(("scripts in R", partial(scripts.check_scripts_in_r, chosen)))
    # Starting the ranks is worth it for the whole suite, or where it is asked for.
    on_ranks = options.mode or [mode.name for mode in scripts.ON_RANKS if ROOT / "tests/scripts" in paths]
    modes += [mode for mode in scripts.ON_RANKS if mode.name in on_ranks and has_mpi(build)]
    modes += scripts.EVERY_COMBINATION if options.full else []
    return jobs + [(f"scripts [{mode.name}]", partial(scripts.check_scripts, build, chosen, mode)) for mode in modes]


def program_jobs(paths: list[Path], build: Path) -> list[Job]:
    commands = {file.name: [file, build] for file in files_matching(paths, "tests/system", "*_test.*")}
    commands |= {
        file.name: [build / "tests/unit" / file.stem] for file in files_matching(paths, "tests/unit", "*_test.c")
    }
    return [(name, partial(run_program, name, command)) for name, command in commands.items()]


def run_job(job: Job) -> tuple[str, float, list[Result]]:
    start = time.monotonic()
    results = job[1]()
    return job[0], time.monotonic() - start, results


def report(failures: list[Result]) -> None:
    """A script that fails in the same way in several modes is shown once."""
    seen = set()
    for failure in failures:
        key = (failure.name.split(" [")[0], failure.fault)
        if key not in seen:
            print(f"FAILED {failure.name}", *failure.fault.splitlines()[:LONGEST_FAULT], sep="\n    ")
        seen.add(key)


def main() -> int:
    options = read_arguments()
    paths, build = [path.resolve() for path in options.paths], options.build.resolve()
    # Tests run side by side, so a thread that spins while it waits would only hold up the one that it waits for.
    os.environ |= {"LC_ALL": "C.UTF-8", "OMP_WAIT_POLICY": "passive", "PYTHONDONTWRITEBYTECODE": "1"}
    jobs = script_jobs(options, paths, build) + ([] if options.update else program_jobs(paths, build))
    results: list[Result] = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for name, seconds, outcomes in pool.map(run_job, jobs):
            results += outcomes
            if options.times:
                print(f"{seconds:6.1f} s  {name}", flush=True)
    failures = [result for result in results if result.fault]
    report(failures)
    print(f"{len(results) - len(failures)} passed, {len(failures)} failed")
    return 1 if failures or not results else 0


if __name__ == "__main__":
    sys.exit(main())
