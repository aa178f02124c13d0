#!/usr/bin/env python3
"""The same script on several ranks, and on data larger than the memory budget. All traffic stays on this machine."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from runner.ranks import LOOPBACK, has_mpi, launcher

BUILD = Path(sys.argv.pop(1)).resolve()
SAMSARA = BUILD / "samsara"
OPERATIONS = Path("tests/scripts/clusters/operations.sam").resolve()
CONFIGURATION = (BUILD / "CMakeCache.txt").read_text()
SPARSE = OPERATIONS.with_name("sparse.sam")
TRAFFIC = Path("tests/system/clusters/traffic.sam").resolve()

OVERFLOWING_CHAIN = """X <- checkpoint(drmRandom(4e4, 60) * 1e250)
    cat(range(X %*% matrix(runif(3600) * 1e100, 60) %*% (runif(60) * 1e-200)))"""

# The file would take far longer than the test waits.
ENDLESS_WRITING = """X <- drmRandom(1e6, 1, seed = 1) %*% t(1:100)
cat("ready\\n"); flush(stdout())
writeMatrix(X, "x.csv.gz")"""

HOST = r"""
#include <mpi.h>
#include <samsara.h>
int main(void) {
    int rank = 0, failed = 0;
    bool has_served = false;
    MPI_Comm pair;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, rank, &pair);
    if (rank > 0) {
        sam_state *sam = sam_open(NULL);
        failed = sam_join_cluster(sam, NULL, pair, &has_served) ||
                 (!has_served && sam_eval(sam, "cat(runStats()$ranks, sum(drmRandom(1e5, 2) < 1))", NULL));
        sam_close(sam);
    }
    MPI_Finalize();
    return failed;
}
"""


class ScriptTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output_of(self, *command, **variables):
        env = os.environ | {"TMPDIR": str(self.folder)} | variables
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            text=True,
            capture_output=True,
            timeout=60,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout


class LargerThanMemory(ScriptTest):
    def test_huge_cells_keep_a_chain_as_written(self):
        self.assertEqual(self.output_of(SAMSARA, "--memory", "8M", "-e", OVERFLOWING_CHAIN), "Inf Inf")


@unittest.skipUnless(has_mpi(BUILD), "there is no MPI")
class Ranks(ScriptTest):
    def test_neither_plans_nor_bits_depend_on_the_ranks(self):
        dense = (SAMSARA, "--explain", OPERATIONS, "40003")
        alone = self.output_of(*dense)
        self.assertRegex(alone, "on ranks: .* 288 bytes of sums come from each")
        self.assertEqual(self.output_of(*launcher(2), *dense), alone)
        self.assertEqual(self.output_of(*launcher(3, LOOPBACK), *dense, SAMSARA_TEST="message-bytes=10000"), alone)

    def test_nor_do_those_of_sparse_drms(self):
        sparse = (SAMSARA, "--explain", SPARSE, "10007")
        self.assertEqual(self.output_of(*launcher(3), *sparse), self.output_of(*sparse))

    def test_each_operation_sends_what_it_must(self):
        self.assertEqual(self.output_of(*launcher(3), SAMSARA, TRAFFIC), "")

    def test_ridge_sends_little_whatever_the_rows(self):
        code = """for (n in c(500, 3001, 30011, 400007)) {
              data <- drmRandom(n, 21, seed = 1)
              before <- runStats()$bytes_sent
              X <- cbind(data[, 1:20], 1)
              beta <- solve(t(X) %*% X + diag(21), t(X) %*% data[, 21])
              cat(all(is.finite(beta)) && runStats()$bytes_sent - before < 3e5, "")
            }"""
        self.assertEqual(self.output_of(*launcher(5), SAMSARA, "-e", code), "TRUE " * 4)

    def test_shares_spill(self):
        code = """X <- drmRandom(3e5, 10, seed = 1)
            Y <- checkpoint(X[3e5:1, ] * 2)
            cat(sprintf("%a", c(crossprod(X, Y), sum(drm(t(Y))))), runStats()$bytes_spilled > 4e7)"""
        alone = self.output_of(SAMSARA, "-e", code).replace("FALSE", "TRUE")
        self.assertEqual(self.output_of(*launcher(2), SAMSARA, "--memory", "16M", "-e", code), alone)

    def test_a_summary_needs_room_for_one_column(self):
        code = "for (columns in c(10, 30)) print(summary(drmRandom(6e4, columns, seed = 1)))"
        alone = self.output_of(SAMSARA, "-e", code)
        self.assertEqual(self.output_of(*launcher(2), SAMSARA, "--memory", "8M", "-e", code), alone)

    def test_tiny_tiles_and_more_ranks_than_rows(self):
        scripts = [OPERATIONS, Path("tests/scripts/cases/partitions.sam").resolve()]
        code = "".join(path.read_text() for path in scripts) + "print(sum(drmRandom(2, 3) < 1))"
        expected = "".join(path.with_suffix(".out").read_text() for path in scripts) + "[1] 6\n"
        self.assertEqual(
            self.output_of(*launcher(5), SAMSARA, "-e", code, SAMSARA_TEST="defer-all,tile-rows=3"), expected
        )

    def test_ranks_read_their_own_rows_and_send_only_sums(self):
        code = """writeMatrix(drmRandom(2e5, 11, seed = 1), "x.npy")
            before <- runStats()$bytes_sent
            data <- drmRead("x.npy")
            X <- data[, -1]
            beta <- solve(t(X) %*% X + diag(10), t(X) %*% data[, 1])
            cat(all(is.finite(beta)), runStats()$bytes_sent - before < 1e6, "")
            cat(all(data == drmRandom(2e5, 11, seed = 1)))"""
        self.assertEqual(self.output_of(*launcher(2), SAMSARA, "-e", code), "TRUE TRUE TRUE")

    def test_each_rank_reads_and_writes_only_its_part_of_a_file(self):
        parts = Path(self.folder, "parts")
        parts.mkdir()
        for part in range(3):
            rows = (f'"k\n{part}.{row}";{row},5;-;{part}\n' for row in range(9000 * part))
            Path(parts, f"part-{part}.csv").write_text("key;a;b;c\n" + "".join(rows))
        code = """X <- drmRead("parts", row.names = "key", columns = c(4, 2, 3), na.strings = "-")
            whole <- readMatrix("parts", row.names = "key", columns = c(4, 2, 3), na.strings = "-")
            Y <- drmRandom(1e5, 8, seed = 1)
            before <- runStats()$bytes_sent
            for (name in c("y.drm", "y.npy", "y.csv", "y.svm")) writeMatrix(Y, name)
            cat(runStats()$bytes_sent - before < 5e5, "")
            for (name in c("y.drm", "y.npy", "y.csv", "y.svm")) cat(all(readMatrix(name) == collect(Y)), "")
            for (name in c("x.drm", "x.tsv", "x.csv.gz")) {
              writeMatrix(X, name)
              cat(identical(readMatrix(name), whole), identical(collect(drmRead(name)), whole), "")
            }
            S <- drmRandom(3e4, 50, density = 0.2, seed = 2)
            before <- runStats()$bytes_sent
            for (name in c("s.drm", "s.svm", "s.mtx")) writeMatrix(S, name)
            copies <- lapply(c("s.drm", "s.svm", "s.mtx"), drmRead)
            cat(runStats()$bytes_sent - before < 2e6, sapply(copies, function(copy) all(copy == S)), "")
            rownames(S) <- paste0("k", 1:3e4)
            writeMatrix(S, "s.drm")
            cat(identical(collect(drmRead("s.drm")), collect(S)), "")"""
        self.assertEqual(self.output_of(*launcher(3), SAMSARA, "-e", code), "TRUE " * 16)

    def test_a_failure_on_one_rank_is_an_ordinary_error(self):
        Path(self.folder, "x.csv").write_text("1,2\n" * 500 + "3,oops\n")
        code = """say <- function(x) writeLines(tryCatch(format(x), condition = conditionMessage))
            say(drmRead("x.csv"))
            say(drmRandom(2e5, 10, density = 0.5))
            say(sum(sqrt(drm(c(rep(1, 2e5), -1)))))
            say(sum(drmRandom(1e4, 2) < 1))"""
        lines = self.output_of(
            *launcher(1), SAMSARA, "-e", code, ":", "-n", "1", SAMSARA, "--memory", "4M"
        ).splitlines()
        self.assertRegex(lines[0], r'line 501, column 2: "oops" is not a number.*on rank 1')
        self.assertRegex(lines[1], "cannot allocate.*on rank 1")
        self.assertEqual(lines[2:], ["NaNs produced", "20000"])

    def start(self, code):
        """A job of two ranks that has printed its first line, and the process of rank 1."""
        worker = ["sh", "-c", 'echo $$ > worker; exec "$0"', SAMSARA]
        job = subprocess.Popen(
            [*launcher(1), SAMSARA, "-e", code, ":", "-n", "1", *worker],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.enterContext(job)
        self.addCleanup(job.terminate)
        self.assertEqual(job.stdout.readline(), b"ready\n")
        return job, int(Path(self.folder, "worker").read_text())

    def assert_ends_cleanly(self, job):
        job.communicate(timeout=60)
        self.assertNotEqual(job.returncode, 0)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["worker"])

    def test_a_killed_rank_ends_the_job(self):
        job, worker = self.start(ENDLESS_WRITING)
        time.sleep(0.2)
        os.kill(worker, signal.SIGKILL)
        self.assert_ends_cleanly(job)

    def test_ctrl_c_ends_the_job(self):
        job, _ = self.start(ENDLESS_WRITING)
        time.sleep(0.2)
        job.send_signal(signal.SIGINT)
        self.assert_ends_cleanly(job)

    def test_an_idle_rank_sleeps(self):
        _, worker = self.start("cat('ready\\n'); flush(stdout()); Sys.sleep(60)")

        def ticks():
            return sum(map(int, Path(f"/proc/{worker}/stat").read_text().split()[13:15]))

        before = ticks()
        time.sleep(1)
        self.assertLess(ticks() - before, os.sysconf("SC_CLK_TCK") / 4)

    @unittest.skipIf("SAMSARA_SANITIZE:BOOL=ON" in CONFIGURATION, "a sanitized library needs a sanitized host")
    @unittest.skipUnless((BUILD / "libsamsara.so").exists(), "the libraries are not built")
    def test_a_host_hands_over_a_communicator(self):
        Path(self.folder, "host.c").write_text(HOST)
        self.output_of(
            "mpicc",
            "host.c",
            f"-I{Path('api').resolve()}",
            f"-L{BUILD}",
            f"-Wl,-rpath,{BUILD}",
            "-lsamsara",
            "-o",
            "host",
        )
        self.assertEqual(self.output_of(*launcher(3), "./host"), "2 200000")


if __name__ == "__main__":
    unittest.main()
