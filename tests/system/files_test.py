#!/usr/bin/python3
"""Files from outside the process: other programs' files, standard input, and writes that are killed or redirected."""

import gzip
import os
import pty
import stat
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

try:
    import numpy as np
    import scipy.io
    import scipy.sparse
except ImportError:
    np = None

SAMSARA = Path(sys.argv.pop(1), "samsara").resolve()
PUBLIC = Path(os.environ.get("SAMSARA_DATA", "../shared/data")).resolve()
needs_scipy = unittest.skipUnless(np, "NumPy and SciPy are not installed")
needs_public_files = unittest.skipUnless(PUBLIC.is_dir(), "the public test files are absent; see SAMSARA_DATA")


class FilesTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output_of(self, code, *arguments, stdin=b"", program=(SAMSARA,)):
        Path(self.folder, ".script").write_text(code)
        command = [*program, ".script", *arguments]
        done = subprocess.run(command, input=stdin, cwd=self.folder, capture_output=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        return done.stdout.decode()


@needs_scipy
class OtherPrograms(FilesTest):
    def assert_reads(self, expected):
        code = """paths <- commandArgs(TRUE)
            for (i in seq_along(paths)) writeMatrix(readMatrix(paths[i]), paste0(i, ".npy"))"""
        self.output_of(code, *expected)
        for number, (path, array) in enumerate(expected.items(), 1):
            wanted = array if array.ndim > 1 else array.reshape(-1, 1)
            found = np.load(self.folder / f"{number}.npy")
            self.assertEqual(found.shape, wanted.shape, path)
            np.testing.assert_array_equal(found, wanted.astype(float), str(path))

    def test_every_type_and_order_of_npy(self):
        cells, expected = np.arange(-12, 12).reshape(2, 3, 4) * 5, {}
        for kind in ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]:
            for ends, order in ["<C", "<F", ">C", ">F"]:
                path = self.folder / f"{len(expected)}-in.npy"
                expected[path] = (cells if ends == "<" else cells[0]).astype(ends + kind, order=order)
                np.save(path, expected[path])
        self.assert_reads(expected)

    def test_they_read_what_we_write(self):
        self.output_of("""x <- matrix(c(0, 1 / 3, -2e-9, 0, 5, 0), 2)
            for (name in c("x.csv.gz", "x.mtx", "x.libsvm")) writeMatrix(x, name)
            writeMM(readMatrix("x.libsvm"), "sparse.mtx")""")
        wanted = np.array([[0, -2e-9, 5], [1 / 3, 0, 0]])
        np.testing.assert_array_equal(np.loadtxt(self.folder / "x.csv.gz", delimiter=","), wanted)
        np.testing.assert_array_equal(scipy.io.mmread(self.folder / "x.mtx"), wanted)
        np.testing.assert_array_equal(scipy.io.mmread(self.folder / "sparse.mtx").toarray(), wanted)

    def market_by_scipy(self, path):
        plain = self.folder / "plain.mtx"
        plain.write_text(
            "\n".join(line.strip() for line in path.read_text().splitlines() if line.strip())
            .lower()
            .replace("matrixmarket", "MatrixMarket")
            + "\n"
        )
        matrix = scipy.io.mmread(plain)
        return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix

    @needs_public_files
    def test_public_matrices(self):
        expected = {path: np.load(path) for path in PUBLIC.glob("npy/*")}
        expected |= {path: self.market_by_scipy(path) for path in PUBLIC.glob("mtx/*")}
        expected |= {path: np.loadtxt(path, delimiter=",") for path in PUBLIC.glob("csv/*.comma")}
        expected |= {path: np.loadtxt(path) for path in PUBLIC.glob("csv/*.tab")}
        heart = expected[PUBLIC / "libsvm/heart_scale"] = np.zeros((270, 14))
        for row, line in enumerate((PUBLIC / "libsvm/heart_scale").read_text().splitlines()):
            for pair in f"0:{line}".split():
                heart[row, int(pair.split(":")[0])] = float(pair.split(":")[1])
        self.assert_reads(expected)

    @needs_public_files
    def test_public_tables(self):
        code = """for (path in commandArgs(TRUE)) {
            table <- read.csv(path)
            cat(sapply(table, class), "\\n")
            write.csv(table)
        }"""
        paths = sorted(PUBLIC.glob("csv/*.csv"))
        self.assertEqual(self.output_of(code, *paths), self.output_of(code, *paths, program=["Rscript"]))


