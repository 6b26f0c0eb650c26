"""Times reading a matrix beside SciPy, in CPU time, and measures the peak of memory."""

import math
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from processes import find_python, run_for_output

PEER = Path(__file__).with_name("files_scipy.py")
CASES = [*((form, digits) for form in ["sorted", "shuffled", "symmetric"] for digits in [17, 3]), ("petsc", 0)]
COLUMNS = ["file", "MB", "s", "MB/s", "peak / CSR", "peak / stored", "SciPy", "s", "times as fast"]
SECONDS_FOR_A_STEP = 300


def words_of(*command: object) -> list[str]:
    return run_for_output(*command, timeout=SECONDS_FOR_A_STEP).split()


def measure(build: Path, python: str, path: Path, rounds: int) -> list[str]:
    ours, theirs, peaks = [], [], []
    for _ in range(rounds):
        rows, entries, stored, norm, seconds, peak = words_of(
            build / "tools/bench/bench_load", path, "-kry_device", "cpu", "-kry_threads", 1
        )
        version, peer_entries, peer_norm, peer_seconds = words_of(python, PEER, "read", path)
        if entries != peer_entries or not math.isclose(float(norm), float(peer_norm), rel_tol=1e-10):
            raise RuntimeError(f"{path.name}: {entries} entries of norm {norm}; SciPy has {peer_entries}, {peer_norm}")
        ours.append(float(seconds))
        theirs.append(float(peer_seconds))
        peaks.append(int(peak))
    our, their, megabytes = statistics.median(ours), statistics.median(theirs), path.stat().st_size / 1e6
    csr_bytes = 12 * int(entries) + 4 * int(rows)
    speed = [f"{megabytes:.0f}", f"{our:.2f}", f"{megabytes / our:.0f}"]
    memory = [f"{max(peaks) / csr_bytes:.2f}", f"{max(peaks) / int(stored):.2f}"]
    return [*speed, *memory, version, f"{their:.2f}", f"{their / our:.2f}"]


def measure_files(build: Path, rounds: int) -> Iterator[list[str]]:
    """Gives a row of COLUMNS for each case."""
    python = find_python("scipy")
    for form, digits in CASES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / ("A.petsc" if form == "petsc" else "A.mtx")
            words_of(python, PEER, "write", form, digits, path)
            name = "PETSc binary" if form == "petsc" else f"{form}, {digits} digits"
            yield [name, *measure(build, python, path, rounds)]
