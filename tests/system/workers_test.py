#!/usr/bin/env python3
"""Closures on threads and ranks: what they send and hold, and how they end. All traffic stays on this machine."""

import os
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from runner.ranks import has_mpi, launcher

BUILD = Path(sys.argv.pop(1)).resolve()
SAMSARA = BUILD / "samsara"
PASSIVE = os.environ | {"OMP_WAIT_POLICY": "passive"}
# Each item is long enough to be shipped.
FAILING = """check <- function(i) {
  Sys.sleep(0.005)
  if (i == 2) warning("second")
  if (i == 3) log("a")
}
cat("before")
results <- mclapply(1:4, function(i) check(i))"""
DRAWING = """set.seed(1)
X <- drmRandom(5e4, 4, seed = 1)
noisy <- mapBlock(X, function(keys, block) block * rgamma(length(block), 2) + runif(1))
means <- mclapply(1:12, function(i) colMeans(noisy[sample(5e4, replace = TRUE), ]))
total <- allreduceBlock(noisy, function(keys, block) sum(block))
cat(sprintf("%a", c(colSums(noisy), unlist(means), total, runif(1))))"""


def run(*command):
    return subprocess.run(
        command, env=PASSIVE, stdin=subprocess.DEVNULL, text=True, capture_output=True, timeout=120, check=False
    )


class WorkersTest(unittest.TestCase):
    def output_of(self, *command):
        done = run(*command)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout


class Threads(WorkersTest):
    def test_the_bits_do_not_depend_on_the_threads(self):
        alone = self.output_of(SAMSARA, "--threads", "1", "-e", DRAWING)
        self.assertEqual(self.output_of(SAMSARA, "--threads", "3", "-e", DRAWING), alone)
        self.assertEqual(self.output_of(SAMSARA, "--threads", "9", "-e", DRAWING), alone)

    def test_an_error_is_reported_where_it_was_written(self):
        alone, shared = (run(SAMSARA, "--threads", threads, "-e", FAILING) for threads in "13")
        self.assertEqual((shared.returncode, shared.stdout, shared.stderr), (1, "before", alone.stderr))
        self.assertIn("at <command line>:4:15", shared.stderr)

    def test_a_captured_matrix_is_not_copied(self):
        code = """X <- matrix(runif(2e6), 2000)
            cells <- mclapply(1:8, function(i) { Sys.sleep(0.005); X[i, 1] })
            X[1, 1] <- 0
            cat(runStats()$peak_bytes < 2e7)"""
        self.assertEqual(self.output_of(SAMSARA, "--threads", "4", "-e", code), "TRUE")

    def test_a_drm_larger_than_memory_streams_through(self):
        code = """X <- drmRandom(2e5, 10, seed = 1, partitions = 40)
            Y <- mapBlock(X, function(keys, block) cbind(block, keys))
            cat(is.drm(Y), all(Y[, 1:10] == X), allreduceBlock(Y, function(keys, block) all(block[, 11] == keys), all),
                unlist(mclapply(1:2, function(i) sum(Y[, 11]) * i)))"""
        printed = self.output_of(SAMSARA, "--threads", "2", "--memory", "8M", "-e", code)
        self.assertEqual(printed, "TRUE TRUE TRUE 20000100000 40000200000")

    def test_ctrl_c_stops_the_workers(self):
        code = "cat('ready\\n'); flush(stdout()); mclapply(1:4, function(i) repeat {})"
        command = [SAMSARA, "--threads", "3", "-e", code]
        with subprocess.Popen(command, env=PASSIVE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            self.assertEqual(process.stdout.readline(), b"ready\n")
            time.sleep(0.05)  # the outcome is the same where the workers have not begun
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.communicate(timeout=60), (b"", b"Interrupted\n"))


@unittest.skipUnless(has_mpi(BUILD), "there is no MPI")
class Ranks(WorkersTest):
    def test_the_bits_do_not_depend_on_the_ranks(self):
        alone = self.output_of(SAMSARA, "--threads", "1", "-e", DRAWING)
        self.assertEqual(self.output_of(*launcher(3), SAMSARA, "--threads", "2", "-e", DRAWING), alone)

    def test_rows_stay_and_captures_are_sent_once(self):
        code = """sent <- function(work) { start <- runStats(); force(work); runStats()$bytes_sent - start$bytes_sent }
            X <- drmRandom(4e5, 10, seed = 1)
            cat(sent(colSums(mapBlock(X, function(keys, block) sqrt(block)))) < 1e5, "")
            S <- drmRandom(2e4, 1000, density = 0.05, seed = 1)
            cat(sent(colSums(mapBlock(S, function(keys, block) block^2))) < 1e6, "")
            table <- runif(1e6)
            look.up <- function() allreduceBlock(X, function(keys, block) sum(table[keys]))
            cat(round(c(sent(look.up()), sent(look.up())) / 8e6))"""
        self.assertEqual(self.output_of(*launcher(2), SAMSARA, "-e", code), "TRUE TRUE 1 0")

    def test_a_failed_allocation_on_one_rank_is_an_ordinary_error(self):
        code = """X <- drmRandom(8, 2)
            cat(tryCatch(mapBlock(X, function(keys, block) block + sort(runif(1e6))[1]), error = conditionMessage), "")
            cat(sum(mapBlock(X, function(keys, block) keys)))"""
        printed = self.output_of(*launcher(1), SAMSARA, "-e", code, ":", "-n", "1", SAMSARA, "--memory", "4M")
        self.assertEqual(printed, "cannot allocate vector of size 7.6 Mb 36")


if __name__ == "__main__":
    unittest.main()
