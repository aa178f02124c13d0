"""Tests that are scripts: tests/scripts/ and the library's examples, run in several modes and in GNU R."""

import difflib
import itertools
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from runner.ranks import LOOPBACK, launcher
from runner.results import ROOT, Result

HERE = Path(__file__).resolve().parent
LONGEST_DIFFERENCE = 16


@dataclass(frozen=True)
class Mode:
    """A way to run a script that must not change what it prints."""

    name: str
    options: tuple[str, ...] = ()
    test_modes: str = ""
    launcher: tuple[str, ...] = ()
    like: str = ""  # the mode whose scripts it runs too, except those that set the budget or the threads


DEFAULT = Mode("default")
TINY_TILES = "defer-all,tile-rows=3"
MODES = (
    DEFAULT,
    Mode("no-optimize", ("--no-optimize",), "defer-all"),
    Mode("deferred", ("--threads", "3"), TINY_TILES),
    Mode("one-thread", ("--threads", "1"), "defer-all"),
    Mode("gc-stress", (), "gc-stress"),
)
ON_RANKS = (
    Mode("2-ranks", (), "spread-all", launcher(2), like="default"),
    Mode("3-ranks", ("--threads", "2"), f"{TINY_TILES},spread-all", launcher(3)),
    Mode("5-ranks", (), "defer-all,tile-rows=16,spread-all", launcher(5)),
    Mode("tcp", (), "spread-all,message-bytes=1000", launcher(3, LOOPBACK), like="default"),
)
EVERY_COMBINATION = tuple(
    Mode(" ".join(filter(None, (*optimizer, *threads, tiles, stress))), (*optimizer, *threads), f"{tiles},{stress}")
    for optimizer, threads, tiles, stress in itertools.product(
        ((), ("--no-optimize",)), (("--threads", "1"), ("--threads", "3")), ("", TINY_TILES), ("", "gc-stress")
    )
)


@dataclass(frozen=True)
class Output:
    out: str
    err: str
    status: int | None  # None after a crash


@dataclass(frozen=True)
class Script:
    name: str
    path: Path

    def directive(self, key: str) -> list[str] | None:
        """The words after `# key:` in the comments that open the script."""
        header = itertools.takewhile(lambda line: line.startswith("#"), self.path.read_text().splitlines())
        found = re.search(rf"^# {key}:(.*)", "\n".join(header), re.MULTILINE)
        return found[1].split() if found else None

    def runs_in(self, mode: Mode) -> bool:
        modes = self.directive("modes")
        return modes is None or mode.name in modes or (mode.like in modes and not self.directive("options"))

    def runs_in_r(self) -> bool:
        return not self.path.read_text().lstrip().startswith("# not in R")


def text_beside(path: Path, suffix: str) -> str | None:
    beside = path.with_suffix(suffix)
    return beside.read_text(errors="replace") if beside.exists() else None


def read_output(prefix: Path) -> Output:
    out, err, status = (text_beside(prefix, suffix) for suffix in (".out", ".err", ".status"))
    return Output(out or "", err or "", int(status) if status else None)


def run_batch(command: list[str], scripts: list[Script], mode: Mode) -> tuple[dict[Script, Output], list[Result]]:
    """Each script's output, and any fault of the process itself, such as a leak. A crash costs only its own script."""
    faults = []
    with tempfile.TemporaryDirectory() as folder:
        prefixes = {script: Path(folder, str(index)) for index, script in enumerate(scripts)}
        waiting = scripts
        while waiting:
            jobs = "".join(job_line(script, prefixes[script], mode) for script in waiting)
            done = subprocess.run(command, input=jobs, text=True, capture_output=True, cwd=ROOT, check=False)
            unstarted = [script for script in waiting if not prefixes[script].with_suffix(".out").exists()]
            if done.returncode != 0 and done.stderr:
                faults.append(Result(f"{Path(command[-1]).name} [{mode.name}]", done.stderr))
            waiting = unstarted if len(unstarted) < len(waiting) else []
        return {script: read_output(prefix) for script, prefix in prefixes.items()}, faults


def job_line(script: Script, prefix: Path, mode: Mode) -> str:
    options = script.directive("options") or []
    path = os.path.relpath(script.path, ROOT) if script.path.is_relative_to(ROOT) else script.path
    return "\t".join(map(str, (prefix, mode.test_modes, *mode.options, *options, path))) + "\n"


def run_in_samsara(build: Path, scripts: list[Script], mode: Mode) -> tuple[dict[Script, Output], list[Result]]:
    command = [*mode.launcher, str(build / "tests/batch")]
    return run_batch(command, [script for script in scripts if script.runs_in(mode)], mode)


