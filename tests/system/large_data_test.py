#!/usr/bin/env python3
"""Data larger than the memory budget, and the memory that reading a file takes."""

import os
import pty
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1)).resolve()
SAMSARA = BUILD / "samsara"
OPERATIONS = Path("tests/scripts/clusters/operations.sam").resolve()
IS_SANITIZED = "SAMSARA_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
PRELUDE = """say <- function(...) cat(..., "")
    attempt <- function(x) tryCatch(format(x), error = conditionMessage)
    spilled <- function() runStats()$bytes_spilled
"""


class ScriptTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = os.environ | {"TMPDIR": str(self.folder), "OMP_WAIT_POLICY": "passive"}

    def output_of(self, *arguments):
        """Also keeps the peak resident memory in MB."""
        command = [SAMSARA, "--threads", "2", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=self.folder, env=self.environment, text=True, **pipes) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0, output)
        self.resident = usage.ru_maxrss / 1024
        return output.strip()

    def run_within(self, memory, code):
        return self.output_of("--memory", memory, "-e", PRELUDE + code)

    def assert_all_true(self, memory, code):
        printed = self.run_within(memory, code)
        self.assertEqual(set(printed.split()), {"TRUE"}, printed)


class Spilling(ScriptTest):
    def test_spilling_changes_no_bit(self):
        self.assertEqual(self.output_of("--memory", "5M", OPERATIONS, "40003"), self.output_of(OPERATIONS, "40003"))

    def test_files_pass_through_a_small_budget(self):
        code = """X <- drmRandom(1e5, 12, seed = 1)
            for (name in c("x.drm", "x.npy", "x.csv")) {
              writeMatrix(X, name)
              say(all(drmRead(name) == X))
            }
            for (name in c("t.drm", "t.npy")) {
              writeMatrix(t(X * 2), name)
              say(all(drmRead(name) == t(X) * 2))
            }
            say(attempt(collect(X)))"""
        printed = self.run_within("8M", code)
        self.assertEqual(printed, "TRUE " * 5 + "cannot collect 9.2 Mb of a DRM within the memory budget")
        self.assertEqual(len(list(self.folder.iterdir())), 5)

    def test_the_means_of_wide_rows_need_no_room_for_a_row(self):
        code = """for (shape in list(c(2, 6e5), c(100, 2e4))) {
              X <- drmRandom(shape[1], shape[2], seed = 1)
              say(all(abs(rowMeans(X^2) - rowSums(X^2) / ncol(X)) < 1e-12))
              say(all(abs(rowMeans(ifelse(X > 0.5, NA, X), na.rm = TRUE) - 0.25) < 0.01))
            }"""
        self.assert_all_true("4M", code)

    def test_an_absurd_size_is_refused(self):
        Path(self.folder, "x.edges").write_text("1 2000000000\n")
        self.assertIn("cannot spill", self.run_within("8M", "say(attempt(drmRandom(2e9, 2e9)))"))
        self.assertIn("cannot allocate", self.run_within("8M", 'say(attempt(drmRead("x.edges")))'))

    def test_a_stored_drm_gives_way_to_an_allocation(self):
        code = """X <- checkpoint(drmRandom(1e5, 4, seed = 1))
            total <- sum(X)
            say(spilled() == 0, length(runif(8e5)) > 0, spilled() > 3e6, sum(X + 0) == total)"""
        self.assert_all_true("8M", code)

    def test_sparse_matrices_and_keys_go_to_disk(self):
        code = """n <- 2e5
            A <- sparseMatrix(rep(1:n, 4), (1:(4 * n) * 7) %% 101 + 1, x = 1:(4 * n) %% 13 + 1)
            for (name in c("a.mtx", "a.svm")) writeMatrix(A, name)
            rownames(A) <- paste0("row", 1:n)
            writeMatrix(A, "a.drm")
            writeMatrix(as.matrix(A[, 1:8]), "dense.drm")
            writeMatrix(as.matrix(A[, 1:8]), "dense.csv")
            saveValue(list(sums = colSums(A), roots = sum(sqrt(A)), gram = as.matrix(crossprod(A[, 1:8]))), "known")"""
        self.output_of("-e", code)
        code = """known <- readValue("known")
            for (name in c("a.mtx", "a.svm", "a.drm")) {
              before <- spilled()
              A <- drmRead(name)
              say(spilled() > before, all(colSums(A) == known$sums), sum(sqrt(A)) == known$roots)
            }
            say(rownames(A)[2e5] == "row200000")
            rm(A)
            for (name in c("dense.drm", "dense.csv")) {
              X <- drmRead(name)
              say(all(crossprod(X) == known$gram), rownames(X * 2)[c(1, 2e5)] == c("row1", "row200000"))
            }"""
        self.assert_all_true("6M", code)

    @unittest.skipIf(IS_SANITIZED, "the sanitizers take memory of their own")
    def test_resident_memory_stays_near_the_budget(self):
        self.output_of("-e", "1")
        idle = self.resident
        tasks = Path("bench/large/tasks.sam").resolve()
        for task in ["make-drm", "ridge", "scale-crossprod", "k-means", "write-transpose", "check-transpose"]:
            self.output_of("--memory", "8M", tasks, ".", task, "600000", "21")
            self.assertLess(self.resident - idle, 200 if "transpose" in task or "make" in task else 32, task)


