#!/usr/bin/env python3
"""Installs Kryloom in each way that it can be, and uses it from there. Ends with `N passed, N failed, N skipped`.

usage: run.py BUILD_DIRECTORY [PATTERN]

The Python packages are built from the last commit, without optimisation or CUDA, and need a package index.
KRY_TEST_QUICK leaves out the second of the two builds.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from outcome import create_loader, run_unit_tests

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()
CLEAN = {name: value for name, value in os.environ.items() if name not in ["LD_LIBRARY_PATH", "PYTHONPATH"]}
CLEAN.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMPI_MCA_rmaps_base_oversubscribe="1")
QUICK_BUILD = ["setup-args=-Doptimization=0", "setup-args=-Dcuda=disabled"]


def snippets(language, page="README.md"):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert found, f"{page} has no {language}"
    return found


class Scratch(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *command, status=0, **environment):
        options = {"cwd": self.folder, "env": {**CLEAN, **environment}, "capture_output": True, "text": True}
        done = subprocess.run(list(map(str, command)), timeout=900, check=False, **options)
        self.assertEqual(done.returncode, status, done.stdout[-5000:] + done.stderr[-5000:])
        return done.stdout

    def assert_stands_alone(self, binary):
        places = re.findall(r"(?:kryloom|starpu)\S* => (\S+)", self.call("ldd", binary))
        self.assertEqual([Path(place).is_relative_to(self.folder) for place in places], [True, True], places)


class Readme(Scratch):
    def test_the_commands_run(self):
        (self.folder / "run").write_text(f'#!/bin/sh\nexec "{BUILD}/kryloom" "$@"\n')
        (self.folder / "run").chmod(0o755)
        for snippet in snippets("sh"):
            # Those are what has brought us here.
            self.call("bash", "-ec", snippet.replace("./run test\n", ""))
        self.assertTrue((self.folder / "x.mtx").exists())

    def test_it_has_no_other_kind_of_snippet(self):
        fences = re.findall(r"^```(\w*)", (ROOT / "README.md").read_text(), re.MULTILINE)
        self.assertEqual(set(fences[::2]), {"sh", "c", "python"})


class Configuration(Scratch):
    def configure(self, *options, **keywords):
        return self.call("meson", "setup", "--wipe", "build", ROOT, *options, **keywords)

    def test_a_compiler_without_c23_is_told_the_minimum(self):
        self.assertIn("needs GCC 13 or later", self.configure("-Dc_std=c17", status=1))

    def test_an_installed_starpu_is_used_only_if_it_suits_the_build(self):
        """Any shared library can stand in for StarPU's, since nothing is built."""
        (self.folder / "libstarpu-1.4.so").symlink_to(BUILD / "libkryloom.so")
        (self.folder / "libkryloom.so.0").symlink_to(BUILD / "libkryloom.so")
        fields = f"libdir={self.folder}\nName: StarPU\nDescription:\nVersion: 1.4.10\nCflags: -I{self.folder}\n"
        (self.folder / "starpu-1.4.pc").write_text(fields)
        cases = [
            ("disabled", ["USE_CUDA"], "lacks the patches"),
            ("disabled", ["HAS_KRYLOOM_PATCHES"], None),
        ]
        if (BUILD / "guest").exists():  # an example that needs CUDA
            cases.append(("auto", ["HAS_KRYLOOM_PATCHES"], "has no CUDA"))
            cases.append(("auto", ["HAS_KRYLOOM_PATCHES", "USE_CUDA"], None))
        for cuda, macros, expected_warning in cases:
            with self.subTest(cuda=cuda, macros=macros):
                (self.folder / "starpu_config.h").write_text("".join(f"#define STARPU_{name} 1\n" for name in macros))
                output = self.configure(f"-Dcuda={cuda}", "-Dpython=disabled", PKG_CONFIG_PATH=str(self.folder))
                summary = dict(re.findall(r"^ +(CUDA|StarPU) *: (.*)$", output, re.MULTILINE))
                self.assertEqual(summary["CUDA"], "YES" if cuda == "auto" else "NO")
                self.assertEqual(summary["StarPU"] == str(self.folder), expected_warning is None)
                if expected_warning:
                    self.assertIn(expected_warning, output)


