"""Whatever has become of the cache costs only time."""

import concurrent.futures
import os
import shutil

from harness import CommandTest, has_gpu, run

CANNOT_RUN = 77
SMALL_SOLVE = ["solve", "-gallery", "poisson7:4"]
DAMAGES = {
    "empty": lambda contents: b"",
    "cut short": lambda contents: contents[: len(contents) // 2],
    "one bit": lambda contents: contents[:-1] + bytes([contents[-1] ^ 1]),
    "other numbers": lambda contents: b"99999999\t" * 1000,
}


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def set_modes(folder, of_folders, of_files):
    for path in [folder, *folder.rglob("*")]:
        path.chmod(of_folders if path.is_dir() else of_files)


class CacheTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.cache, self.temporary = self.folder / "cache", self.folder / "tmp"
        self.temporary.mkdir()
        self.environment = {"KRY_CACHE_DIR": str(self.cache), "TMPDIR": str(self.temporary), "HOME": str(self.folder)}

    def tearDown(self):
        self.assertEqual(list(self.temporary.iterdir()), [])

    def succeed(self, *words, **options):
        done = run(*words, as_plain_user=True, **{**self.environment, **options})
        if done.returncode == CANNOT_RUN:
            self.skipTest("this build has no CUDA")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def at_once(self, job):
        with concurrent.futures.ThreadPoolExecutor(4) as threads:
            return list(threads.map(lambda _: job(), range(4)))


class KernelCache(CacheTest):
    def compilations(self, **options):
        return int(self.succeed("-kry_device", "cpu", program="tests/compile", **options))

    def warm_up(self):
        self.assertEqual([self.compilations(), self.compilations()], [1, 0])
        [kernel] = self.cache.glob("kernels-*/*")
        return kernel

    def test_a_damaged_kernel_is_compiled_again(self):
        kernel = self.warm_up()
        sound = kernel.read_bytes()
        for name, damage in DAMAGES.items():
            with self.subTest(name):
                kernel.write_bytes(damage(sound))
                self.assertEqual((self.compilations(), kernel.read_bytes()), (1, sound))
        kernel.unlink()
        os.mkfifo(kernel)
        self.assertEqual((self.compilations(), kernel.read_bytes()), (1, sound))

    def test_a_read_only_one_is_read(self):
        kernel = self.warm_up()
        set_modes(self.cache, 0o500, 0o400)
        self.assertEqual(self.compilations(), 0)
        kernel.parent.chmod(0o700)
        kernel.unlink()
        kernel.parent.chmod(0o500)
        self.assertEqual((self.compilations(), contents_of(kernel.parent)), (1, {}))

    def test_a_full_one_keeps_no_part_of_a_kernel(self):
        for room in [0, 1000]:
            self.assertEqual(self.compilations(limits=[f"--fsize={room}"]), 1)
            self.assertEqual(list(self.cache.glob("kernels-*/*")), [])

    def test_several_processes_fill_it_at_once(self):
        self.assertIn(1, self.at_once(self.compilations))
        self.assertEqual((self.compilations(), len(list(self.cache.glob("kernels-*/*")))), (0, 1))

    def test_what_others_can_write_is_not_trusted(self):
        kernel = self.warm_up()
        folder, stored = kernel.parent, kernel.stat().st_ino
        for mode in [0o770, 0o1777]:
            folder.chmod(mode)
            self.assertEqual((self.compilations(), kernel.stat().st_ino), (1, stored))
        folder.chmod(0o700)
        kernel.chmod(0o666)
        self.assertEqual([self.compilations(), self.compilations()], [1, 0])
        folder.symlink_to(folder.rename(self.folder / "elsewhere"))
        self.assertEqual(self.compilations(), 1)

    def test_the_kernels_unused_longest_go(self):
        kernel = self.warm_up()
        kernel.unlink()
        for age in range(4096):
            (kernel.parent / str(age)).touch()
            os.utime(kernel.parent / str(age), (0, 10000 - age))
        self.assertEqual(self.compilations(), 1)
        self.assertEqual({path.name for path in kernel.parent.iterdir()}, {kernel.name, *map(str, range(3071))})


class ModelCache(CacheTest):
    """StarPU's measurements. With a GPU, they include those of launches."""

    def words(self):
        return [*SMALL_SOLVE, "-repeat", "3"] if has_gpu() else SMALL_SOLVE

    def solve(self, **options):
        self.assertIn("CONVERGED_RTOL", self.succeed(*self.words(), **options))

    def warm_up(self):
        self.solve()
        [folder] = self.cache.glob("models-*")
        return folder

    def assert_is_kept(self, folder):
        [measurement] = folder.glob("bus/*.latency")
        os.utime(measurement, (0, 0))
        self.solve()
        self.assertEqual(measurement.stat().st_mtime, 0)

    def test_damaged_measurements_are_taken_again(self):
        folder = self.warm_up()
        for name, damage in DAMAGES.items():
            with self.subTest(name):
                damaged = {path: damage(sound) for path, sound in contents_of(folder).items() if path.parent != folder}
                for path, contents in damaged.items():
                    path.write_bytes(contents)
                self.solve()
                self.assertEqual(damaged.items() & contents_of(folder).items(), set())
        shutil.rmtree(folder / "bus")
        (folder / "bus").write_text("not a folder")
        self.solve()
        self.assert_is_kept(folder)

    def test_a_read_only_one(self):
        folder = self.warm_up()
        next(folder.glob("bus/*.latency")).unlink()
        for part in [folder / "bus", self.cache]:
            set_modes(part, 0o500, 0o400)
            before = contents_of(folder / "bus")
            self.solve()
            self.assertEqual(contents_of(folder / "bus"), before)

    def test_a_full_one_keeps_no_part_of_a_measurement(self):
        for room in [0, 100]:
            self.solve(limits=[f"--fsize={room}"])
            self.assertEqual(contents_of(self.cache), {})

    def test_several_processes_fill_it_at_once(self):
        self.at_once(self.solve)
        self.assert_is_kept(next(self.cache.glob("models-*")))

    def test_what_others_can_write_is_left_alone(self):
        folder = self.warm_up()
        next(folder.glob("bus/*.latency")).write_text("theirs")
        folder.chmod(0o777)
        before = contents_of(folder)
        self.solve()
        self.assertEqual(contents_of(folder), before)

    def test_starpus_own_home_is_left_alone(self):
        home = self.folder / ".starpu" / "sampling"
        home.parent.mkdir()
        self.warm_up().rename(home)
        next(home.glob("bus/*.config")).write_text("damaged")
        before = contents_of(home)
        self.solve()
        self.assertEqual(contents_of(home), before)

    def test_a_path_too_long_for_starpu(self):
        self.solve(KRY_CACHE_DIR=str(self.cache / ("x" * 240)))
        self.assertEqual([path.name for path in self.cache.iterdir()], ["x" * 240])
