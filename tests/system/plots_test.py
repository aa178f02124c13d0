#!/usr/bin/env python3
"""Plots as files and at the prompt: what is drawn, where, and that nothing is left half written."""

import os
import pty
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path
from xml.etree import ElementTree

PROGRAM = str(Path(sys.argv.pop(1)).resolve() / "samsara")
SVG = "{http://www.w3.org/2000/svg}"


def predicted(kind, left, up, corner):
    nearest = min((left, up, corner), key=lambda value: abs(left + up - corner - value))
    return (0, left, up, (left + up) // 2, nearest)[kind]


def png_pixels(path):
    """The rows of an opaque PNG, as lists of (red, green, blue)."""
    data, at, packed = path.read_bytes(), 8, b""
    width, height = struct.unpack(">II", data[16:24])
    while at < len(data):
        (size,) = struct.unpack(">I", data[at : at + 4])
        if data[at + 4 : at + 8] == b"IDAT":
            packed += data[at + 8 : at + 8 + size]
        at += size + 12
    raw, stride = zlib.decompress(packed), 3 * width + 1
    rows, above = [], [0] * (stride + 2)
    for start in range(0, height * stride, stride):
        row = [0, 0, 0]
        for i, byte in enumerate(raw[start + 1 : start + stride]):
            row.append((byte + predicted(raw[start], row[i], above[i + 3], above[i])) % 256)
        rows.append(list(zip(row[3::3], row[4::3], row[5::3], strict=True)))
        above = row
    return rows


class Plots(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_script(self, script, *options, succeeds=True):
        command = [PROGRAM, *options, "-e", script]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode == 0, succeeds, result.stderr)
        return result

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def test_a_script_with_no_device_writes_rplots_even_if_it_fails_later(self):
        self.run_script("plot(1:3); hist(1:9); stop('late')", succeeds=False)
        self.assertEqual(self.files(), ["Rplots.pdf"])
        document = (self.folder / "Rplots.pdf").read_bytes()
        self.assertTrue(document.startswith(b"%PDF") and document.rstrip().endswith(b"%%EOF"))

    def test_svg_labels_stay_text_and_marks_lie_where_they_should(self):
        self.run_script("""svg("p.svg", 4, 4); par(mar = rep(0, 4))
            plot(c(1, 3), c(1, 2), xlim = c(0, 4), ylim = c(0, 4), xaxs = "i", yaxs = "i", main = "a < b & é")
            legend("top", expression(beta^2), lty = 2)""")
        picture = ElementTree.parse(self.folder / "p.svg")
        self.assertLessEqual({"a < b & é", "β²"}, {text.text for text in picture.iter(SVG + "text")})
        centres = [(float(dot.get("cx")), float(dot.get("cy"))) for dot in picture.iter(SVG + "circle")]
        self.assertEqual(centres, [(72, 216), (216, 144)])

    def test_axes_of_dates_and_times_have_calendar_labels(self):
        self.run_script("""svg("p.svg", 20, 12); par(mfrow = c(2, 2), family = "serif")
            for (days in c(9, 150, 3000)) plot(as.Date("2024-01-10") + c(0, days), 1:2, ylab = quote(mu %+-% 2))
            plot(ISOdate(2024, 1, 10, c(8, 13)))""")
        texts = list(ElementTree.parse(self.folder / "p.svg").iter(SVG + "text"))
        self.assertLessEqual({"Jan 13", "Mar", "2030", "09:00", "μ ± 2"}, {text.text for text in texts})
        self.assertEqual({text.get("font-family") for text in texts}, {"Times, serif"})

    def test_a_line_to_a_far_point_keeps_its_slope(self):
        self.run_script("""svg("p.svg", 4, 4); par(mar = rep(0, 4))
            plot(c(0, 1e6), c(0, 1e5), type = "l", xlim = 0:1, ylim = 0:1, xaxs = "i", yaxs = "i", axes = FALSE)""")
        points = next(ElementTree.parse(self.folder / "p.svg").iter(SVG + "polyline")).get("points").split()
        (x0, y0), (x1, y1) = (map(float, point.split(",")) for point in points[:2])
        self.assertAlmostEqual((y0 - y1) / (x1 - x0), 0.1, places=4)

    def test_image_has_rows_across_and_columns_upwards(self):
        self.run_script("""png("p%d.png", 40, 40); par(mar = rep(0, 4))
            image(matrix(1:4, 2), col = c("red", "green", "blue", "yellow"), axes = FALSE); plot.new()""")
        self.assertEqual(self.files(), ["p1.png", "p2.png"])
        rows = png_pixels(self.folder / "p1.png")
        corners = [rows[30][10], rows[30][30], rows[10][10], rows[10][30]]
        self.assertEqual(corners, [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)])

    def test_a_raster_keeps_its_way_up_and_an_inset_its_place(self):
        self.run_script("""png("p.png", 40, 40); par(mar = rep(0, 4))
            plot(as.raster(rbind(c("red", "green"), c("blue", "white"))))
            par(fig = c(0.5, 1, 0, 0.25), new = TRUE); plot(as.raster(matrix("black")), asp = NA)""")
        rows = png_pixels(self.folder / "p.png")
        corners = [rows[10][10], rows[10][30], rows[30][10], rows[25][30], rows[35][30]]
        self.assertEqual(corners, [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255), (0, 0, 0)])

    def test_an_empty_group_leaves_the_other_boxes_their_colours(self):
        self.run_script("""svg("p.svg"); boxplot(list(NULL, 1:5), col = c("red", "blue"))""")
        fills = {
            shape.get("fill", "").lower() for shape in ElementTree.parse(self.folder / "p.svg").iter(SVG + "polygon")
        }
        self.assertEqual(fills & {"#ff0000", "#0000ff"}, {"#0000ff"})

    def test_shading_stays_inside_its_polygon(self):
        self.run_script("""svg("p.svg", 1, 1); par(mar = rep(0, 4), xaxs = "i", yaxs = "i"); plot.new()
            polygon(c(0, 1, 0), c(0.1, 0.1, 0.9), density = 2, angle = 0, lend = "butt")""")
        lines = ElementTree.parse(self.folder / "p.svg").iter(SVG + "polyline")
        self.assertEqual(
            [(x.get("points").split(), x.get("stroke-linecap")) for x in lines],
            [(["0.00,36.00", "36.00,36.00"], "butt")],
        )

    def test_one_entry_of_a_huge_sparse_matrix_shows(self):
        self.run_script("""png("p.png", 40, 40); par(mar = rep(0, 4))
            image(sparseMatrix(260000, 760000, x = 1, dims = c(1e6, 1e6)), axes = FALSE, ann = FALSE)""")
        rows = png_pixels(self.folder / "p.png")
        marked = [(y, x) for y, row in enumerate(rows) for x, pixel in enumerate(row) if pixel != (255, 255, 255)]
        self.assertEqual(marked, [(10, 30)])

    def test_refusals_name_their_cause_and_leave_nothing(self):
        for script, options, cause in [
            ("plot(1)", ["--no-files"], "file"),
            ("pdf('absent/p.pdf')", [], "absent/p.pdf"),
            ("png('p.png', 1e6, 1e6); plot(1)", [], "sides"),
            ("png('%s.png')", [], "filename"),
            ("pdf(NULL); par(ljoin = 1)", [], "ljoin"),
        ]:
            self.assertIn(cause, self.run_script(script, *options, succeeds=False).stderr)
        self.assertEqual(self.files(), [])

    def test_plans_are_drawn(self):
        self.run_script("""X <- drm(matrix(runif(400), 100)); gram <- t(X) %*% exp(X)
            explain(gram, file = "plan.dot"); explain(gram, file = "plan.svg")""")
        self.assertIn("->", (self.folder / "plan.dot").read_text())
        labels = {text.text for text in ElementTree.parse(self.folder / "plan.svg").iter(SVG + "text")}
        self.assertLessEqual({"As written", "Optimized", "100 x 4"}, labels)

    def test_the_prompt_shows_a_plot_once_after_its_command(self):
        master, terminal = pty.openpty()
        environment = {**os.environ, "HOME": str(self.folder), "TERM": "dumb"}
        with subprocess.Popen(
            [PROGRAM], stdin=terminal, stdout=subprocess.PIPE, cwd=self.folder, env=environment, text=True
        ) as prompt:
            os.write(master, b"plot(1:9, main = toupper('rising')); abline(h = 5)\n1 + 1\nq()\n")
            shown = prompt.communicate(timeout=60)[0]
        os.close(master)
        os.close(terminal)
        self.assertEqual(shown.count("RISING"), 1)
        self.assertGreater(sum("\u2800" < letter <= "\u28ff" for letter in shown), 150)
        self.assertNotIn("Rplots.pdf", self.files())


if __name__ == "__main__":
    unittest.main()
