#!/usr/bin/env python3
"""Every function of the library, called with awkward values, returns or raises an ordinary error. So does
malformed code.
Usage: awkward_calls_test.py BUILD [CALLS_PER_FUNCTION [SEED [PATTERN_OF_NAMES]]]"""

import os
import random
import re
import select
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
HARNESS = "".join(path.read_text() for path in sorted(HERE.glob("awkward/*.sam")))
AWKWARD = (HERE / "awkward/values.txt").read_text().splitlines()
# Many calls with these have to be interrupted, so only a long run has them.
HUGE, LONG_RUN = (HERE / "awkward/huge.txt").read_text().splitlines(), 10
ORDINARY = [
    "1",
    "2L",
    "3",
    "TRUE",
    "FALSE",
    '"a"',
    "1:3",
    "c(2, 1, 4)",
    "diag(3) + 1",
    "matrix(1:6 / 2, 3)",
    "identity",
]
# A call may ask for a billion iterations. It is interrupted after the first of these, and must end within the second.
PATIENCE_SECONDS, GRACE_SECONDS = 0.5, 30
GOOD_ENDINGS = (0, 128 + signal.SIGINT, -signal.SIGINT)
# These end the process, wait, read standard input, or change files that the test may not own.
LEFT_OUT = {
    *("q", "quit", "Sys.sleep", "readline", "stdin", "repeat", "while", "example", "setwd", "unlink", "file.remove"),
    *("file.rename", "file.copy", "file.append", ".changeFiles", ".changeOrWarn", ".renameFile", ".copyFile"),
}
LIST_FUNCTIONS = r"""
for (name in .topicNames()) if (is.function(get(name)))
  cat(name, paste(names(.formals(get(name))), collapse = " "),
      gsub("[\n\t]", " ", .topic(name)$example), "\n", sep = "\t")
"""


def list_functions(samsara):
    for line in subprocess.check_output([samsara, "-e", LIST_FUNCTIONS], text=True).splitlines():
        name, formals, example = line.split("\t")[:3]
        if name not in LEFT_OUT:
            has_example = example.strip() and not LEFT_OUT & set(re.findall(r"([\w.]+) ?[({]", example))
            yield name, formals.split(), has_example


def random_call(rng, name, formals, has_example):
    named = [formal for formal in formals if formal != "..."]
    if has_example and rng.random() < 0.6:
        argument = f'"{rng.choice(named)}"' if named and rng.random() < 0.6 else rng.choice([2, 2, 3])
        return f'example_with("{name}", {argument}, {rng.choice(AWKWARD)})'
    most = len(formals) + 2 * ("..." in formals)
    count = most if name.startswith(".") else min(most, rng.randint(1, 4))
    values = [rng.choice(AWKWARD if rng.random() < 0.6 else ORDINARY) for _ in range(count)]
    return f"`{name}`({', '.join(values)})"


def read_until_quiet(stream, seconds):
    """Gives the bytes that came, and whether the stream has ended."""
    log = bytearray()
    while select.select([stream], [], [], seconds)[0]:
        if not (chunk := os.read(stream.fileno(), 1 << 16)):
            return log, True
        log += chunk
    return log, False


def run_until_stopped(samsara, calls, folder):
    """Gives the number of calls that were begun, and what went wrong in the last, if anything."""
    script = Path(folder) / "calls.sam"
    script.write_text(HARNESS + "".join(f"attempt({i + 1}, quote({call}))\n" for i, call in enumerate(calls)))
    with subprocess.Popen(
        [samsara, "--memory", "200M", "--threads", "1", script],
        cwd=folder,
        env=os.environ | {"HOME": folder, "TMPDIR": folder},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        select.select([process.stderr], [], [])  # the first call has begun
        log, has_ended = read_until_quiet(process.stderr, PATIENCE_SECONDS)
        if not has_ended:
            process.send_signal(signal.SIGINT)
            rest, has_ended = read_until_quiet(process.stderr, GRACE_SECONDS)
            log += rest
        if not has_ended:
            process.kill()
    begun, _, message = log.decode(errors="replace").rpartition("\n@ ")[2].partition(" ")
    if process.returncode in GOOD_ENDINGS:
        return int(begun), None
    return int(begun), f"status {process.returncode} {message.strip()[:400]}" if has_ended else "no end"


def main():
    samsara = Path(sys.argv[1]).resolve() / "samsara"
    count, seed, pattern = sys.argv[2:] + ["3", "1", ""][len(sys.argv) - 2 :]
    if int(count) >= LONG_RUN:
        AWKWARD.extend(HUGE)
    calls = [f"try_code({seed}{i})" for i in range(100 * int(count)) if re.search(pattern, "try_code")]
    for name, formals, has_example in list_functions(samsara):
        if re.search(pattern, name):
            rng = random.Random(seed + name)
            calls += dict.fromkeys(random_call(rng, name, formals, has_example) for _ in range(int(count)))
    has_failed = not calls
    while calls:
        with tempfile.TemporaryDirectory() as folder:
            begun, fault = run_until_stopped(samsara, calls[:500], folder)
        if fault:
            print(f"{calls[begun - 1]}: {fault}", flush=True)
            has_failed = True
        calls = calls[begun:]
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
