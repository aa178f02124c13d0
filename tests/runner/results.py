"""The outcome of a test, and tests that are whole programs."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SECONDS_LIMIT = 600


@dataclass(frozen=True)
class Result:
    name: str
    fault: str = ""  # empty where the test passed


def run_program(name: str, command: list[Path]) -> list[Result]:
    """One result for each case that cmocka passes, and one for the program where it fails or has no cases."""
    try:
        done = subprocess.run(
            command,
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=SECONDS_LIMIT,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return [Result(name, str(error))]
    output = done.stdout.decode(errors="replace")
    passed = [Result(f"{name} {case}") for case in re.findall(r"^\[ +OK \] (.*)", output, re.MULTILINE)]
    if done.returncode == 0:
        return passed or [Result(name)]
    trouble = re.sub(r"^\[ RUN +\].*\n\[ +OK \].*\n", "", output, flags=re.MULTILINE)
    return [*passed, Result(name, f"exit status {done.returncode}\n{trouble}")]
