#!/usr/bin/env python3
"""The heap profiler, the collector's report, and the release of dead matrices."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SAMSARA = Path(sys.argv.pop(1), "samsara").resolve()
LEAK = """busy <- runif(1e5)
leak <- runif(1e5) # <script>"
print(leak[1] < 2)
for (round in 1:20) {
  scratch <- runif(1e5)
  for (i in 1:500) last <- busy[i] + scratch[i]
}
"""


def samsara(*arguments):
    return subprocess.run([SAMSARA, *arguments], text=True, capture_output=True, check=True)


class Memory(unittest.TestCase):
    def profile(self, name):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), name)
        samsara("--heap-profile", path, "-e", LEAK)
        return path.read_text()

    def test_a_planted_leak_ranks_first(self):
        lines = json.loads(self.profile("heap.json"))["lines"]
        self.assertEqual((lines[0]["line"], lines[0]["advice"]), (2, "rm(leak) after line 3"))
        self.assertEqual([line["advice"] for line in lines if line["line"] == 1], [""])

    def test_the_page_keeps_source_as_text(self):
        page = self.profile("heap.html")
        self.assertIn("rm(leak) after line 3", page)
        self.assertNotIn("<script>", page)

    def test_the_report_counts_collections(self):
        report = samsara("--gc-report", "-e", "for (i in 1:2e4) { e <- new.env(); e$me <- e }").stderr
        self.assertRegex(report, r"minor +[1-9]")
        self.assertIn("the best of these", report)

    def test_a_dead_matrix_goes_before_the_next_is_made(self):
        code = "f <- function() { g <- function() 1; x <- runif(1e6); x[1] }; for (i in 1:5) f()"
        self.assertEqual(samsara("-e", code + "; gcStats()$peak_payload_bytes < 9e6").stdout, "[1] TRUE\n")

    def test_string_keys_add_few_objects(self):
        code = "before <- gcStats()$live_objects; X <- drm(matrix(0, 1e5, 1, dimnames = list(paste0('k', 1:1e5))))"
        self.assertEqual(samsara("-e", code + "; gcStats()$live_objects - before < 1000").stdout, "[1] TRUE\n")


if __name__ == "__main__":
    unittest.main()
