#!/usr/bin/env python3
"""Runs the C suite on 1, 2 and 3 ranks, then the tests of Python and the command. Ends with `N passed, N failed`."""

import argparse
import concurrent.futures
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from outcome import Outcome, create_loader, run_unit_tests

TESTS = Path(__file__).resolve().parent
SECONDS_FOR_A_RUN = 900


def run_suite(build, ranks, pattern, **environment):
    launcher = [*os.environ.get("KRY_TEST_MPIRUN", "mpirun --oversubscribe --bind-to none").split(), "-n", str(ranks)]
    command = [*launcher, str(build / "tests" / "suite"), pattern]
    report_path = Path(os.environ["KRY_TEST_SCRATCH"]) / "kryloom-test-report"
    report_path.write_text("")
    done = subprocess.run(
        ["timeout", str(SECONDS_FOR_A_RUN), *command],
        env={**os.environ, "LOCPATH": str(report_path.parent), **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    report = report_path.read_text()
    found = re.search(r"^counts: (\d+) (\d+)$", report, re.MULTILINE)
    passed, failed = map(int, found.groups()) if found else (0, 0)
    if done.returncode != 0 or not found:
        failed = max(failed, 1)
        started = re.findall(r"^\[ RUN +\] (.*)$", done.stdout, re.MULTILINE)
        noise = re.compile(r"\[ +(RUN|OK|SKIPPED|PASSED) +\]|\[=+\]")
        print(*(line for line in done.stdout.splitlines() if not noise.match(line)), sep="\n")
        print(f"exit status {done.returncode}; the last case to start was {started[-1] if started else 'none'}")
    outcome = Outcome(passed, failed, re.findall(r"^skipped (\S+): (.*)$", report, re.MULTILINE))
    settings = "".join(f" with {name}={value}" for name, value in environment.items())
    outcome.print_progress(f"suite on {ranks} rank(s){settings}")
    return outcome


def run_command_tests(module, pattern):
    outcome = run_unit_tests(create_loader(pattern).discover(str(module.parent), pattern=module.name))
    outcome.print_progress(f"command, {module.stem}")
    return outcome


def run_in_package_interpreter(build, pattern):
    interpreter_path = build / "python" / "interpreter"
    if not interpreter_path.exists():
        return Outcome(skips=[("python", "this build has no Python package")])
    interpreter = interpreter_path.read_text().strip()
    if subprocess.run([interpreter, "-c", "import scipy"], capture_output=True, check=False).returncode != 0:
        return Outcome(skips=[("python", "SciPy is not installed")])
    output_path = Path(os.environ["KRY_TEST_SCRATCH"]) / "python-outcome.json"
    command = [interpreter, TESTS / "outcome.py", TESTS / "python", pattern, output_path]
    environment = {**os.environ, "PYTHONPATH": str(build / "python")}
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=SECONDS_FOR_A_RUN, check=False
    )
    outcome = Outcome(**json.loads(output_path.read_text())) if done.returncode == 0 else Outcome(failed=1)
    if outcome.failed:
        print(done.stdout, done.stderr, f"exit status {done.returncode}")
    return outcome


def run_python_tests(build, pattern):
    outcome = run_in_package_interpreter(build, pattern)
    outcome.print_progress("Python")
    return outcome


def make_comma_locale(folder):
    """It defines numbers alone, so localedef warns of the rest."""
    definition = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    if shutil.which("localedef"):
        command = ["localedef", "--force", f"{folder}/comma"]
        subprocess.run(command, input=definition, text=True, capture_output=True, check=False)


def use_own_scratch(parent):
    """Open MPI's launchers race to make the same temporary folder, so each worker has its own."""
    scratch = tempfile.mkdtemp(dir=parent)
    make_comma_locale(scratch)
    os.environ.update(KRY_TEST_SCRATCH=scratch, OMPI_MCA_orte_tmpdir_base=scratch, PRTE_MCA_prte_tmpdir_base=scratch)


def run_all(workers, build, arguments):
    """Yields the outcome of each part. A suite on several ranks fills the cores, so nothing runs beside it."""
    pattern, jobs = arguments.pattern, arguments.jobs
    for ranks in arguments.ranks:
        shares = [{"KRY_TEST_SHARE": f"{k}/{jobs}"} for k in range(jobs)] if ranks == 1 and jobs > 1 else [{}]
        parts = [workers.submit(run_suite, build, ranks, pattern, **share) for share in shares]
        yield from (part.result() for part in parts)
    if 2 in arguments.ranks:
        yield workers.submit(run_suite, build, 2, pattern or "/f64/", KRY_TEST_FUNNELLED="1").result()
    most_ranks = max(arguments.ranks, default=1)
    if most_ranks > 1:  # as between nodes
        options = f"{os.environ.get('KRY_OPTIONS', '')} -kry_shared_memory off".strip()
        yield workers.submit(run_suite, build, most_ranks, pattern or "/f64/", KRY_OPTIONS=options).result()
    longest_first = sorted(TESTS.glob("command/*.py"), key=lambda module: (module.stem != "peers", module))
    parts = [workers.submit(run_python_tests, build, pattern)]
    parts += [workers.submit(run_command_tests, module, pattern) for module in longest_first]
    yield from (part.result() for part in parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only cases with this in their names")
    parser.add_argument("--build", type=Path, default=TESTS.parent / "build")
    parser.add_argument("--data", type=Path, help="the directory of the public matrices; see docs/building.md")
    parser.add_argument("--ranks", type=int, nargs="*", default=[1, 2, 3])
    parser.add_argument("--gpu", action="store_true", help="fail, rather than skip, if there is no GPU")
    parser.add_argument("--no-peers", action="store_true", help="skip the comparisons with SciPy and PETSc")
    parser.add_argument("--quick", action="store_true", help="leave out the longest tests, and some variants")
    parser.add_argument("--jobs", type=int, default=1, help="how many one-rank suites or command tests run at once")
    arguments = parser.parse_args()

    if arguments.data and not arguments.data.is_dir():
        parser.error(f"--data {arguments.data} is not a directory")
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(
            KRY_TEST_BUILD=str(build),
            KRY_CACHE_DIR=f"{scratch}/cache",
            OMPI_ALLOW_RUN_AS_ROOT="1",
            OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        )
        if arguments.data:
            os.environ["KRY_TEST_DATA"] = str(arguments.data.resolve())
        if arguments.no_peers:
            os.environ["KRY_TEST_NO_PEERS"] = "1"
        if arguments.quick:
            os.environ["KRY_TEST_QUICK"] = "1"
        if arguments.gpu:
            os.environ["KRY_TEST_NEEDS_GPU"] = "1"
        pool = concurrent.futures.ProcessPoolExecutor(arguments.jobs, initializer=use_own_scratch, initargs=[scratch])
        with pool as workers:
            outcome = sum(run_all(workers, build, arguments), Outcome())
    return outcome.print_summary()


if __name__ == "__main__":
    sys.exit(main())
