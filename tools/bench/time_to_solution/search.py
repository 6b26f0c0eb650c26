"""Finds the fastest correct setting of each group, and then measures those again in turns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

from time_to_solution.runs import Run, Runner, Status
from time_to_solution.settings import Group, Library, Setting
from time_to_solution.systems import System

PRUNING_FACTOR = 1.25  # A setting is stopped once it has taken this many times its group's best time,
PRUNING_SECONDS = 0.1  # and this much more.
MAX_RETRIES = 2
MAX_RETRIED_RATIO = 1000  # of the residual to its limit
FAILURE_ORDER = [Status.SOLVED, Status.WRONG, Status.TIMEOUT, Status.NOT_CONVERGED, Status.ERROR]


@dataclass(frozen=True)
class Search:
    runner: Runner
    system: System
    timeout: float
    report_run: Callable[[System, Run], None]

    def run_once(self, setting: Setting, rtol: float, timeout: float) -> Run:
        run = self.runner.run_setting(self.system, setting, rtol, timeout)
        self.report_run(self.system, run)
        return run

    def run_with_warm_cache(self, setting: Setting, rtol: float, timeout: float) -> Run:
        """Repeat a run of Kryloom on the GPU that compiled kernels, or was pruned and so may have."""
        run = self.run_once(setting, rtol, timeout)
        if not self.runner.uses_gpu or setting.group not in (Group.DEFAULT, Group.NAMED):
            return run
        has_compiled = run.measurement is not None and run.measurement.compiled_kernels > 0
        was_pruned = run.status is Status.TIMEOUT and timeout < self.timeout
        return self.run_once(setting, rtol, timeout) if has_compiled or was_pruned else run

    def run_with_retries(self, setting: Setting, timeout: float) -> Run:
        """Tighten the solver's tolerance if it stopped on another norm and missed narrowly, except for the defaults."""
        run = self.run_with_warm_cache(setting, self.system.rtol, timeout)
        for _ in range(0 if setting.group is Group.DEFAULT else MAX_RETRIES):
            if run.status is not Status.WRONG or not run.measurement:
                break
            ratio = run.measurement.compute_residual_ratio(self.system)
            if ratio > MAX_RETRIED_RATIO:
                break
            run = self.run_once(setting, run.solver_rtol / (2 * ratio), timeout)
        return run

    def challenge_run(self, best_run: Run, setting: Setting) -> Run:
        """Return the better of `best_run` and a run of `setting`."""
        run = self.run_with_retries(setting, min(self.timeout, PRUNING_FACTOR * best_run.seconds + PRUNING_SECONDS))
        return min(best_run, run, key=lambda each: (each.seconds, FAILURE_ORDER.index(each.status)))

    def find_best_run(self, settings: list[Setting]) -> Run:
        """PETSc's best setting is also tried on one rank, which can win if the rows are numbered without locality."""
        best_run = reduce(self.challenge_run, settings[1:], self.run_with_retries(settings[0], self.timeout))
        best = best_run.setting
        if best.library is Library.PETSC and not best.is_threaded and self.runner.core_count > 1:
            return self.challenge_run(best_run, replace(best, name=f"{best.name}, one rank", is_threaded=True))
        return best_run

    def compare_groups(self, settings: list[Setting], round_count: int, adds_empty_cache: bool) -> dict[Group, Run]:
        """Return for each group the run of its best setting that has the median time. A failure counts as slowest."""
        members = {group: [setting for setting in settings if setting.group is group] for group in Group}
        rounds = {group: [self.find_best_run(members[group])] for group in Group if members[group]}
        if adds_empty_cache and Group.NAMED in rounds:
            setting = replace(rounds[Group.NAMED][0].setting, has_empty_cache=True)
            rounds[Group.EMPTY_CACHE] = [self.find_best_run([setting])]
        for _ in range(round_count - 1):
            for runs in rounds.values():
                if runs[0].status is Status.SOLVED:
                    runs.append(self.run_once(runs[0].setting, runs[0].solver_rtol, self.timeout))
        return {group: sorted(runs, key=lambda run: run.seconds)[len(runs) // 2] for group, runs in rounds.items()}
