#!/usr/bin/env python3
"""What docs/limits.md says: input within the limits runs, input past them is refused, and endless work can be
interrupted, each with little memory and processor time. Usage: limits_test.py BUILD"""

import os
import resource
import signal
import subprocess
import sys
import unittest
from pathlib import Path

SAMSARA = Path(sys.argv.pop(1)) / "samsara"
CPU_SECONDS, RESIDENT_KB = 10, 400_000
NESTED_LIST = "x <- NULL; for (i in 1:2e5) x <- list(x); "
NESTED_CALL = "x <- 1; for (i in 1:2e5) x <- call('-', x); "
SHARED_LIST = "x <- list(1); for (i in 1:60) x <- list(x, x); "

ACCEPTED = {
    "(" * 4900 + "7" + ")" * 4900: "7",
    "+".join(["1"] * 4900): "4900",
    "x <- 4000; " + " else ".join(f"if (x == {i}) {i}" for i in range(4001)): "4000",
    "length(c(" + ",".join(["1.5"] * 100_000) + "))": "100000",
    "f <- function() {" + ";".join(f"v{i} <- {i}" for i in range(5000)) + "; v1 + v4999}; f()": "5000",
    "f <- function(n) if (n == 0) 0 else 1 + f(n - 1); f(4900)": "4900",
    "f <- function(n) if (n == 0) 7 else tryCatch(sapply(n - 1, f), error = stop); f(500)": "7",
    NESTED_LIST + "n <- 0L; while (!is.null(x)) { x <- x[[1]]; n <- n + 1L }; n": "200000",
    "e <- new.env(); for (i in 1:3e5) e[[as.character(i)]] <- i; length(e)": "300000",
    "length(numeric(2^50)) == 2^50": "TRUE",
    "which(seq_len(2^31 + 2) > 2^31 + 1) == 2^31 + 2": "TRUE",
    "nrow(matrix(0, 2^31 - 1, 1000))": "2147483647",
}
REFUSED = {
    "(" * 5001 + "7" + ")" * 5001: "5000 levels deep",
    "+".join(["1"] * 100_000): "5000 levels deep",
    "f <- function(n) f(n + 1); f(1)": "nested too deeply",
    "options(expressions = 5e5); f <- function(n) sapply(n + 1, f); f(1)": "C stack usage",
    "f <- function() withCallingHandlers(stop('a'), error = function(e) f()); f()": "C stack usage|nested too deeply",
    NESTED_LIST + "unlist(x)": "C stack usage",
    NESTED_LIST + "saveValue(x, tempfile())": "C stack usage",
    NESTED_CALL + "eval(x)": "C stack usage",
    "repeat sink(tempfile())": "sink stack is full",
    "runif(1e12)": "cannot allocate",
    "x <- 1; repeat x <- c(x, x)": "cannot allocate",
    "s <- 'a'; repeat s <- paste0(s, s)": "cannot allocate",
    "x <- NULL; repeat x <- list(x, new.env())": "small objects take",
    "seq_len(2^53)": "too long a vector",
    "matrix(0, 2^31, 2)": "too large",
    "sparseMatrix(1, 1, x = 1, dims = c(2^31, 2))": "dim",
    "sort(1:3e9)": "2\\^31",
    "for (i in 1:3e9) break": "at most 2147483647 steps",
    "table(1:1e5, 1:1e5)": "2\\^31",
    "strrep('ab', 2e9)": "2\\^31",
    "sprintf('%1000000000d', 1L)": "too large",
    "svd(matrix(1, 23170, 23170))": "LAPACK's workspace|cannot allocate",
    "grepl('(a+)+$', paste0(strrep('a', 60), 'b'))": "too costly",
    "n <- 4e4; i <- sample(n, 4 * n, TRUE); j <- sample(n, 4 * n, TRUE); "
    "solve(sparseMatrix(c(i, j, 1:n), c(j, i, 1:n), x = runif(9 * n)), numeric(n))": "LU factor",
}
# Each would take minutes or more.
ENDLESS = {
    SHARED_LIST: "unlist(x)",
    "tol <- -2147483647L; ": ".brentMinimum(sum, 3, 2L, tol)",
    "x <- seq_len(1e14); ": "sum(sqrt(x))",
    "S <- as(matrix(1, 1000, 1000), 'CsparseMatrix') / 1000; ": "nnzero(Reduce(`%*%`, rep(list(S), 1000)))",
}


def start(script):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen([SAMSARA, "--threads", "1", "--memory", "100M"], text=True, preexec_fn=cap, **pipes)
    process.stdin.write(script)
    process.stdin.close()
    return process


class Limits(unittest.TestCase):
    def finish(self, process, status):
        with process:
            output = process.stdout.read()
            _, ending, usage = os.wait4(process.pid, 0)
        self.assertEqual(os.waitstatus_to_exitcode(ending), status, output[:300])
        self.assertLess(usage.ru_maxrss, RESIDENT_KB)
        return output

    def test_input_within_the_limits_runs(self):
        for script, value in ACCEPTED.items():
            with self.subTest(script[-80:]):
                self.assertEqual(self.finish(start(script), 0), f"[1] {value}\n")

    def test_input_past_them_is_refused(self):
        for script, message in REFUSED.items():
            with self.subTest(script[-80:]):
                self.assertRegex(self.finish(start(script), 1), message)

    def test_a_script_goes_on_after_running_out_of_objects(self):
        script = (
            "x <- NULL; r <- try(repeat x <- list(x, new.env()), silent = TRUE); rm(x); sum(lengths(as.list(1:1e5)))"
        )
        self.assertEqual(self.finish(start(script), 0), "[1] 100000\n")

    def test_endless_work_can_be_interrupted(self):
        for setup, work in ENDLESS.items():
            with self.subTest(work):
                process = start(f"{setup}{{ message('running'); {work} }}")
                process.stdout.readline()
                with self.assertRaises(subprocess.TimeoutExpired):
                    process.wait(0.2)
                process.send_signal(signal.SIGINT)
                self.finish(process, 128 + signal.SIGINT)


unittest.main()
