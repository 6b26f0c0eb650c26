import os
import re
from xml.etree import ElementTree

from harness import TRIDIAGONAL, CommandTest

SVG = "{http://www.w3.org/2000/svg}"


class Drawing(CommandTest):
    def picture(self, *words, **options):
        self.report("info", *words, "-spy", "spy.svg", **options)
        return ElementTree.parse(self.folder / "spy.svg").getroot()

    def cells_by_shade(self, picture):
        runs = [re.findall(r"M(\d+) (\d+)h(\d+)", path.get("d")) for path in picture.iter(SVG + "path")]
        return [{(int(y), int(x) + k) for x, y, length in shade for k in range(int(length))} for shade in runs]

    def test_a_spy_plot_has_a_cell_for_each_entry(self):
        path = self.write("A.mtx", "%%MatrixMarket matrix coordinate pattern general\n3 5 4\n1 1\n1 2\n1 5\n3 4\n")
        for ranks in [1, 3]:
            self.assertEqual(self.cells_by_shade(self.picture(path, ranks=ranks))[-1], {(0, 0), (0, 1), (0, 4), (2, 3)})

    def test_a_spy_plot_of_a_large_matrix_shows_a_lone_entry(self):
        entries = [f"{k} {k}\n" for k in range(1, 2561)] + ["2560 1\n"]
        header = "%%MatrixMarket matrix coordinate pattern general\n2560 2560 2561\n"
        shades = self.cells_by_shade(self.picture(self.write("A.mtx", header + "".join(entries)), ranks=2))
        self.assertEqual(shades, [{(255, 0)}, set(), set(), {(k, k) for k in range(256)}])

    def test_a_name_stays_text_in_a_spy_plot(self):
        markup = "<script>alert('&amp;\")<b> ]]> %s é行😀"
        for name, shown in [(markup, markup), (os.fsdecode(b"a\x01\xff\xe2\x82b"), "a" + "\ufffd" * 4 + "b")]:
            picture = self.picture(self.write(name, TRIDIAGONAL))
            self.assertEqual([picture.find(SVG + tag).text for tag in ["title", "text"]], [shown, shown])
            tags = {element.tag.removeprefix(SVG) for element in picture.iter()}
            self.assertEqual(tags, {"svg", "title", "rect", "text", "g", "path"})

    def test_a_spy_plot_replaces_no_matrix(self):
        words = ["info", "-spy", self.write("A.mtx", TRIDIAGONAL), self.write("B.mtx", TRIDIAGONAL)]
        self.assertIn("must end in .svg", self.kryloom(*words, status=2).stderr)
        self.assertEqual((self.folder / "A.mtx").read_text(), TRIDIAGONAL)
