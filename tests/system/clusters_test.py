#!/usr/bin/env python3
"""The same script on several ranks, and on data larger than the memory budget. All traffic stays on this machine."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1)).resolve()
SAMSARA = BUILD / "samsara"
OPERATIONS = Path("tests/scripts/clusters/operations.sam").resolve()
CONFIGURATION = (BUILD / "CMakeCache.txt").read_text()
SHARED_MEMORY = ["--mca", "btl", "self,vader"]
LOOPBACK = ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
# Open MPI does not free all that it allocates.
UNDER_MPI = {"ASAN_OPTIONS": "detect_leaks=0", "OMP_WAIT_POLICY": "passive"}
# As written this overflows, and from the right it would not.
OVERFLOWING_CHAIN = """X <- checkpoint(drmRandom(4e4, 60) * 1e250)
    cat(range(X %*% matrix(runif(3600) * 1e100, 60) %*% (runif(60) * 1e-200)))"""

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


def launcher(ranks, network=SHARED_MEMORY):
    crowded = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
    return ["mpirun", *crowded, "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo", *network, "-n", str(ranks)]


class ScriptTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output_of(self, *command, **variables):
        env = os.environ | {"TMPDIR": str(self.folder)} | variables | (UNDER_MPI if command[0] == "mpirun" else {})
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


@unittest.skipUnless(shutil.which("mpirun") and "SAMSARA_MPI:BOOL=ON" in CONFIGURATION, "there is no MPI")
class Ranks(ScriptTest):
    def test_the_bits_do_not_depend_on_the_ranks(self):
        alone = self.output_of(SAMSARA, OPERATIONS, "40003")
        self.assertEqual(self.output_of(*launcher(2), SAMSARA, OPERATIONS, "40003"), alone)
        self.assertEqual(self.output_of(*launcher(3, LOOPBACK), SAMSARA, OPERATIONS, "40003"), alone)

    def test_huge_cells_keep_a_chain_as_written(self):
        self.assertEqual(self.output_of(*launcher(3), SAMSARA, "-e", OVERFLOWING_CHAIN), "Inf Inf")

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
            }"""
        self.assertEqual(self.output_of(*launcher(3), SAMSARA, "-e", code), "TRUE " * 11)

    def test_a_failure_on_one_rank_is_an_ordinary_error(self):
        Path(self.folder, "x.csv").write_text("1,2\n" * 500 + "3,oops\n")
        code = """say <- function(x) writeLines(tryCatch(format(x), condition = conditionMessage))
            say(drmRead("x.csv"))
            say(sum(drmRandom(1e4, 2) %*% matrix(1, 2, 2) * checkpoint(drmRandom(1e4, 2) + 1)) > 0)
            say(sum(sqrt(drm(c(rep(1, 2e5), -1)))))
            say(sum(drmRandom(1e4, 2) < 1))"""
        lines = self.output_of(
            *launcher(1), SAMSARA, "-e", code, ":", "-n", "1", SAMSARA, "--memory", "4M"
        ).splitlines()
        self.assertRegex(lines[0], r'line 501, column 2: "oops" is not a number.*on rank 1')
        self.assertEqual(lines[1], "TRUE")
        self.assertEqual(lines[2:], ["NaNs produced", "20000"])

    def test_a_killed_rank_ends_the_job(self):
        code = "X <- drmRandom(1e5, 2); cat('ready\\n'); flush(stdout()); repeat print(sum(X * runif(1)) < 0)"
        worker = ["sh", "-c", 'echo $$ > worker; exec "$0"', SAMSARA]
        command = [*launcher(1), SAMSARA, "-e", code, ":", "-n", "1", *worker]
        with subprocess.Popen(
            command,
            cwd=self.folder,
            env=os.environ | UNDER_MPI,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as job:
            self.assertEqual(job.stdout.readline(), b"ready\n")
            os.kill(int(Path(self.folder, "worker").read_text()), signal.SIGKILL)
            job.communicate(timeout=60)
        self.assertNotEqual(job.returncode, 0)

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
