"""Prints each run as it ends, and the tables of the best runs."""

import json
import math
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from tables import print_rows, print_table_head

from time_to_solution.runs import Run, Status
from time_to_solution.settings import Group
from time_to_solution.systems import System

Results = dict[System, dict[Group, Run]]
PHASE_COLUMNS = ["iterations", "import", "set-up", "first solve", "total", "later solve", "MB"]


def format_figure(value: float | None) -> str:
    """Three significant digits, without an exponent."""
    if not value:
        return ""
    return f"{value:.{max(2 - math.floor(math.log10(value)), 0)}f}"


def format_failure(run: Run) -> str:
    return f"> {format_figure(run.timeout)} s" if run.status is Status.TIMEOUT else run.status.value


def format_phases(run: Run, uses_gpu: bool) -> list[str]:
    """Return the cells of PHASE_COLUMNS, with times in ms for the GPU and in s for the CPU."""
    measurement = run.measurement
    if run.status is not Status.SOLVED or not measurement:
        return [format_failure(run) if column == "total" else "" for column in PHASE_COLUMNS]
    seconds = [measurement.import_seconds, measurement.setup_seconds, measurement.first_solve_seconds]
    seconds += [measurement.total_seconds, measurement.later_solve_seconds or 0]
    times = [format_figure(value * (1e3 if uses_gpu else 1)) for value in seconds]
    memory_bytes = measurement.gpu_bytes if uses_gpu else measurement.host_bytes
    return [str(measurement.iterations), *times, f"{memory_bytes / 1e6:.0f}"]


def report_run(log_path: Path | None, system: System, run: Run) -> None:
    """Print `run` to stderr, and append it to `log_path` as a line of JSON."""
    details = [f"{run.seconds:.4g} s" if run.status is Status.SOLVED else format_failure(run), run.message]
    if run.measurement:
        residuals = [run.measurement.residual, run.measurement.equilibrated_residual]
        plain, equilibrated = ("not finite" if value is None else f"{value:.1e}" for value in residuals)
        details += [f"{run.measurement.iterations} iterations", f"residual {plain}", f"equilibrated {equilibrated}"]
        details.append("compiled kernels" if run.measurement.compiled_kernels else "")
    if run.solver_rtol != system.rtol:
        details.append(f"solver's rtol {run.solver_rtol:.1e}")
    print(f"{system.name}, {run.setting}: {', '.join(filter(None, details))}", file=sys.stderr, flush=True)
    if log_path:
        record = {"problem": system.name, "rtol": system.rtol, "group": run.setting.group.value}
        record |= {"setting": str(run.setting), "options": run.setting.options, "solver_rtol": run.solver_rtol}
        record |= {"status": run.status.value, "timeout": run.timeout, "message": run.message}
        with log_path.open("a") as file:
            print(json.dumps(record | (asdict(run.measurement) if run.measurement else {})), file=file)


def format_ratio(runs: dict[Group, Run], group: Group) -> str:
    """Return the time of the best peer over that of `group`. A peer has auxiliary inputs only if `group` has."""
    if group not in runs or Group.PEER not in runs:
        return ""
    peer_groups = [Group.PEER, Group.INFORMED_PEER] if runs[group].setting.inputs else [Group.PEER]
    ratio = min(runs[peer].seconds for peer in peer_groups if peer in runs) / runs[group].seconds
    return f"{ratio:.2f}" if 0 < ratio < math.inf else ""


def print_tables(results: Results, title: str, uses_gpu: bool) -> None:
    unit = "ms" if uses_gpu else "s"
    groups = [group for group in Group if any(group in runs for runs in results.values())]
    ratio_groups = {Group.DEFAULT: "speed-up, no options", Group.NAMED: "speed-up, named"}
    columns = ["problem", "rtol", *(group.value for group in groups), *ratio_groups.values()]
    print_table_head(f"{title}: total time, {unit}", *columns)
    for system, runs in results.items():
        total_index = PHASE_COLUMNS.index("total")
        totals = [format_phases(runs[group], uses_gpu)[total_index] if group in runs else "" for group in groups]
        print_rows([[system.name, f"{system.rtol:g}", *totals, *(format_ratio(runs, group) for group in ratio_groups)]])

    print_table_head(f"{title}: phases, {unit}", "problem", "solver", *PHASE_COLUMNS)
    for system, runs in results.items():
        print_rows([system.name, str(run.setting), *format_phases(run, uses_gpu)] for run in runs.values())
    versions = {run.measurement.library for runs in results.values() for run in runs.values() if run.measurement}
    print(f"\nLibraries: {', '.join(sorted(versions))}", flush=True)


def print_errors(runs: list[Run]) -> None:
    """The tables have only the best run of each group, so they alone would hide a peer that does not work."""
    errors = Counter((run.setting.library.value, run.message) for run in runs if run.status is Status.ERROR)
    for (library, message), count in errors.items():
        print(f"{count} run(s) of {library} failed: {message}", flush=True)
