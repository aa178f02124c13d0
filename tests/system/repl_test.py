#!/usr/bin/env python3
"""The prompt, through a real pseudo-terminal."""

import fcntl
import os
import pty
import select
import signal
import struct
import sys
import tempfile
import termios
import unittest
from pathlib import Path

SAMSARA = str(Path(sys.argv.pop(1), "samsara").resolve())
PATIENCE = 20
UP, LEFT, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x03", "\x04"


class Terminal:
    def __init__(self, home, columns=80, **environment):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execve(SAMSARA, [SAMSARA], {"HOME": home, "TERM": "xterm", "LC_ALL": "C"} | environment)
        self.unread = b""
        self.status = None
        self.await_prompt()

    def read_until(self, text):
        """All that is shown before the text."""
        while text.encode() not in self.unread:
            if not select.select([self.fd], [], [], PATIENCE)[0]:
                raise TimeoutError(f"no {text!r} after {self.unread!r}")
            self.unread += os.read(self.fd, 65536).replace(b"\r", b"")
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def await_prompt(self, prompt="> "):
        """Keys may come once the editor has taken the terminal out of line mode."""
        shown = self.read_until("\n" + prompt)
        while termios.tcgetattr(self.fd)[3] & termios.ICANON:
            select.select([], [], [], 0.001)
        return shown

    def press(self, keys):
        os.write(self.fd, keys.encode())

    def enter(self, keys, prompt="> "):
        """What the line prints."""
        self.press(keys + "\r")
        return self.await_prompt(prompt).partition("\n")[2]

    def finish(self, keys):
        self.press(keys)
        self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.status

    def close(self):
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        os.close(self.fd)


class Prompt(unittest.TestCase):
    def setUp(self):
        self.home = self.enterContext(tempfile.TemporaryDirectory())

    def start(self, **settings):
        terminal = Terminal(self.home, **settings)
        self.addCleanup(terminal.close)
        return terminal

    def test_input_spans_lines(self):
        terminal = self.start()
        terminal.enter("f <- function(x) {", "+ ")
        terminal.enter("\tx * 2", "+ ")
        self.assertEqual(terminal.enter("}"), "")
        self.assertEqual(terminal.enter("f(21); interactive()"), "[1] 42\n[1] TRUE")
        self.assertEqual(terminal.enter("nchar('größe')"), "[1] 5")
        self.assertEqual(terminal.enter("g <- 1; rm(f); ls()"), '[1] "g"')
        self.assertEqual(terminal.finish("q(status = 3)\r"), 3)

    def test_errors_do_not_end_it(self):
        terminal = self.start(NO_COLOR="1")
        self.assertIn("unexpected ')'", terminal.enter("1 + )"))
        shown = terminal.enter("x <- 5; stop('broken')")
        self.assertIn("broken", shown)
        self.assertNotIn("\x1b", shown)
        self.assertEqual(terminal.enter("x"), "[1] 5")
        self.assertEqual(terminal.finish(CTRL_D), 0)

    def test_errors_are_coloured(self):
        self.assertIn("\x1b[1;31mError", self.start().enter("stop('broken')"))

    def test_lines_are_edited_and_history_lasts(self):
        first, second = self.start(), self.start()
        self.assertEqual(first.enter(f"1 + 3{LEFT}2"), "[1] 24")
        second.enter("'other prompt'")
        first.finish(CTRL_D)
        self.assertEqual(self.start().enter(UP + UP), "[1] 24")
        self.assertEqual(Path(self.home, ".samsara_history").stat().st_mode & 0o777, 0o600)

    def test_tab_completes(self):
        terminal = self.start()
        Path(self.home, "numbers.txt").write_text("seven\n")
        terminal.enter("fitted_model <- list(weights = 7)")
        self.assertEqual(terminal.enter("fitted_m\t$w\t"), "[1] 7")
        self.assertEqual(terminal.enter("colSums(cbind(c(NA, 1)), na.r\tTRUE)"), "[1] 1")
        self.assertIn('[1] "seven"', terminal.enter(f"readLines('{self.home}/nu\t')"))
        terminal.press("col\t")
        terminal.read_until("colMeans")
        terminal.read_until("colSums")

    def test_help(self):
        shown = self.start().enter("?crossprod")
        self.assertRegex(shown, r"(?s)^crossprod\(x, y.*Example:")

    def test_ctrl_c_stops_work_and_keeps_variables(self):
        terminal = self.start()
        terminal.enter("kept <- 11")
        for work in ("repeat {}", "sum(sin(outer(1:1e6, 1:1e6, '+')))"):
            terminal.press(f"cat(toupper('running\\n')); {work}\r")
            terminal.read_until("RUNNING")
            terminal.press(CTRL_C)
            self.assertIn("Interrupted", terminal.await_prompt())
        self.assertEqual(terminal.enter("kept"), "[1] 11")

    def test_ctrl_c_drops_unfinished_input(self):
        terminal = self.start()
        terminal.enter("c(1,", "+ ")
        terminal.press("2")
        terminal.read_until("2")
        terminal.press(CTRL_C)
        terminal.await_prompt()
        self.assertEqual(terminal.enter("3"), "[1] 3")

    def test_only_the_corner_of_a_huge_matrix_is_computed(self):
        lines = self.start(columns=50).enter("outer(1:1e6, 1:1e6, '+') / 2").splitlines()
        self.assertEqual(lines[0], "1,000,000 x 1,000,000 double matrix, in core")
        self.assertEqual(lines[2].split()[:3], ["[1,]", "1.0", "1.5"])
        self.assertLessEqual(max(map(len, lines[:-1])), 50)


unittest.main()
