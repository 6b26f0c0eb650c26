"""Files in and out of the command, against bytes that are packed here."""

import gzip
import itertools
import math
import random
import sys
import time

from harness import PETSC_MATRIX, PETSC_VECTOR, RHS, TRIDIAGONAL, CommandTest, petsc, run, takes_long

PATTERN = [PETSC_MATRIX, 3, 3, 7, 2, 3, 2, 0, 1, 0, 1, 2, 1, 2]
VALUES = [4, 1, 1, 3, 1, 1, 2]
COORDINATE = "%%MatrixMarket matrix coordinate real general\n"


class Converting(CommandTest):
    def converted(self, contents, name, *options, **keywords):
        self.kryloom("convert", self.write("input", contents), name, *options, **keywords)
        return (self.folder / name).read_bytes()

    def assert_refused(self, contents, cause, *options, **keywords):
        words = ["convert", self.write("input", contents), self.write("old.mtx", "precious"), *options]
        self.assertIn(cause, self.kryloom(*words, status=2, **keywords).stderr)
        self.assertEqual((self.folder / "old.mtx").read_text(), "precious")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["input", "old.mtx"])

    def test_petsc_files_of_every_width_and_type(self):
        for index_bits, name in itertools.product([32, 64], ["f32", "f64", "c32", "c64"]):
            with self.subTest(index_bits=index_bits, type=name):
                reals = [part for value in VALUES for part in (value, 0)] if name[0] == "c" else VALUES
                expected = petsc(PATTERN, reals, index_bits, int(name[1:]))
                options = ["-out_index_bits", index_bits]
                self.assertEqual(self.converted(TRIDIAGONAL, "T.bin", "-kry_type", name, *options), expected)
                options += ["-in_type", name] if name == "c32" else []
                self.assertEqual(self.converted(expected, "T.bin", *options), expected)

    def test_vectors_and_arrays_keep_their_form(self):
        columns = "%%MatrixMarket matrix array real general\n3 2\n1\n2\n3\n4\n5\n6\n"
        cases = {
            RHS: petsc([PETSC_VECTOR, 3], [6, 10, 8]),
            columns: petsc([PETSC_MATRIX, 3, 2, -1], [1, 4, 2, 5, 3, 6]),
        }
        for (text, binary), ranks in itertools.product(cases.items(), [1, 4]):
            self.assertEqual(self.converted(text, "v.petsc", ranks=ranks), binary)
            self.assertEqual(self.converted(binary, "v.mtx", ranks=ranks).decode(), text)

    def test_numbers_are_written_as_printf_would(self):
        generator = random.Random(1)
        numbers = [generator.uniform(-1, 1) * 10.0 ** generator.randint(-20, 20) for _ in range(20000)]
        numbers += [generator.getrandbits(bits) / 2**shift for bits in range(1, 54) for shift in range(40)]  # some ties
        powers = [float(f"1e{exponent}") for exponent in range(-20, 21)]
        numbers += [math.nextafter(power, side) for power in powers for side in [0, power, math.inf]]
        numbers += [0.0, 5e-324, -sys.float_info.min, -sys.float_info.max]
        written = self.converted(petsc([PETSC_VECTOR, len(numbers)], numbers), "v.mtx").decode().splitlines()[2:]
        wrong = [(text, number) for text, number in zip(written, numbers, strict=True) if text != f"{number:.17g}"]
        self.assertEqual(wrong[:5], [])

    def test_one_triangle_is_written_only_of_a_matrix_that_has_the_symmetry(self):
        hermitian = "%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n1 1 5 0\n2 1 1 2\n"
        for text in [TRIDIAGONAL, hermitian, COORDINATE + "2 2 2\n1 2 1\n2 1 2\n", COORDINATE + "3 0 0\n"]:
            binary = self.converted(text, "A.petsc")
            self.assertEqual(self.converted(binary, "A.mtx", "-out_symmetry", ranks=2).decode(), text)

    def test_gzip_goes_by_contents_in_and_by_name_out(self):
        written = self.converted(gzip.compress(petsc(PATTERN, VALUES)), "T.gz", "-out_format", "mtx", "-out_symmetry")
        self.assertEqual(gzip.decompress(written).decode(), TRIDIAGONAL)

    def test_a_file_of_many_pieces_is_the_same_from_any_ranks(self):
        self.kryloom("convert", "-gallery", "poisson7:48", "A.petsc")
        self.kryloom("convert", "A.petsc", "A.mtx", ranks=3)
        self.kryloom("convert", "A.mtx", "B.petsc", ranks=2)
        self.assertEqual((self.folder / "A.petsc").stat().st_size, 16 + 4 * 48**3 + 12 * (7 * 48**3 - 6 * 48**2))
        self.assertTrue((self.folder / "A.petsc").read_bytes() == (self.folder / "B.petsc").read_bytes())

    @takes_long
    def test_no_rank_holds_the_whole_matrix_while_reading(self):
        for name in ["A.petsc", "A.mtx"]:
            self.kryloom("convert", "-gallery", "poisson27:48", name, "-out_symmetry")
            peaks = {}
            for ranks in [1, 4]:
                done = self.kryloom(name, "-kry_device", "cpu", program="tools/bench/bench_load", ranks=ranks)
                lines = done.stdout.splitlines()
                peaks[ranks] = max(int(line.split()[-1]) for line in lines)
            self.assertLess(peaks[4], 0.5 * peaks[1])

    def test_a_solve_takes_the_vector_behind_a_petsc_matrix(self):
        path = self.write("system", petsc(PATTERN, VALUES) + petsc([PETSC_VECTOR, 3], [6, 10, 8]))
        self.kryloom("solve", path, "-rhs", path, "-ksp_rtol", 1e-13, "-kry_type", "f64", "-o", "x.bin", ranks=2)
        self.assertEqual((self.folder / "x.bin").read_bytes()[:8], petsc([PETSC_VECTOR, 3], []))
        self.kryloom("convert", "x.bin", "x.mtx")
        self.assertEqual([round(value.real, 9) for value in self.read_vector("x.mtx")], [1, 2, 3])
        alone = self.write("alone", petsc(PATTERN, VALUES))
        self.assertIn("ends after 1 object", self.kryloom("solve", alone, "-rhs", alone, status=2).stderr)

    def test_bad_petsc_files_are_refused_with_the_cause(self):
        right = petsc(PATTERN, VALUES)
        cases = [
            (right[:10], "cut short"),
            (right[:-1], "cut short"),
            (right + bytes(100), "too long"),
            (gzip.compress(right)[:-3], "input: the gzip data is cut short"),
            (petsc([1211218, 1, 0], []), "neither a matrix nor a vector"),
            (petsc([PETSC_MATRIX, -3, 3, 0], []), "the number of rows cannot be -3"),
            (petsc([PETSC_MATRIX, 2, 2, 1, 2, -1, 0], [1]), "more entries than the 1"),
            (petsc([PETSC_MATRIX, 2, 2, 1, -1, 2, 0], [1]), "row 0 has a length of -1"),
            (petsc([PETSC_MATRIX, 2, 2, 1, 0, 0, 0], [1]), "the rows have 0 entries, and the header gives 1"),
            (petsc([*PATTERN[:-1], 3], VALUES), "row 2 has column 3, and there are 3"),
            (petsc(PATTERN, [*VALUES[:-1], float("nan")]), "row 2, column 2 is not a finite number"),
            (right, "may be f64 or c32", "-kry_type", "c32"),
            (right, "for c64 the file is cut short", "-in_type", "c64"),
            (petsc(PATTERN, VALUES * 2), "the values are complex", "-kry_type", "f64"),
            (petsc(PATTERN, [1e39] * 7), "too large for f32", "-kry_type", "f32"),
            (petsc(PATTERN, [1e-50] * 7), "too small for f32", "-kry_type", "f32"),
        ]
        for contents, cause, *options in cases:
            with self.subTest(cause):
                self.assert_refused(contents, cause, *options)
        self.assert_refused(petsc([*PATTERN[:-1], 3], VALUES), "row 2 has column 3", ranks=3)

    def test_bad_usage_of_convert(self):
        path = self.write("T.mtx", TRIDIAGONAL)
        cases = [([], "a file to write"), ([path], "one of the input files"), (["a", "b"], "'b' is a third")]
        for words, cause in cases:
            self.assertIn(cause, self.kryloom("convert", path, *words, status=2).stderr)

    def test_a_write_that_fails_leaves_the_old_file(self):
        ones = "%%MatrixMarket matrix array real general\n1000000 1\n" + "1\n" * 1000000
        self.assert_refused(ones, "old.mtx: cannot be written: File too large", limits=["--fsize=1500000"])

    def test_absurd_headers_are_refused_at_once_in_a_gigabyte(self):
        cap = ["--as=1000000000"]
        if run("-version", limits=cap).returncode != 0:
            self.skipTest("a build with CUDA or AddressSanitizer cannot start in 1 GB of addresses")
        self.assertEqual(self.report("info", self.write("input", TRIDIAGONAL), limits=cap)["nnz"], 7)
        cases = [
            (COORDINATE + "9000000000000 9000000000000 1\n1 1 1\n", "and the limit is"),
            (COORDINATE + "2000000000 2000000000 1\n1 1 1\n", "which can have 1 GB"),
            (COORDINATE + "100000000 1 1\n1 1 1\n", "which can have 1 GB"),
            (COORDINATE + "3 3 9000000000000000000\n1 1 1\n", "and the limit is"),
            (COORDINATE + "3 3 2000000000\n1 1 1\n", "which can have 1 GB"),
            ("%%MatrixMarket matrix array real general\n40000 40000\n1\n", "which can have 1 GB"),
            ("%%MatrixMarket matrix array real general\n2000000000 1\n1\n", "which can have 1 GB"),
            (petsc([PETSC_MATRIX, 2000000000, 2000000000, 2000000000], [1]), "cut short"),
            (petsc([PETSC_MATRIX, 1, 2000000000, 1, 1, 0], [1]), "which can have 1 GB"),
            (petsc([PETSC_MATRIX, 2**50, 2**50, 2**55], [1], index_bits=64), "cut short"),
            (petsc([PETSC_MATRIX, 2**50, 2**50, -1], [1], index_bits=64), "does not fit in 64 bits"),
            (gzip.compress(petsc([PETSC_VECTOR, 2**55], [1], index_bits=64)), "cut short"),
        ]
        for contents, cause in cases:
            with self.subTest(contents):
                began = time.monotonic()
                self.assert_refused(contents, cause, limits=cap)
                self.assertLess(time.monotonic() - began, 5)
