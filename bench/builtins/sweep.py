#!/usr/bin/env python3
"""Times the builtins of cases.txt beside R and NumPy, checks their values against R's, and lists the losses."""

import argparse
import json
import math
import os
import re
import select
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORD_LIST = re.compile(r"@\{(.*?)\}")
LARGE = 1e6  # from here on, NumPy is to be beaten too
CALL_OF_R = "identity(n)"  # a host of R pays for a call too, so the C interface is held against this and the case
SWEPT_TOPICS = ("Arithmetic", "Dates", "Frames", "Numerics", "Series", "Sparse", "Text", "Vectors")


class Case(NamedTuple):
    kind: str
    largest: float
    code: str
    numpy: str


class Timing(NamedTuple):
    seconds: float = math.nan
    digest: float = math.nan
    failure: str = ""


class Row(NamedTuple):
    case: Case
    size: float
    side: str
    ours: Timing
    r: Timing
    numpy: Timing

    def speedup(self, peer: Timing) -> float:
        return peer.seconds / self.ours.seconds

    def worst_speedup(self) -> float:
        peers = (self.r, self.numpy) if self.size >= LARGE else (self.r,)
        return min((self.speedup(peer) for peer in peers if peer.seconds > 0), default=math.inf)

    def fault(self) -> str:
        agrees = self.r.failure or math.isclose(self.ours.digest, self.r.digest, rel_tol=1e-6, abs_tol=1e-6)
        return self.ours.failure or ("" if agrees else "differs from R")


def expand(line: str) -> list[str]:
    pieces = WORD_LIST.split(line)
    if len(pieces) == 1:
        return [line]
    lines = []
    for words in zip(*(piece.split() for piece in pieces[1::2]), strict=True):
        pieces[1::2] = words
        lines.append("".join(pieces).replace("@@", words[0]))
    return lines


def read_cases() -> Iterator[Case]:
    kind, largest = "", math.inf
    for line in (HERE / "cases.txt").read_text().splitlines():
        if heading := re.fullmatch(r"\[(.*?)(?:, up to (.*))?\]", line):
            kind, largest = heading[1], float(heading[2] or "inf")
        elif line and not line.startswith("#"):
            for expanded in expand(line):
                code, _, numpy = expanded.partition("  # ")
                yield Case(kind, largest, code, numpy)


def uncovered(cases: list[Case]) -> Iterator[str]:
    """The functions of the reference that take arguments and that no case calls, by topic."""
    text = "\n".join(case.code for case in cases)
    called = set(re.findall(r"`(.*?)`", text) + re.findall(r"[\w.]+|%\S*?%|[<>=!]=|\[\[|\S", text))
    for section in (ROOT / "docs/reference.md").read_text().split("\n## ")[1:]:
        topic = section.partition("\n")[0]
        names = [name.replace("\\", "") for name in re.findall(r"^\| `` `?([^ `(]+)`?\([^)]", section, re.MULTILINE)]
        missing = [name for name in names if name not in called]
        listed = ": " + " ".join(missing) if topic in SWEPT_TOPICS else ""
        yield f"{topic}, {len(missing)} of {len(names)}{listed}"


def timings(command: list[str], codes: list[str], arguments: list[str], patience: float) -> Iterator[Timing]:
    """One timing for each code, up to the first that crashes or outlasts the patience."""
    with tempfile.NamedTemporaryFile("w") as job:
        print(*codes, sep="\n", file=job, flush=True)
        with subprocess.Popen([*command, str(HERE), job.name, *arguments], stdout=subprocess.PIPE, bufsize=0) as child:
            assert child.stdout
            for _ in codes:
                is_ready = select.select([child.stdout], [], [], patience)[0]
                line = child.stdout.readline().decode().strip() if is_ready else ""
                if not line:
                    child.kill()
                    yield Timing(failure="stopped" if is_ready else f"over {patience:g} s")
                    return
                words = line.split()
                yield Timing(failure=line) if words[0] == "error" else Timing(float(words[0]), float(words[1]))


class Sweep:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.clock = "cpu" if options.cpu else "wall"
        self.kept = json.loads(options.peers.read_text()) if options.peers and options.peers.exists() else {}

    def command(self, side: str) -> list[str]:
        script, threads = str(HERE / "time_cases.sam"), ["--threads", "1"] if self.options.cpu else []
        return {
            "R": ["Rscript", script],
            "NumPy": [self.options.python, str(HERE / "time_cases.py")],
            "api": [str(self.options.build / "time_cases")],
        }.get(side, [str(self.options.build / "samsara"), *threads, script])

    def measure(self, side: str, size: float, codes: list[str]) -> Iterator[Timing]:
        done, arguments = 0, [f"{size:.0f}", side, self.clock]
        while done < len(codes):
            for timing in timings(self.command(side), codes[done:], arguments, self.options.patience):
                done += 1
                yield timing

    def peer(self, side: str, size: float, codes: list[str]) -> dict[str, Timing]:
        kept = self.kept.setdefault(f"{side} {size:g} {self.clock}", {})
        wanted = [code for code in dict.fromkeys(codes) if code and code not in kept]
        for code, timing in zip(wanted, self.measure(side, size, wanted), strict=True):
            kept[code] = timing
            if self.options.peers and (timing.seconds > 0.05 or code == wanted[-1]):
                self.options.peers.write_text(json.dumps(self.kept))
        return defaultdict(Timing, {code: Timing(*timing) for code, timing in kept.items()})

    def rows(self, cases: list[Case], size: float) -> Iterator[Row]:
        r = self.peer("R", size, [CALL_OF_R, *(case.code for case in cases)])
        numpy = self.peer("NumPy", size, [case.numpy for case in cases])
        for side in self.options.sides.split(",") if self.options.sides else ():
            chosen = [case for case in cases if side != "drm" or re.search(r"(?<![\w.%])[XYS]\b", case.code)]
            for case, ours in zip(chosen, self.measure(side, size, [case.code for case in chosen]), strict=True):
                call = r[CALL_OF_R].seconds if side == "api" else 0
                of_r = r[case.code]._replace(seconds=r[case.code].seconds + call)
                yield Row(case, size, side, ours, of_r, numpy[case.numpy])