class Installed(Scratch):
    def setUp(self):
        super().setUp()
        self.call("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", self.folder / "root")
        self.prefix = next(self.folder.glob("root/**/bin/kryloom")).parents[1]

    def pkg_config(self, *words):
        found_in = str(next(self.prefix.glob("**/kryloom.pc")).parent)
        return self.call("pkg-config", *words, "kryloom", PKG_CONFIG_PATH=found_in)

    def compile(self, source):
        flags = self.pkg_config("--cflags", "--libs").split()
        self.call("mpicc", "-std=c11", "-Wall", "-Werror", source, *flags, "-lm", "-o", "program")
        self.assert_stands_alone("program")
        return "./program"

    def test_the_command_finds_its_libraries(self):
        self.assert_stands_alone(self.prefix / "bin" / "kryloom")
        self.assertIn("CONVERGED_RTOL", self.call(self.prefix / "bin" / "kryloom", "solve"))

    def test_the_readmes_c_builds_with_pkg_config(self):
        for snippet in snippets("c"):
            (self.folder / "program.c").write_text(snippet)
            self.assertIn("CONVERGED_RTOL", self.call("mpirun", "-n", 2, self.compile("program.c")))

    def test_the_examples_give_the_builds_answers(self):
        for name in ["heat", "newton", "lobpcg"]:
            expected = self.call(BUILD / name, "-kry_device", "cpu")
            self.assertRegex(expected, r"\d\.\d")
            self.assertEqual(self.call(self.compile(ROOT / "examples" / f"{name}.c"), "-kry_device", "cpu"), expected)

    def test_the_headers_and_the_library_have_the_packages_version(self):
        version = self.pkg_config("--modversion").strip()
        self.assertEqual(self.call(self.compile(Path(__file__).with_name("version.c"))).split(), [version, version])

    def test_python_finds_its_libraries(self):
        if not (BUILD / "python" / "interpreter").exists():
            self.skipTest("this build has no Python package")
        bindings = next(self.folder.glob("root/**/kryloom/_bindings*.so"))
        self.assert_stands_alone(bindings)
        python = (BUILD / "python" / "interpreter").read_text().strip()
        self.call(python, "-W", "error", "-c", "\n".join(snippets("python")), PYTHONPATH=str(bindings.parents[1]))

    def test_cpp_builds_with_cmake(self):
        self.call("cmake", "-S", Path(__file__).parent, "-B", "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.call("cmake", "--build", "build")
        self.assertEqual(self.call("build/consumer"), "1.000000 2.000000\n")

    def test_the_reference_has_every_exported_function(self):
        exported = self.call("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "libkryloom.so").split()
        page = next(self.prefix.glob("**/reference.html")).read_text()
        self.assertEqual([name for name in exported if f'id="{name}"' not in page], [])


class Packages(Scratch):
    def setUp(self):
        super().setUp()
        self.call("git", "clone", "--quiet", ROOT, "checkout")
        self.call(sys.executable, "-m", "venv", "venv")
        self.python = self.folder / "venv" / "bin" / "python"

    def pip(self, *words):
        self.call(self.python, "-m", "pip", "install", "--quiet", *words)

    def use_without_the_checkout(self):
        shutil.rmtree(self.folder / "checkout")
        self.assert_stands_alone(next(self.folder.glob("venv/**/kryloom/_bindings*.so")))
        for page in ["README.md", "docs/python.md"]:
            self.call(self.python, "-W", "error", "-c", "\n".join(snippets("python", page)))

    def test_a_wheel_from_the_source_archive_passes_the_tests(self):
        self.pip("build", "scipy", "mpi4py")
        self.call(self.python, "-m", "build", "checkout", "--outdir", "dist", *(f"-C{word}" for word in QUICK_BUILD))
        self.pip(next(self.folder.glob("dist/*.whl")))
        self.use_without_the_checkout()
        self.call(self.python, "-m", "unittest", "discover", "-s", ROOT / "tests" / "python")

    @unittest.skipIf("KRY_TEST_QUICK" in os.environ, "it takes long")
    def test_pip_installs_from_git(self):
        settings = [f"--config-settings={word}" for word in QUICK_BUILD]
        self.pip("--upgrade", "pip", "scipy")
        self.pip(f"git+{(self.folder / 'checkout').as_uri()}", *settings)
        self.use_without_the_checkout()


if __name__ == "__main__":
    loader = create_loader(sys.argv[2] if len(sys.argv) > 2 else "")
    sys.exit(run_unit_tests(loader.loadTestsFromModule(sys.modules[__name__])).print_summary())
