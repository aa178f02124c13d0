#!/usr/bin/env python3
"""One operation has many paths: at once, deferred, on views, on DRMs, on sparse matrices and in native loops. Seeded
trials with awkward cells take each of them, and must give R's value, type, attributes and warning.
Usage: paths_test.py BUILD [GENERATOR SIZE FIRST_SEED LAST_SEED]. With one seed, a generator prints its operands."""

import math
import os
import re
import subprocess
import sys
from pathlib import Path

RUNS = [
    ("dense", "small", 1, 1000),
    ("dense", "large", 1, 100),
    ("sparse", "small", 1, 400),
    ("programs", "small", 1, 400),
    ("programs", "large", 1, 30),
    ("loops", "small", 1, 100),
    ("lifted", "small", 1, 40),
]
MODES = {"small": ["", "defer-all,tile-rows=3"], "large": [""]}
# Patterns of a trial's code and R's outcome where samsara's may differ, by their reasons.
EXCEPTIONS = {
    "R drops the attributes of no cells": r"(pnorm|plogis|dnorm)\(.*\tdouble \(  \)",
    "a pending test that is NA throughout does not decide the type": r"ifelse\(.*\tlogical",
}


def trials(command, generator, size, first, last, mode=""):
    arguments = [*command, f"tests/system/paths/{generator}.sam", str(first), str(last), size]
    environment = os.environ | {"SAMSARA_TEST": mode, "OMP_WAIT_POLICY": "passive"}
    output = subprocess.run(arguments, env=environment, text=True, capture_output=True, check=False).stdout
    return [line.split("\t") for line in output.splitlines()]


def words_agree(word, expected):
    if word == expected or {word, expected} == {"NA", "NaN"}:  # R leaves it to the platform which of the two wins
        return True
    try:
        return math.isclose(float(word), float(expected), rel_tol=1e-9, abs_tol=1e-11)
    except ValueError:
        return False


def agree(outcome, expected):
    if outcome.startswith("an error") and expected.startswith("an error"):
        return True
    words, wanted = outcome.split(), expected.split()
    return len(words) == len(wanted) and all(map(words_agree, words, wanted))


def faults_of(samsara, generator, size, first, last):
    expected = trials(["Rscript", "scripts/samsara.R"], generator, size, first, last)
    for mode in MODES[size]:
        found = trials([samsara], generator, size, first, last, mode)
        if not len(found) == len(expected) == int(last) - int(first) + 1:
            yield f"{generator} {size} {mode}: stopped after {len(found)} trials, and R after {len(expected)}"
        for (seed, code, wanted), (_, _, outcome) in zip(expected, found, strict=False):
            is_excepted = any(re.search(pattern, f"{code}\t{wanted}") for pattern in EXCEPTIONS.values())
            if not is_excepted and not agree(outcome, wanted):
                yield f"{generator} {size} {seed}: {code}\n  R: {wanted}\n  {mode or 'default'}: {outcome}"


def main():
    samsara = Path(sys.argv[1]) / "samsara"
    faults = [fault for run in ([sys.argv[2:]] if sys.argv[2:] else RUNS) for fault in faults_of(samsara, *run)]
    print("\n".join(faults), end="")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
