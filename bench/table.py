#!/usr/bin/env python3
"""Times the workloads in samsara and its peers, side by side, and checks that their values agree.

Each figure is the best of --runs fresh processes, and covers work() alone: not start-up, data or a peer's JIT. Beside
it stands the process's peak memory. The limit is the time that the machine needs for the workload's least work.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
NO_SUCH_WORKLOAD = 3
START_UP = "start-up"
TIMER = """
start <- as.numeric(Sys.time())
value <- sprintf("%.12g", work())
cat(value, sprintf("%.6f", as.numeric(Sys.time()) - start), if (exists("least")) least, "\\n")
"""
# A pinned OpenBLAS kernel would slow the peers; the value check guards against a wrong one.
ENV = {key: value for key, value in os.environ.items() if key not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}

Command = Sequence[str | Path]


@dataclass(frozen=True, order=True)
class Measure:
    seconds: float
    value: float
    peak_bytes: int
    least: tuple[float, ...] = ()  # bytes read and floating-point operations, where the workload states them


def run_once(command: Command) -> Measure | None:
    """None where the peer lacks the workload, and NaNs where it fails."""
    with subprocess.Popen(command, env=ENV, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        lines = process.stdout.readlines()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) == NO_SUCH_WORKLOAD:
        return None
    if status != 0:
        return Measure(math.nan, math.nan, 0)
    value, seconds, *least = map(float, lines[-1].split())
    return Measure(seconds, value, usage.ru_maxrss * 1024, tuple(least))


def commands_for(name: str, script: str, options: argparse.Namespace) -> dict[str, Command]:
    # A variant such as ridge-drm differs only in where samsara puts the data.
    arguments = [name.split("-")[0], options.size]
    commands: dict[str, Command] = {
        "samsara": [options.samsara, script],
        "R": ["Rscript", ROOT / "scripts/samsara.R", script],
    }
    if options.python:
        commands |= {peer: [options.python, "-B", HERE / "peers.py", peer, *arguments] for peer in ("numpy", "jax")}
    if options.julia:
        commands["julia"] = [options.julia, HERE / "peers.jl", *arguments]
    return {who: command for who, command in commands.items() if who == "samsara" or who in options.peers.split(",")}


def measure_workload(name: str, options: argparse.Namespace) -> dict[str, Measure]:
    """The programs take turns, so that a busy spell on the machine does not fall on one of them alone."""
    best: dict[str, Measure] = {}
    with tempfile.NamedTemporaryFile("w", suffix=".sam") as script:
        script.write(f"set.seed(1)\nsize <- {options.size}\n{(HERE / 'workloads' / f'{name}.sam').read_text()}{TIMER}")
        script.flush()
        for _ in range(options.runs):
            for who, command in commands_for(name, script.name, options).items():
                if measure := run_once(command):
                    best[who] = min(measure, best.get(who, measure))
    return best


def format_row(name: str, results: dict[str, Measure], columns: list[str], machine: list[float]) -> str:
    cells = [
        f"{results[who].seconds:7.3f} s {results[who].peak_bytes / 1e9:4.1f} GB" if who in results else "-"
        for who in columns
    ]
    ours = results["samsara"]
    peers = [measure.seconds for who, measure in results.items() if who != "samsara"]
    limit = max((work / rate for work, rate in zip(ours.least, machine, strict=False)), default=0)
    return table_line(
        name, cells, f"{min(peers) / ours.seconds:.2f}x" if peers else "-", f"{limit:.3f} s" if limit else "-"
    )


def table_line(name: str, cells: list[str], speed_up: str, limit: str) -> str:
    return f"{name:12}{''.join(f'{cell:>20}' for cell in cells)}{speed_up:>14}{limit:>10}"


def start_up_seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=ENV, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def print_start_up(samsara: Path) -> None:
    programs = (str(samsara), "Rscript")
    ours, theirs = (min(start_up_seconds([program, "-e", "1"]) for _ in range(20)) for program in programs)
    print(f"{START_UP}: samsara {ours * 1e3:.1f} ms, Rscript {theirs * 1e3:.1f} ms, {theirs / ours:.1f}x")


def read_arguments() -> argparse.Namespace:
    everything = [*sorted(path.stem for path in (HERE / "workloads").glob("*.sam")), START_UP]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=everything, help=f"any of {', '.join(everything)} (default: all)")
    parser.add_argument("--samsara", type=Path, default=ROOT / "build/samsara", help="the samsara program")
    parser.add_argument("--python", help="a Python with numpy, scipy and jax")
    parser.add_argument("--julia", help="the julia program")
    parser.add_argument("--peers", default="R,numpy,jax,julia", help="the peers to run, between commas")
    parser.add_argument("--size", default="1", help="scales the data (default 1)")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.names) - set(everything):
        parser.error(f"no such workload: {', '.join(unknown)}")
    return options


def main() -> int:
    options = read_arguments()
    machine = [float(rate) for rate in subprocess.check_output([options.samsara.parent / "limits"]).split()]
    print(f"{len(os.sched_getaffinity(0))} cores, {machine[0] / 1e9:.0f} GB/s, {machine[1] / 1e9:.0f} GFLOP/s")
    columns = list(commands_for("", "", options))
    print(table_line("", columns, "vs best peer", "limit"))
    sound = True
    for name in options.names:
        if name == START_UP:
            print_start_up(options.samsara)
            continue
        results = measure_workload(name, options)
        right = results.get("R", results["samsara"]).value
        wrong = [who for who, measure in results.items() if not math.isclose(measure.value, right, rel_tol=1e-7)]
        print(format_row(name, results, columns, machine) + (f"  WRONG VALUE: {wrong}" if wrong else ""), flush=True)
        sound = sound and not wrong
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
