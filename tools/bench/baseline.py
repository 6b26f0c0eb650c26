"""Runs the hand-written Jacobi-CG in baselines/, which Kryloom's is measured against."""

from dataclasses import dataclass
from pathlib import Path

from processes import run_for_output


@dataclass(frozen=True)
class Case:
    points: int
    side: int

    def __str__(self) -> str:
        return f"poisson{self.points}:{self.side}"


@dataclass(frozen=True)
class Timing:
    variant: str
    microseconds: float  # an iteration
    residual: float  # after 20 iterations


def time_baseline(program: Path, case: Case, thread_count: int) -> Timing:
    """Return the timing of the fastest variant."""
    output = run_for_output("env", f"OMP_NUM_THREADS={thread_count}", program, case.points, case.side)
    rows = [line.split("\t") for line in output.splitlines()]
    timings = [Timing(variant, float(microseconds), float(residual)) for variant, microseconds, residual in rows]
    return min(timings, key=lambda timing: timing.microseconds)
