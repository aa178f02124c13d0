#!/usr/bin/env python3
"""The program's options, inputs and exit statuses, and the ridge sample."""

import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SAMSARA = Path(sys.argv.pop(1), "samsara").resolve()


def samsara(*arguments, stdin=""):
    return subprocess.run([SAMSARA, *arguments], input=stdin, text=True, capture_output=True, check=False)


class CommandLine(unittest.TestCase):
    def script(self, content):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "script.sam")
        path.write_bytes(content)
        return path

    def assert_prints(self, done, expected):
        self.assertEqual((done.stdout, done.stderr, done.returncode), (expected, "", 0))

    def assert_refuses(self, done, status, words):
        self.assertIn(words, done.stderr)
        self.assertEqual(done.returncode, status)

    def test_code_comes_from_options_files_and_pipes(self):
        self.assert_prints(samsara("-e", "x <- 1 # note", "-e", "x + 1"), "[1] 2\n")
        self.assert_prints(samsara(stdin="f <- function(x)\n  x\nf(3)\ninteractive()"), "[1] 3\n[1] FALSE\n")
        self.assert_prints(samsara(stdin=""), "")
        self.assert_prints(samsara(self.script(b"\xef\xbb\xbfx <- 'a\r\nb'\r\nnchar(x)\r\n")), "[1] 3\n")
        self.assert_prints(samsara("-e", "readLines('stdin')", stdin="data\n"), '[1] "data"\n')

    def test_errors_say_what_was_wrong(self):
        for code, words in [
            ("matrix(0, 2, 3) %*% 1:4", "the operands are 2 x 3 double and integer of length 4"),
            ("crossprod(diag(2), matrix(0, 3, 1))", "the product is 2 x 2 times 3 x 1"),
            ("as.matrix(iris) %*% 1", "one is 150 x 5 character"),
            ("diag(2) + diag(3)", "the operands are 2 x 2 double and 3 x 3 double"),
            ("sum + 1", "the operands are of class function and double of length 1"),
            ("diag(2)[1, 5]", "there is no column 5, only 2"),
            ("state.x77['Ohoi', ]", "there is no row 'Ohoi'"),
            ("(1:3)[1, 1]", "the value is integer of length 3"),
            ("mtcars[, c('hp', 'mgp')]", "there is no column 'mgp'"),
            ("1 %>% sqrt", "|>"),
            ("x <- 1\ny <- c(1, 2\nz <- 3", "a bracket on line 2 is still open"),
            ("f <- function() {\n  1\n", "a bracket on line 1 is still open"),
            ("if (TRUE) 1\nelse 2", "the line where its 'if' ends"),
            ("x <- “a”", "straight quotation marks"),
            ("f <- function(n) if (n) f(n - 1) else stop(); f(30)", "f(n - 1), 30 times, at"),
        ]:
            self.assert_refuses(samsara("-e", code), 1, words)
        self.assert_prints(
            samsara("-e", "cat(tryCatch(diag(2)[3, ], error = conditionMessage))"), "subscript out of bounds"
        )

    def test_a_script_finds_its_own_path(self):
        script = self.script(b"cat(commandArgs())")
        self.assert_prints(samsara(script, "a"), f"samsara --file={script} --args a")

    def test_a_prompt_on_a_pipe_outlives_errors(self):
        done = samsara("--interactive", stdin="x <- c(1,\n2)\nstop('broken')\nsum(x)\n")
        self.assert_refuses(done, 0, "broken")
        self.assertEqual(done.stdout.partition("\n")[2], "> + > > [1] 3\n> \n")

    def test_a_script_is_a_program_with_arguments_of_its_own(self):
        script = self.script(b"#!/usr/bin/env samsara\ncommandArgs(TRUE)\n")
        script.chmod(0o700)
        path = {"PATH": f"{SAMSARA.parent}:{os.environ['PATH']}"}
        done = subprocess.run([script, "--help", "b c"], env=path, text=True, capture_output=True, check=False)
        self.assert_prints(done, '[1] "--help" "b c"   \n')

    def test_an_error_goes_to_stderr_with_status_1(self):
        done = samsara(self.script(b"1\nstop('broken')\n2\n"))
        self.assert_refuses(done, 1, "broken")
        self.assertEqual(done.stdout, "[1] 1\n")
        self.assertEqual(samsara("-e", "quit(status = 7)").returncode, 7)

    def test_a_syntax_error_shows_its_place_and_runs_nothing(self):
        done = samsara(self.script(b"1\nx <- c(1, 2))\n"))
        self.assert_refuses(done, 1, "script.sam:2:13")
        line, caret = done.stderr.splitlines()[-2:]
        self.assertEqual((line[-13:], caret.index("^"), done.stdout), ("x <- c(1, 2))", len(line) - 1, ""))

    def test_what_is_no_script_is_refused(self):
        self.assert_refuses(samsara("no-such.sam"), 1, "cannot open 'no-such.sam'")
        self.assert_refuses(samsara("samples"), 1, "cannot read 'samples'")
        self.assert_refuses(samsara(self.script(b"1\0")), 1, "NUL byte")

    def test_wrong_options_give_status_2(self):
        for option, value in (("--threads", "0"), ("--threads", "2x"), ("--memory", "lots"), ("--memory", "-1G")):
            self.assert_refuses(samsara(option, value, "-e", "1"), 2, f"{option} takes")
        self.assert_refuses(samsara("--fast"), 2, "--help")

    def test_limits(self):
        code = "x <- runif(1e6); x[1] <- 0"
        self.assert_prints(samsara("--memory", "1.5G", "-e", code), "")
        self.assertEqual(samsara("--memory", "1M", "-e", code).returncode, 1)
        self.assertEqual(samsara("--no-files", "-e", "readLines('CMakeLists.txt')").returncode, 1)

    def test_the_manuals_name_every_option(self):
        self.assertRegex(samsara("--version").stdout, r"^samsara \d+\.\d+\.\d+\n$")
        options = [word for word in samsara("--help").stdout.split() if word.startswith("--")]
        self.assertIn("--threads", options)
        for manual in ("docs/command-line.md", "docs/samsara.1"):
            text = Path(manual).read_text().replace("\\-", "-")
            self.assertEqual([option for option in options if option not in text], [], manual)

    def test_lost_output_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([SAMSARA, "-e", "1"], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
        self.assert_refuses(done, 1, "could not be written")

    def test_an_interrupt_gives_status_130(self):
        command = [SAMSARA, "-e", "message('running'); repeat {}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            process.stderr.readline()
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(), 130)

    def test_check_lists_what_is_lacking_and_runs_nothing(self):
        source = """library(ggplot2); cat("ran")
            fit <- function(x, ...) helper(x) + offset_value + setGeneric(x)
            helper <- function(x) rev(x)$field + with(x, column) + stats::runif(1) + data.table::fread(x)
            for (i in 1:2) shade(x) <- matrix(i, nr = 1, sideways = TRUE) + setGeneric(y ~ z)"""
        done = samsara("--check", stdin=source)
        self.assertEqual(
            (done.stdout.splitlines(), done.returncode),
            (
                [
                    "<stdin>:1:1: samsara has no package 'ggplot2'",
                    "<stdin>:2:47: samsara has no object 'offset_value'",
                    "<stdin>:2:64: samsara has no function 'setGeneric'",
                    "<stdin>:3:96: samsara has no package 'data.table'",
                    "<stdin>:4:37: samsara has no function 'shade<-'",
                    "<stdin>:4:40: samsara's matrix() has no argument 'sideways'",
                ],
                1,
            ),
        )
        self.assert_prints(samsara("--check", "samples/ridge.sam"), "")
        self.assert_prints(samsara("--check", "-e", "library(parallel)"), "")
        self.assert_prints(samsara("--check", "-e", "load('a.RData'); as.numeric(gap, units = 'days')"), "")

    def test_the_ridge_sample_prints_what_r_computes(self):
        fit = """data <- as.matrix(read.csv("samples/swiss.csv")); X <- cbind(data[, 1:5], intercept = 1)
                 drop(solve(crossprod(X) + diag(0.1, 6), crossprod(X, data[, 6])))"""
        in_r = subprocess.check_output(["Rscript", "-"], input=fit, text=True)
        self.assert_prints(samsara("samples/ridge.sam"), in_r)
        explained = samsara("--explain", "samples/ridge.sam", "samples/swiss.csv", "2")
        self.assertIn("OpAtA", explained.stdout + explained.stderr)


unittest.main()