def run_in_r(scripts: list[Script]) -> tuple[dict[Script, Output], list[Result]]:
    command = ["Rscript", str(HERE / "batch.R"), str(ROOT / "scripts/samsara.R")]
    return run_batch(command, [script for script in scripts if script.runs_in_r()], DEFAULT)


def difference(expected: str, actual: str) -> str:
    lines = difflib.unified_diff(expected.splitlines(True), actual.splitlines(True), n=0)
    return "".join(line.rstrip("\n") + "\n" for line in itertools.islice(lines, 2, 2 + LONGEST_DIFFERENCE))


def judge(output: Output, expected: str, expected_error: str | None = None) -> str:
    """What is wrong with an output, or nothing. A script may fail only where its error is expected."""
    if output.status is None:
        return f"crashed or ran out of time\n{output.err}"
    if expected_error is None and output.status != 0:
        return f"exit status {output.status}\n{output.err}"
    return difference(expected, output.out) or difference(expected_error or "", output.err if expected_error else "")


# ---- tests/scripts


def stored(script: Script, suffix: str) -> str | None:
    return text_beside(script.path, suffix)


def check_scripts(build: Path, scripts: list[Script], mode: Mode) -> list[Result]:
    outputs, faults = run_in_samsara(build, scripts, mode)
    return faults + [
        Result(f"{script.name} [{mode.name}]", judge(output, stored(script, ".out") or "", stored(script, ".err")))
        for script, output in outputs.items()
    ]


def check_scripts_in_r(scripts: list[Script]) -> list[Result]:
    """R words its errors in its own way, so where one is expected only standard output is compared."""
    outputs, faults = run_in_r(scripts)
    return faults + [
        Result(f"{script.name} [R]", judge(output, stored(script, ".out") or "", stored(script, ".err") and output.err))
        for script, output in outputs.items()
    ]


def update_scripts(build: Path, scripts: list[Script]) -> list[Result]:
    """Stores what R prints, or for a script that R cannot run what samsara prints."""
    ours = [script for script in scripts if not script.runs_in_r() or stored(script, ".err") is not None]
    outputs, faults = run_batch([str(build / "tests/batch")], ours, DEFAULT)
    for script, output in outputs.items():
        if stored(script, ".err") is not None:
            script.path.with_suffix(".err").write_text(output.err)
    outputs |= run_in_r(scripts)[0]
    for script, output in outputs.items():
        script.path.with_suffix(".out").write_text(output.out)
    return faults + [
        Result(script.name, judge(output, output.out, stored(script, ".err") and output.err))
        for script, output in outputs.items()
    ]


# ---- The library's examples


def check_examples(build: Path, sources: list[str], modes: list[Mode], with_r: bool) -> list[Result]:
    """Every public name has help and an example, which prints what it prints in R. `sources` picks some of them."""
    with tempfile.TemporaryDirectory() as folder:
        command = [build / "samsara", HERE / "examples.sam", Path(folder)]
        listing = subprocess.run(command, text=True, capture_output=True, check=False)
        if listing.returncode != 0:
            return [Result("the list of examples", listing.stderr or "crashed")]
        rows = [line.split("\t") for line in listing.stdout.splitlines()]
        rows = [row for row in rows if not sources or is_defined_in(row[0], sources)]
        results = [
            Result(f"{name} in {source}", "has no help or no example") for source, name, path in rows if not path
        ]
        examples = [Script(f"example of {name} in {source}", Path(path)) for source, name, path in rows if path]
        expected, faults = run_in_r(examples if with_r else [])
        for mode in modes:
            outputs, mode_faults = run_in_samsara(build, examples, mode)
            faults += mode_faults
            for example, output in outputs.items():
                results.append(Result(f"{example.name} [{mode.name}]", judge_example(output, expected.get(example))))
        return faults + results


def is_defined_in(source: str, paths: list[str]) -> bool:
    """`source` is a .sam file or the name of a table of builtins."""
    if source.endswith(".sam"):
        return source.startswith(tuple(paths))
    files = (file for path in paths for file in (ROOT / path, *(ROOT / path).rglob("*.c")) if file.is_file())
    return any(f"BUILTINS({source})" in file.read_text() for file in files)


def judge_example(output: Output, in_r: Output | None) -> str:
    if in_r and in_r.status != 0:
        return f"fails in R\n{in_r.err}"
    return judge(output, (in_r or output).out)
