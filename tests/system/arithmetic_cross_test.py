#!/usr/bin/env python3
"""Every operator and summary, crossed with awkward operands, gives R's value, attributes and warning, both at once and
deferred. The exceptions are listed here. Usage: arithmetic_cross_test.py BUILD"""

import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
EMPTY = r"(NULL|(logical|integer|numeric|complex|character|list)\(\)|matrix\(0, 0, 2\))"
# Patterns of the calls that may differ, by their reasons.
EXCEPTIONS = {
    "there are no cells to refuse": r"^\w+\(complex\(\)\)",
    "the empty result has other attributes": rf"^(pmin|pmax)\(.*{EMPTY}|^log\(matrix\(0, 0, 2\)",
    "R takes what its manual rules out": r"^(pm..|median|ifelse|log)\(.*(list\((1, 2L)?\)|factor)|^var\(.*\di|"
    r"^(round|signif|log)\(.*(\di|complex)|^log2\(c\(0\+0i|^log10\(c\(0\+0i|%\*% matrix\(0, 0, 2\)",
    "samsara takes what R refuses": r"^sd\(list|^list\(1, 2L\) .* list\(1, 2L\)",
    "a side of a branch cut, or no warning": r'^atan2\(.*(, 0\+1i|0\+[02]i|"b".*complex|complex.*"b"|i, factor)',
    "R's count of digits overflows": r"^signif\(.*, c\(1e\+15",
    "NaN among strings": r"""^pm..\((.*NaN.*"|.*".*NaN)""",
    "R adds names to the dimnames": r"^!array",
    "a deferred test that is NA throughout does not decide the type": r"""^ifelse\((NA|NaN|"1"|c\("b")""",
}
# log(x, base) warns as log(x) / log(base) does, and any() goes on to coerce where its answer is still pending.
OTHER_WARNINGS = r"^(log|any)\(.*, "


def outcomes(*command, **environment):
    arguments = [*command, HERE / "cross/arithmetic.sam"]
    lines = subprocess.check_output(arguments, env=os.environ | environment, text=True).splitlines()
    return [line.split("\t") for line in lines]


def agree(call, outcome, expected):
    if "NA" in call and re.search(r"NaN|^sum\(c\(Inf|^log", call):  # R leaves it to the platform which of the two wins
        outcome, expected = outcome.replace("NaN", "NA"), expected.replace("NaN", "NA")
    if re.search(OTHER_WARNINGS, call):
        outcome, expected = outcome.removesuffix(" and a warning"), expected.removesuffix(" and a warning")
    return outcome == expected or any(re.search(pattern, call) for pattern in EXCEPTIONS.values())


def main():
    samsara = Path(sys.argv[1]) / "samsara"
    expected = outcomes("Rscript", HERE.parent.parent / "scripts/samsara.R")
    faults = [
        f"{call}\n  R: {wanted}\n  {mode or 'default'}: {outcome}"
        for mode in ("", "defer-all")
        for (call, wanted), (_, outcome) in zip(expected, outcomes(samsara, SAMSARA_TEST=mode), strict=True)
        if not agree(call, outcome, wanted)
    ]
    print("\n".join(faults[:12]), end="")
    return 1 if faults or not expected else 0


if __name__ == "__main__":
    sys.exit(main())
