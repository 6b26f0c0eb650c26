"""The check of the public interface, on a copy of the tree that is then changed."""

import shutil
import subprocess
import unittest
from pathlib import Path

from harness import BUILD, CommandTest, takes_long

ROOT = Path(__file__).resolve().parents[2]
INTERPRETER = BUILD / "python" / "interpreter"  # which has cffi


@takes_long
@unittest.skipUnless(INTERPRETER.exists(), "this build has no Python package")
class Interface(CommandTest):
    def setUp(self):
        super().setUp()
        for folder in ["api", "include", "ops", "python", "runtime", "tools/command"]:
            shutil.copytree(ROOT / folder, self.folder / folder)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        self.assertTrue(old in text, f"{name} no longer has {old}")
        self.write(name, text.replace(old, new, 1))

    def check(self, *words, status):
        python = INTERPRETER.read_text().strip()
        command = [python, ROOT / "tools/api/check.py", BUILD, "--root", self.folder, *words]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        self.assertEqual((done.returncode, done.stderr), (status, ""), done.stdout)
        return done.stdout

    def test_each_break_is_named_and_none_is_recorded(self):
        vector, solver, types = (f"include/kryloom/{name}.h" for name in ["vector", "solver", "types"])
        cases = [
            (vector, "kry_vec_swap", "kry_vec_exchange", "function kry_vec_swap was removed"),
            (vector, "ctx, kry_vec x, kry_vec y)", "ctx, kry_vec y, kry_vec x)", "function kry_vec_copy was changed"),
            (solver, "KRY_DIVERGED_ITS = -3", "KRY_DIVERGED_ITS = -2", "constant KRY_DIVERGED_ITS was changed"),
            (solver, "int64_t column;", "int64_t row, column;", "field kry_solve_result.column was changed"),
            (types, "reserved[3]", "reserved[4]", "struct kry_array was changed"),
            ("include/kryloom/task.h", "  unsigned flags;", "  unsigned flags, more;", "more is at byte 44"),
            ("include/kryloom/status.h", "KRY_TRY", "KRY_CHECK", "macro KRY_TRY was removed"),
            ("ops/precond/sor.c", "-pc_sor_omega", "-pc_sor_weight", "library option -pc_sor_omega was removed"),
            ("runtime/report/json.c", "largest_bytes", "most_bytes", "json profile.largest_bytes was removed"),
            ("python/kryloom/_solver.py", "def set_up(self", "def set_up(self, now", "Solver.set_up was changed"),
            ("python/kryloom/_solver.py", "maxiter: int = 10_000", "maxiter: int = 1", "(maxiter=) was changed"),
            # The build stays as it is, so these say that it once had more.
            ("api/symbols.txt", "soname", "symbol kry_gone\nsoname", "symbol kry_gone was removed"),
            ("api/options.txt", "method cg", "method gone\nmethod cg", "method gone was removed"),
            ("api/json.txt", "solve.nnz :: number", "solve.nnz :: string", "json solve.nnz was changed"),
        ]
        for name, old, new, _ in cases:
            self.edit(name, old, new)
        said = self.check("--record", status=1)
        self.assertEqual([words for *_, words in cases if words not in said], [], said)
        self.assertEqual((self.folder / "api/headers.txt").read_text(), (ROOT / "api/headers.txt").read_text())

    def test_additions_pass_once_they_are_recorded(self):
        self.edit("include/kryloom/task.h", "  unsigned flags;", "  unsigned flags;\n  int64_t more;")
        self.edit("include/kryloom/types.h", "int64_t reserved[3]", "int64_t ghosts, reserved[2]")
        self.edit("python/kryloom/_solver.py", "def set_up(self", "def set_up(self, now=True")
        said = self.check(status=1)
        for name in ["field kry_task_description.more", "field kry_array.ghosts", "python Solver.set_up(now=)"]:
            self.assertIn(f"not yet recorded: {name}\n", said)
        self.check("--record", status=0)
        self.assertEqual(self.check(status=0), "")