class Streaming(ScriptTest):
    WRITE = 'X <- drmRandom(1e5, 12, seed = 1); for (name in c("x.drm", "x.npy")) writeMatrix(X, name)\n'

    def setUp(self):
        super().setUp()
        self.output_of("-e", self.WRITE)

    def test_passes_read_the_file_itself_and_give_the_same_bits(self):
        code = """for (name in c("x.drm", "x.npy")) {
              X <- drmRead(name)
              n <- nrow(X)
              cat(sprintf("%a", c(
                sum(X), crossprod(X[, 2:4], X[, 1]), colMeans(X[-1, ] - X[-n, ]), X[c(n, 5, 77777), 3],
                colSums(X[X[, 1] > 0.5, ]), colSums(rbind(X[1:9000, ], 1, X)), X[70000:70001, 12]
              )), spilled(), "")
            }"""
        self.assertEqual(self.run_within("8M", code), self.run_within("1G", code))

    def test_other_uses_copy_the_file_once(self):
        code = """set.seed(1)
            X <- drmRead("x.drm")
            cat(sprintf("%a", c(crossprod(X[sample(nrow(X)), ], X[, 1]), sum(X[1:9, ] %*% t(X)), sum(X))))"""
        self.assertEqual(self.run_within("8M", code), self.run_within("1G", code))

    def test_writing_to_the_same_path_changes_no_value(self):
        code = """for (name in c("x.drm", "x.npy")) {
              X <- drmRead(name)
              writeMatrix(X[, 12:1] * 2, name)
              say(all(drmRead(name) == X[, 12:1] * 2))
              unlink(name)
              say(all(X == drmRandom(1e5, 12, seed = 1)))
            }"""
        self.assert_all_true("8M", code)

    def test_a_file_that_changes_gives_an_error(self):
        code = """X <- drmRead(commandArgs(TRUE)); cat(dim(X), "\n"); flush(stdout()); invisible(readLines("stdin", 1))
            say(attempt(sum(X)), attempt(X[5, 5]), attempt(writeMatrix(t(X), "t.drm")), file.exists("t.drm"))"""
        Path(self.folder, "script").write_text(PRELUDE + code)
        for name, change in [("x.drm", "cut"), ("x.npy", "overwrite")]:
            command = [SAMSARA, "--memory", "8M", "script", name]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            with subprocess.Popen(command, cwd=self.folder, env=self.environment, text=True, **pipes) as process:
                process.stdout.readline()
                with Path(self.folder, name).open("r+b") as file:
                    file.seek(5_000_000)
                    _ = file.truncate() if change == "cut" else file.write(bytes(8))
                printed = process.communicate("\n")[0]
            self.assertEqual(printed, f"'{name}' was changed while it was being read " * 3 + "FALSE ")

    def test_a_long_pass_shows_progress_on_a_terminal(self):
        screen, terminal = pty.openpty()
        code = "X <- drm(1:2e8); for (i in 1:50) X <- sin(X); sum(X)"
        with subprocess.Popen([SAMSARA, "--threads", "1", "-e", code], stderr=terminal) as process:
            os.close(terminal)
            shown = os.read(screen, 100)
            process.kill()
        os.close(screen)
        self.assertRegex(shown.decode(), r"computing \[=* *\] +\d+%")


