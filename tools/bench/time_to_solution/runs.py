"""Runs one setting on one system in a process of its own, and judges the result."""

import json
import math
import subprocess
import tempfile
from dataclasses import dataclass
from enum import Enum

from problems.catalog import Kind
from processes import ENVIRONMENT

from time_to_solution.programs import Program
from time_to_solution.settings import Library, Setting
from time_to_solution.systems import System

EXIT_TIMEOUT = 124
UNTIMED_SECONDS = 120  # the allowance for starting, loading, the warm-up and the checks
# Rows of very different scales, such as penalty rows, let a wrong x pass the plain residual. The row-equilibrated one
# exposes that. Its limit is a multiple of rtol, since uneven rows also raise it for a right x: 100-fold for Stokes.
EQUILIBRATED_SLACK = 1000
PENALTY_EQUILIBRATED_SLACK = 10  # Any x with the right boundary values passes the plain residual of these systems.


class Status(Enum):
    SOLVED = "solved"
    WRONG = "wrong"  # the library reported convergence, but the recomputed residuals miss the tolerance
    NOT_CONVERGED = "not converged"
    TIMEOUT = "timeout"
    ERROR = "error"


@dataclass(frozen=True)
class Measurement:
    """The output of the harness. A number that is not finite, or was not measured, is None."""

    library: str
    rows: int
    converged: bool
    iterations: int
    compiled_kernels: int
    import_seconds: float
    setup_seconds: float
    first_solve_seconds: float
    later_solve_seconds: float | None
    residual: float | None
    equilibrated_residual: float | None
    host_bytes: int
    gpu_bytes: int

    @property
    def total_seconds(self) -> float:
        return self.import_seconds + self.setup_seconds + self.first_solve_seconds

    def compute_residual_ratio(self, system: System) -> float:
        """Return the larger of the two residuals over its limit, so at most 1 for a correct solution."""
        if self.residual is None or self.equilibrated_residual is None:
            return math.inf
        slack = PENALTY_EQUILIBRATED_SLACK if system.kind is Kind.DIFFUSION_PENALTY_ROWS else EQUILIBRATED_SLACK
        return max(self.residual, self.equilibrated_residual / slack) / system.rtol


@dataclass(frozen=True)
class Run:
    setting: Setting
    status: Status
    solver_rtol: float  # given to the solver; the check always uses the system's
    timeout: float
    measurement: Measurement | None = None
    message: str = ""

    @property
    def seconds(self) -> float:
        """The time to a correct solution."""
        return self.measurement.total_seconds if self.measurement and self.status is Status.SOLVED else math.inf


def judge_measurement(measurement: Measurement, system: System) -> Status:
    if not measurement.converged:
        return Status.NOT_CONVERGED
    return Status.SOLVED if measurement.compute_residual_ratio(system) <= 1 else Status.WRONG


def summarize_error(stderr: str, exit_status: int) -> str:
    lines = [line for line in stderr.splitlines() if "error" in line.lower() and "-----" not in line]
    return lines[0].removeprefix("error: ") if lines else f"exit status {exit_status}"


@dataclass(frozen=True)
class Runner:
    programs: dict[Library, Program]
    core_count: int
    kryloom_rank_count: int = 1
    uses_gpu: bool = False
    has_device_arrays: bool = False

    def create_command(self, system: System, setting: Setting, rtol: float, timeout: float) -> list[str]:
        rank_count, options = 1, setting.options
        if setting.library is Library.KRYLOOM:
            rank_count = self.kryloom_rank_count
            options += f" -kry_threads {max(self.core_count // rank_count, 1)}"
        elif setting.library is Library.PETSC and not setting.is_threaded:
            rank_count = self.core_count
        program = self.programs[setting.library]
        flags = {
            "gpu": self.uses_gpu,
            "device-arrays": self.has_device_arrays,
            "coordinates": system.kind in (Kind.ELASTICITY, Kind.ILL_CONDITIONED_ELASTICITY),
            f"warm-up={system.warm_up_path}": not setting.has_empty_cache,  # which would fill the cache
            **dict.fromkeys(setting.inputs, True),
        }
        # Unbound ranks keep the cores that this process is restricted to.
        command = [program.launcher, "--bind-to", "none", "-n", str(rank_count)] if rank_count > 1 else []
        command += [str(program.path), f"--options={options}", f"--rtol={rtol}", f"--timeout={timeout}"]
        command += [f"--later-solves={3 if self.uses_gpu else 1}", *(f"--{flag}" for flag in flags if flags[flag])]
        return [*command, str(system.path)]

    def run_setting(self, system: System, setting: Setting, rtol: float, timeout: float) -> Run:
        """`timeout` limits import, set-up and first solve together."""
        thread_count = str(self.core_count if setting.is_threaded else 1)
        environment = {
            **ENVIRONMENT,
            **dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], thread_count),
            "OMPI_MCA_rmaps_base_oversubscribe": "1",  # Open MPI counts no slots for hardware threads
        }
        command = ["timeout", "--kill-after=5", str(4 * timeout + UNTIMED_SECONDS)]
        command += self.create_command(system, setting, rtol, timeout)
        with tempfile.TemporaryDirectory() as empty_directory:
            if setting.has_empty_cache:
                environment |= {"KRY_CACHE_DIR": empty_directory, "CUDA_CACHE_PATH": empty_directory}
            process = subprocess.run(
                command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
            )
        if process.returncode == EXIT_TIMEOUT:
            return Run(setting, Status.TIMEOUT, rtol, timeout)
        lines = [line for line in process.stdout.splitlines() if line.startswith('{"library"')]
        if not lines:
            message = summarize_error(process.stderr, process.returncode)
            return Run(setting, Status.ERROR, rtol, timeout, message=message)
        measurement = Measurement(**json.loads(lines[0]))
        return Run(setting, judge_measurement(measurement, system), rtol, timeout, measurement)