class Streams(FilesTest):
    def test_standard_input_may_be_any_format_and_gzip(self):
        for text in [b"a,b\n1,2\n3,4", b"%%MatrixMarket matrix array real general\n1 2\n4\n6\n"]:
            for stdin in [text, gzip.compress(text)]:
                self.assertEqual(self.output_of("cat(sum(readMatrix('-')))", stdin=stdin), "10")

    def test_lines_and_a_matrix_share_standard_input(self):
        code = "con <- file('stdin'); open(con); cat(readLines(con, 1), sum(readMatrix(con)))"
        self.assertEqual(self.output_of(code, stdin=b"title\n1 2\n"), "title 3")

    def test_another_encoding_is_named_or_refused(self):
        for encoding in ["latin1", "UTF-16"]:
            Path(self.folder, "x.csv").write_text("größe,b\n1,2\n", encoding=encoding)
            self.assertEqual(
                self.output_of(f"cat(colnames(readMatrix('x.csv', fileEncoding = '{encoding}')))"), "größe b"
            )
            self.assertIn("not UTF-8", self.output_of("cat(tryCatch(readMatrix('x.csv'), error = conditionMessage))"))

    def test_a_connection_left_open_is_written_out(self):
        self.output_of("writeLines('kept', gzfile('x.gz', 'w'))")
        self.assertEqual(gzip.decompress(Path(self.folder, "x.gz").read_bytes()), b"kept\n")

    def test_a_long_write_shows_progress_on_a_terminal(self):
        terminal, theirs = pty.openpty()
        code = "writeMatrix(matrix(1 / 3, 1e5, 4), '/dev/stdout', 'csv')"
        with subprocess.Popen([SAMSARA, "--threads", "1", "-e", code], stdout=subprocess.PIPE, stderr=theirs) as writer:
            writer.stdout.read(1)
            time.sleep(0.6)
            writer.stdout.read()
        os.close(theirs)
        self.assertIn(b"writing [", os.read(terminal, 1000))
        os.close(terminal)


class Replacing(FilesTest):
    def is_writing(self, process):
        try:
            return any(
                self.folder in fd.readlink().parents and fd.stat().st_size
                for fd in Path(f"/proc/{process.pid}/fd").iterdir()
            )
        except FileNotFoundError:
            return False

    def test_a_killed_write_leaves_the_old_file_and_nothing_else(self):
        old = Path(self.folder, "x.csv.gz")
        old.write_text("1,2\n")
        code = "writeMatrix(matrix(1:4e6 / 7, ncol = 4), 'x.csv.gz')"
        with subprocess.Popen([SAMSARA, "-e", code], cwd=self.folder) as writer:
            while writer.poll() is None and not self.is_writing(writer):
                time.sleep(0.001)
            writer.kill()
        self.assertEqual((writer.returncode, old.read_text(), list(self.folder.iterdir())), (-9, "1,2\n", [old]))

    def test_links_and_permissions_stay(self):
        private, link = Path(self.folder, "private.csv"), Path(self.folder, "link.csv")
        private.touch(0o600)
        link.symlink_to(private.name)
        self.output_of("writeMatrix(7, 'link.csv'); file.copy('private.csv', 'copy.csv')")
        self.assertEqual((link.is_symlink(), private.read_text()), (True, "7\n"))
        for path in [private, self.folder / "copy.csv"]:
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)

    def test_a_full_device_is_an_error(self):
        for write in ["writeMatrix(1, con, 'csv')", "writeLines('x', con)", "write.csv(1, con)"]:
            code = f"con <- file('/dev/full', 'w'); cat(tryCatch({{{write}; close(con)}}, error = conditionMessage))"
            self.assertIn("No space left", self.output_of(code))

    def test_a_plot_left_open_in_the_temporary_folder_is_no_failure(self):
        self.assertFalse(Path(self.output_of("cat(tempdir()); svg(tempfile()); plot(1)")).exists())

    def test_a_write_past_the_size_limit_fails_the_script_and_keeps_the_old_file(self):
        in_place = ["sink('out.svg'); print(1:3000)", "con <- file('out.svg', 'w'); cat(1:3000, file = con)"]
        for write in ["write.csv(1:3000, 'out.svg')", "svg('out.svg'); plot(1:99)", *in_place]:
            (self.folder / "out.svg").write_text("old")
            command = ["prlimit", "--fsize=2000", SAMSARA, "-e", write]
            done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
            self.assertEqual(done.returncode, 1, write)
            self.assertIn("cannot write 'out.svg': File too large", done.stderr)
            self.assertEqual((self.folder / "out.svg").read_text() == "old", write not in in_place)


if __name__ == "__main__":
    unittest.main()
