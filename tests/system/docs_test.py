#!/usr/bin/env python3
"""The manual is true: its examples print what it shows, its links lead somewhere, and the reference is up to date.

A block marked `r` or `c` is run where a block marked `output` follows it, and so is every `r` block of the tutorial.
The `r` blocks of one page share their variables.
"""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1)).resolve()
PAGES = sorted([*Path().glob("README.md"), *Path("docs").glob("*.md"), Path("samples/README.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\s*^```output\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
SEPARATOR = "<next block>\n"


def examples(page, language):
    blocks = (match.groups() for match in BLOCK.finditer(page.read_text()))
    return [
        (code, shown or "") for kind, code, shown in blocks if kind == language and (shown or page.stem == "tutorial")
    ]


def trimmed(text):
    return [line.rstrip() for line in text.splitlines()]


class Docs(unittest.TestCase):
    maxDiff = None

    def output_of(self, *command, stdin=""):
        done = subprocess.run(command, input=stdin, text=True, capture_output=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_scripts(self):
        self.assertTrue(examples(Path("docs/tutorial.md"), "r"))
        for page in PAGES:
            blocks = examples(page, "r")
            script = f"cat({SEPARATOR!r})\n".join(code for code, _ in blocks)
            with self.subTest(page=str(page)):
                printed = self.output_of(BUILD / "samsara", "--threads", "2", stdin=script)
                self.assertEqual(trimmed(printed), trimmed(SEPARATOR.join(shown for _, shown in blocks)))

    def test_c_programs(self):
        program = Path(self.enterContext(tempfile.TemporaryDirectory()), "example")
        flags = ["-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Werror", "-Iapi", f"-Wl,-rpath,{BUILD}"]
        for code, shown in examples(Path("docs/embedding.md"), "c"):
            self.output_of("cc", *flags, "-x", "c", "-", "-o", program, f"-L{BUILD}", "-lsamsara", stdin=code)
            self.assertEqual(self.output_of(program), shown)

    def test_links(self):
        for page in PAGES:
            targets = re.findall(r"\]\(([\w./-]+)[#)]", BLOCK.sub("", page.read_text()))
            self.assertEqual([target for target in targets if not (page.parent / target).exists()], [], page)

    def test_reference(self):
        generated = self.output_of(BUILD / "samsara", "scripts/reference.sam")
        stale = generated != Path("docs/reference.md").read_text()
        self.assertFalse(stale, "run: scripts/run scripts/reference.sam > docs/reference.md")


unittest.main()