def cases_by_size(cases: list[Case], sizes: list[float]) -> dict[float, list[Case]]:
    """A case that may not be as large as asked runs at its largest size."""
    by_size = defaultdict(list)
    for case in cases:
        for size in {min(size, case.largest) for size in sizes}:
            by_size[size].append(case)
    return dict(sorted(by_size.items()))


def print_rows(rows: list[Row]) -> None:
    print(f"{'size':>6} {'side':6} {'microseconds':>12} {'vs R':>7} {'vs NumPy':>8}  case")
    for row in rows:
        ratios = f"{row.speedup(row.r):7.2f} {row.speedup(row.numpy):8.2f}".replace("nan", "  -")
        note = row.fault() or (row.r.failure and f"R: {row.r.failure}")
        print(f"{row.size:6.0e} {row.side:6} {row.ours.seconds * 1e6:12.2f} {ratios}  {row.case.code}  {note}".rstrip())


def print_steep_growth(rows: list[Row]) -> None:
    """The cases whose time grows, from one size to the next, four times as much as both the size and R's time."""
    smaller: dict[tuple[Case, str], Row] = {}
    for row in rows:
        if before := smaller.get((row.case, row.side)):
            ours, of_r = row.ours.seconds / before.ours.seconds, row.r.seconds / before.r.seconds
            if ours > 4 * max(row.size / before.size, of_r):
                print(f"From {before.size:.0e} to {row.size:.0e}, {ours:.0f} times as long: {row.side} {row.case.code}")
        smaller[row.case, row.side] = row


def mean_speedup(speedups: list[float]) -> str:
    known = [speedup for speedup in speedups if speedup > 0]
    return f"{geometric_mean(known):6.2f} ({sum(speedup < 1 for speedup in known):3}/{len(known):3})" if known else ""


def print_means(rows: list[Row], by_kind: bool) -> None:
    groups = defaultdict(list)
    for row in rows:
        for kind in ("all", row.case.kind) if by_kind else ("all",):
            groups[row.size, row.side, kind].append(row)
    print("\nGeometric means of the times as fast as R and as NumPy, with (losses/cases):")
    for (size, side, kind), group in groups.items():
        against_r = mean_speedup([row.speedup(row.r) for row in group])
        against_numpy = mean_speedup([row.speedup(row.numpy) for row in group])
        print(f"{size:6.0e} {side:6} {kind:15} {against_r:16} {against_numpy}".rstrip())


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression, sought in 'kind: code'")
    parser.add_argument("--sizes", default="10,1e4,1e7")
    parser.add_argument("--sides", default="script,drm,api", help="'' times only the peers")
    parser.add_argument("--below", type=float, default=1, help="list the cases less than this many times as fast")
    parser.add_argument("--kinds", action="store_true", help="give the means of each kind of case")
    parser.add_argument("--peers", type=Path, help="a file that keeps the peers' times from run to run")
    parser.add_argument("--cpu", action="store_true", help="processor time on one thread, for a busy machine")
    parser.add_argument("--patience", type=float, default=60, help="the seconds after which a case is stopped")
    parser.add_argument("--python", default=sys.executable, help="one that has NumPy and SciPy")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="with the targets samsara and time_cases")
    parser.add_argument("--uncovered", action="store_true", help="only list the functions that have no case")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    cases = [case for case in read_cases() if re.search(options.pattern, f"{case.kind}: {case.code}")]
    if options.uncovered:
        print(*uncovered(cases), sep="\n")
        return 0
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    if options.cpu:
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    sweep, sizes = Sweep(options), [float(size) for size in options.sizes.split(",")]
    rows = [row for size, chosen in cases_by_size(cases, sizes).items() for row in sweep.rows(chosen, size)]
    listed = [row for row in rows if row.worst_speedup() < options.below or row.fault() or row.r.failure]
    print_rows(sorted(listed, key=lambda row: (row.size, row.side, row.worst_speedup())))
    print_steep_growth(rows)
    print_means(rows, options.kinds)
    return any(row.fault() for row in rows)


if __name__ == "__main__":
    sys.exit(main())