class Checkpoints(ScriptTest):
    START = """passes <- function() runStats()$passes
        stored <- function() runStats()$bytes_stored
        recipe <- function(scale) exp(drm(outer(1:1e5 / 1e5, 1:4)) * scale)
        total <- max(recipe(1))
    """

    def test_none_stores_nothing(self):
        code = """X <- checkpoint(recipe(1), "NONE")
            for (i in 1:6) say(max(X * 2^i) == total * 2^i)
            say(stored() < 1e6, spilled() == 0)"""
        self.assert_all_true("1G", self.START + code)

    def test_disk_only_spills_what_would_fit(self):
        code = 'X <- checkpoint(recipe(1), "DISK_ONLY"); say(spilled() > 3e6, max(X) == total)'
        self.assert_all_true("1G", self.START + code)

    def test_memory_only_is_dropped_and_computed_again(self):
        code = """X <- checkpoint(recipe(1), "MEMORY_ONLY")
            say(stored() > 3e6, length(runif(8e5)) > 0, max(X) == total)
            kept <- lapply(1:6, function(scale) checkpoint(recipe(scale), "MEMORY_ONLY"))
            say(sapply(kept, max) == sapply(1:6, function(scale) max(recipe(scale))))
            uncache(kept[[6]])
            say(length(capture.output(explain(kept[[6]]))) > 6)
            for (i in 1:12) X <- checkpoint(X * 2, "MEMORY_ONLY")
            say(max(X) == total * 2^12, spilled() == 0)"""
        self.assert_all_true("8M", self.START + code)


class PeakOfReading(ScriptTest):
    def test_entries_in_any_order_and_however_crowded(self):
        code = """set.seed(1)
            count <- 1e5
            skewed <- function(n, power) as.integer(ceiling(n * runif(count)^power))
            shapes <- list(c(3e5, 3e5, 12, 1), c(3e5, 3e5, 12, 12), c(1, 5e4, 1, 3), c(2, 2, 1, 1), c(4e7, 4e7, 1, 1))
            for (shape in shapes) {
              entries <- cbind(skewed(shape[1], shape[3]), skewed(shape[2], shape[4]), sample(9, count, TRUE))
              write.table(entries, "a.edges", row.names = FALSE, col.names = FALSE)
              read <- readMatrix("a.edges", nrow = shape[1], ncol = shape[2])
              sums <- rowsum(entries[, 3], entries[, 1] * 4e7 + entries[, 2], reorder = FALSE)
              places <- entries[!duplicated(entries[, 1] * 4e7 + entries[, 2]), 1:2]
              say(nnzero(read) == nrow(places), all(read[places] == sums))
            }"""
        self.assert_all_true("1G", code)

    @unittest.skipIf(IS_SANITIZED, "it is slow there, and finds nothing more")
    def test_no_reader_takes_much_more_than_the_matrix(self):
        code = """set.seed(1)
            n <- 1e5
            entries <- cbind(sample(n, 15 * n, TRUE), sample(n, 15 * n, TRUE), sample(9, 15 * n, TRUE))
            market <- function(name, kind, entries) {
              banner <- paste("%%MatrixMarket matrix coordinate real", kind)
              writeLines(c(banner, paste(100000L, 100000L, nrow(entries))), name)
              write.table(entries, name, append = TRUE, row.names = FALSE, col.names = FALSE)
            }
            market("shuffled.mtx", "general", entries)
            market("symmetric.mtx", "symmetric", entries[1:(8 * n), ])
            market("repeats.mtx", "general", entries[c(1:(15 * n), 1:(n / 2)), ])
            market("hubs.mtx", "general", cbind(entries[, 1] %% 2000L + 1L, entries[, 2:3]))
            write.table(entries, "a.edges", row.names = FALSE, col.names = FALSE)
            for (name in c("sorted.mtx", "a.svm", "sparse.drm")) writeMatrix(readMatrix("shuffled.mtx"), name)
            X <- matrix(sample(9, 2e6, TRUE) + 0, ncol = 20)
            for (name in c("x.csv", "x.csv.gz", "x.npy", "x.drm", "x.mtx")) writeMatrix(X, name)
            for (name in c("wide.npy", "wide.drm")) writeMatrix(matrix(X, 2), name)"""
        self.output_of("-e", code)
        code = """x <- readMatrix(commandArgs(TRUE))
            peak <- runStats()$peak_bytes
            cat(peak / if (is.matrix(x)) 8 * length(x) else 12 * length(x@x) + 8 * nrow(x))"""
        for path in sorted(self.folder.iterdir()):
            with self.subTest(path.name):
                self.assertLess(float(self.output_of("-e", code, path)), 1.3)


if __name__ == "__main__":
    unittest.main()
