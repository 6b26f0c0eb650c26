"""tools/setup on machines unlike this one. Mock programs stand in for nvcc, compilers, apt-get, curl and meson."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from harness import CommandTest

SETUP = Path(__file__).resolve().parents[2] / "tools" / "setup"
UPSTREAM_URL = "https://files.inria.fr/starpu/starpu-1.4.10/starpu-1.4.10.tar.gz"
SETTINGS = ["CXX", "CUDA_HOME", "NVCC_CCBIN", "KRY_CUDA", "KRY_STARPU_ARCHIVE"]

# Accepts only the host compiler g++-99, and describes its directories as the real nvcc does.
NVCC = """
case $* in
--version) echo "Cuda compilation tools, release {release}, V{release}.88" ;;
*g++-99*--dryrun*)
  echo '#$ INCLUDES="-I{toolkit}/bin/../include"  ' >&2
  echo '#$ LIBRARIES=  "-L{toolkit}/bin/../{library}/stubs" "-L{toolkit}/bin/../{library}"' >&2 ;;
*g++-99*) ;;
*) echo "error: unsupported GNU version" >&2; exit 1 ;;
esac
"""


class SetupTest(CommandTest):
    def create_program(self, name, script=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def run_script(self, name, *arguments, status=0, **settings):
        environment = {key: value for key, value in os.environ.items() if key not in SETTINGS}
        environment.update(PATH=f"{self.folder}/bin:{os.environ['PATH']}", KRY_CACHE_DIR=f"{self.folder}/cache")
        command = [SETUP / name, *arguments]
        options = {"cwd": self.folder, "env": {**environment, **settings}, "capture_output": True, "text": True}
        done = subprocess.run(command, timeout=60, check=False, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done


class CudaToolkit(SetupTest):
    def create_toolkit(self, release="13.0", library="lib64"):
        """Its nvcc is on the PATH, outside the toolkit, as a wrapper is."""
        toolkit = self.folder / "toolkit"
        for name in ["include/cuda_runtime.h", f"{library}/libcudart.so", f"{library}/stubs/libcuda.so"]:
            self.create_program(toolkit / name)
        self.create_program(toolkit / "bin/ptxas")
        return self.create_program("bin/nvcc", NVCC.format(release=release, toolkit=toolkit, library=library)), toolkit

    def test_finds_an_accepted_host_compiler_and_either_library_directory(self):
        compiler = self.create_program("bin/g++-99")
        for library in ["lib64", "lib"]:
            nvcc, toolkit = self.create_toolkit(library=library)
            expected = [nvcc, compiler, toolkit / "include", toolkit / library]
            self.assertEqual(list(map(Path, self.run_script("cuda").stdout.splitlines())), expected)

    def test_fails_with_the_cause_if_no_host_compiler_is_accepted(self):
        self.create_toolkit()
        self.assertRegex(self.run_script("cuda", status=2).stderr, r"(?s)NVCC_CCBIN.*g\+\+: error: unsupported GNU")

    def test_does_not_replace_a_named_host_compiler(self):
        self.create_toolkit()
        self.create_program("bin/g++-99")
        self.assertIn("g++-98: error", self.run_script("cuda", status=2, NVCC_CCBIN="g++-98").stderr)

    def test_names_a_missing_library(self):
        _, toolkit = self.create_toolkit()
        self.create_program("bin/g++-99")
        (toolkit / "lib64/libcudart.so").unlink()
        self.assertIn("has no libcudart.so", self.run_script("cuda", status=2).stderr)

    def test_names_the_release_of_an_old_toolkit(self):
        self.create_toolkit(release="12.6")
        self.assertIn("is CUDA 12.6, and Kryloom needs 12.8", self.run_script("cuda", status=1).stderr)


class StarpuSource(SetupTest):
    def setUp(self):
        super().setUp()
        self.create_program("bin/apt-get", "exit 127")
        self.create_program("bin/curl", "exit 6")

    def test_gives_the_upstream_address_if_it_cannot_download(self):
        self.assertIn(UPSTREAM_URL, self.run_script("starpu", status=2).stderr)

    def test_rejects_a_download_with_another_checksum(self):
        self.create_program("bin/curl", 'while [ "$1" != --output ]; do shift; done; echo corrupt >"$2"')
        self.assertIn("does not have the sha256", self.run_script("starpu", status=2).stderr)

    def test_names_what_is_wrong_with_a_given_source(self):
        for name, version in {"old": "1.3.11", "incomplete": "1.4.10"}.items():
            (self.folder / name).mkdir()
            self.write(f"{name}/configure.ac", f"AC_INIT([StarPU], [{version}])\n")
        with tarfile.open(self.folder / "old.tar.gz", "w:gz") as archive:
            archive.add(self.folder / "old", "starpu-1.3.11")
        cases = {
            "absent.tar.gz": "is not a readable tar archive",
            "old.tar.gz": "is not the source of a StarPU 1.4",
            "old": "is not the source of a StarPU 1.4",
            "incomplete": "patches do not apply",
        }
        for source, expected in cases.items():
            self.assertIn(expected, self.run_script("starpu", status=2, KRY_STARPU_ARCHIVE=source).stderr)


class MissingPackages(SetupTest):
    """dpkg lists no package as installed, and none can be installed."""

    def setUp(self):
        super().setUp()
        self.create_program("bin/dpkg-query", "exit 1")
        self.create_program("bin/sudo", "touch install-attempted; exit 1")
        self.create_program("bin/apt-get", "touch install-attempted; exit 100")
        self.create_program("bin/ninja", "touch built")

    def create_meson(self, status):
        self.create_program("bin/meson", f'[ "$1" != --version ] || exec echo 99.0; exit {status}')

    def test_builds_if_meson_finds_the_libraries(self):
        self.create_meson(status=0)
        self.run_script("build", "build")
        self.assertTrue((self.folder / "built").exists())

    def test_leaves_apt_alone_if_mpi_comes_from_conda_or_modules(self):
        self.create_meson(status=0)
        self.run_script("build", "system")
        uses_system_mpi = shutil.which("mpicc") in ["/usr/bin/mpicc", "/bin/mpicc", None]
        self.assertEqual((self.folder / "install-attempted").exists(), uses_system_mpi)
        (self.folder / "install-attempted").unlink(missing_ok=True)
        self.create_program("bin/mpicc")
        self.run_script("build", "modules")
        self.assertFalse((self.folder / "install-attempted").exists())

    def test_configures_again_if_the_toolchain_changes_but_not_under_a_launcher(self):
        self.create_meson(status=0)
        self.assertIn("building into", self.run_script("build", "build").stderr)
        self.assertEqual(self.run_script("build", "build").stderr, "")
        self.create_program("bin/nvcc")
        self.assertEqual(self.run_script("build", "build", PMIX_RANK="1").stderr, "")
        self.assertIn("building into", self.run_script("build", "build").stderr)

    def test_names_both_ways_to_install_if_meson_fails(self):
        self.create_meson(status=1)
        message = self.run_script("build", "build", status=2).stderr
        self.assertRegex(message, r"apt-get install .*libhwloc-dev")
        self.assertRegex(message, r"conda env create -f \S+/packaging/environment.yml")
