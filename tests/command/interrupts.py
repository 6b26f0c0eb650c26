"""Ctrl-C ends the command at once, and leaves no part of a file."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

from harness import BUILD, MPIRUN, CommandTest

SECONDS_TO_END, SECONDS_TO_GET_THERE = 10, 120
# gzip makes it last for seconds.
CONVERSION = shlex.split("convert -gallery poisson27:48 old.mtx.gz")
ENDLESS_SOLVE = shlex.split(
    "solve -gallery poisson7:8 -ksp_type richardson -pc_type none -ksp_richardson_scale 1e-15"
    " -ksp_max_it 1000000000000 -o old.mtx.gz -plot new.svg"
)


def seconds_used(process):
    user, system = (process / "stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class Interrupts(CommandTest):
    def ranks(self):
        """Their folders in /proc."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):  # it has ended, or is another user's
                if (process / "cwd").samefile(self.folder) and (process / "exe").samefile(BUILD / "kryloom"):
                    found.append(process)
        return found

    def is_writing(self, process):
        files = [link for link in (process / "fd").iterdir() if link.readlink().is_relative_to(self.folder.resolve())]
        return any(file.stat().st_size > 0 for file in files)

    def wait_until(self, holds, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError):  # a file was closed meanwhile
                if holds():
                    return
            time.sleep(0.005)
        self.fail(f"it did not happen in {seconds} s")

    def kill_ranks(self):
        for process in self.ranks():
            os.kill(int(process.name), signal.SIGKILL)

    def interrupt(self, words, is_time, ranks=1):
        """Signals the process group, as a terminal does, once `is_time` holds for a rank. Gives the exit status."""
        self.write("old.mtx.gz", "former")
        launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
        command = ["env", "--default-signal=INT", *launcher, BUILD / "kryloom", *words]
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        child = subprocess.Popen(command, cwd=self.folder, start_new_session=True, **quiet)
        self.addCleanup(child.kill)
        self.addCleanup(self.kill_ranks)
        self.wait_until(lambda: any(map(is_time, self.ranks())), SECONDS_TO_GET_THERE)
        os.killpg(child.pid, signal.SIGINT)
        self.wait_until(lambda: child.poll() is not None and not self.ranks(), SECONDS_TO_END)
        files = [(path.name, path.read_bytes()[:10]) for path in self.folder.iterdir()]
        self.assertEqual(files, [("old.mtx.gz", b"former")])
        return child.returncode

    def test_ctrl_c_while_it_starts(self):
        self.assertEqual(self.interrupt(ENDLESS_SOLVE, lambda process: True), -signal.SIGINT)
        self.kryloom("solve", "-gallery", "poisson7:2")

    def test_ctrl_c_while_it_solves(self):
        self.assertEqual(self.interrupt(ENDLESS_SOLVE, lambda process: seconds_used(process) > 1), -signal.SIGINT)

    def test_ctrl_c_while_it_writes(self):
        self.assertEqual(self.interrupt(CONVERSION, self.is_writing), -signal.SIGINT)

    def test_ctrl_c_ends_every_rank(self):
        self.interrupt(ENDLESS_SOLVE, lambda process: seconds_used(process) > 1, ranks=2)
        self.interrupt(CONVERSION, self.is_writing, ranks=2)
