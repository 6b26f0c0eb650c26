import gzip

from harness import TRIDIAGONAL, CommandTest


class Refusing(CommandTest):
    def assert_refused(self, words, *causes, **options):
        (self.folder / "x.mtx").write_text("precious")
        before = sorted(self.folder.iterdir())
        done = self.kryloom("solve", "-o", "x.mtx", "-json", *words, status=2, **options)
        for cause in causes:
            self.assertEqual(done.stderr.count(cause), 1, done.stderr)
        self.assertEqual(done.stdout, "")
        self.assertEqual((self.folder / "x.mtx").read_text(), "precious")
        self.assertEqual(sorted(self.folder.iterdir()), before)

    def test_a_bad_file_is_named_with_its_line(self):
        path = self.write("bad.mtx", TRIDIAGONAL.replace("2 2 3", "2 2 three"))
        for ranks in [1, 3]:
            self.assert_refused([path], "bad.mtx: line 5: the value 'three' is not a number", ranks=ranks)
        self.assert_refused(["absent.mtx"], "absent.mtx: cannot be opened", ranks=2)

    def test_a_cut_gzip_file(self):
        (self.folder / "cut.gz").write_bytes(gzip.compress(TRIDIAGONAL.encode())[:-6])
        self.assert_refused(["cut.gz"], "cut.gz: line", "cut short")

    def test_bad_options(self):
        cases = {
            "-ksp_rtl 1e-3": "did you mean -ksp_rtol?",
            "-max_it 5": "did you mean -ksp_max_it?",
            "-ksp_rtol": "-ksp_rtol needs a value",
            "-ksp_rtol tiny": "-ksp_rtol needs a finite number, not 'tiny'",
            "-ksp_max_it -1": "-ksp_max_it",
            "-ksp_gmres_restart 0": "-ksp_gmres_restart",
            "-kry_device tpu": "-kry_device needs auto, cpu, cuda, cuda:N, a resource",
            "-kry_fuse maybe": "-kry_fuse needs on or off",
            "-kry_type f16": "-kry_type needs",
            "-in_type f16": "-in_type needs",
            "-out_format csv": "-out_format needs mtx or petsc",
            "-out_index_bits 16": "-out_index_bits needs 32 or 64",
            "-spy A.svg": "-spy is an option of info, not of solve",
            "-sub_kry_fuse off": "unknown option -sub_kry_fuse",
            "-ksp_norm_type largest": "-ksp_norm_type needs none, preconditioned, unpreconditioned or natural",
            "-pc_type asm -sub_pc_factor_levels -1": "-sub_pc_factor_levels needs 0 to",
            "-ksp_type chebyshev -ksp_chebyshev_eigenvalues 2,1": "the least and then the greatest",
            "-options_file absent.txt": "absent.txt: No such file",
            "-plot p.png": "the name must end in .svg",
            "-repeat 0": "-repeat needs",
            "-gallery poisson7": "-gallery needs NAME:M",
            "-gallery poisson7:5000": "the limit is",
            "-rhs twos": "-rhs needs ones, Aones, random:K or a file",
            "-rhs random:0": "needs a K from 1",
            "-o absent/x.mtx": "absent/x.mtx: cannot be written",
        }
        for words, cause in cases.items():
            with self.subTest(words):
                self.assert_refused(words.split(), cause)

    def test_no_gpu_is_never_a_silent_fallback(self):
        self.assert_refused(["-kry_device", "cuda"], "-kry_device cuda: ", CUDA_VISIBLE_DEVICES="")

    def test_what_is_not_built_is_refused_by_name(self):
        cases = [
            (["-ksp_type", "hpddm", "-ksp_hpddm_precision", "half"], "-ksp_hpddm_precision"),
            (["-ksp_type", "tfqmr"], "'tfqmr' is not supported"),
            (["-pc_type", "hypre"], "'hypre' is not supported"),
        ]
        for words, cause in cases:
            with self.subTest(words):
                self.assert_refused(words, cause)

    def test_inputs_that_do_not_fit_together(self):
        matrix = self.write("T.mtx", TRIDIAGONAL)
        short = self.write("b.mtx", "%%MatrixMarket matrix array real general\n2 1\n1\n2\n")
        self.assert_refused([matrix, "-rhs", short], "b.mtx: line 2: the file has 2 rows, and 3 are needed")
        self.assert_refused([short], "b.mtx: the matrix is 2 x 1")
        self.assert_refused([matrix, "-o", matrix], "one of the input files")
