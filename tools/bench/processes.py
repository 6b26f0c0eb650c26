"""Starts the programs that the benchmarks measure."""

import os
import shutil
import subprocess
import sys

ENVIRONMENT = {
    "PETSC_OPTIONS": "-use_gpu_aware_mpi 0",
    "OPENBLAS_NUM_THREADS": "1",  # or each of PETSc's ranks starts a thread for every core
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}
C_COMPILER = os.environ.get("CC", "cc")
COMPILER_ENVIRONMENT = {"OMPI_CC": C_COMPILER, "MPICH_CC": C_COMPILER, **os.environ}  # mpicc ignores CC


def run_for_output(*command: object, timeout: float | None = None) -> str:
    """Return the standard output. If the command fails, raise RuntimeError with its standard error."""
    words = list(map(str, command))
    process = subprocess.run(words, capture_output=True, text=True, timeout=timeout, check=False)
    if process.returncode != 0:
        raise RuntimeError(process.stderr.strip() or f"{words[0]} exited with status {process.returncode}")
    return process.stdout


def find_python(*modules: str) -> str:
    """Return the first of $KRY_PYTHON, this interpreter and the system's that has `modules`, or else the first."""
    interpreters = [path for path in [os.environ.get("KRY_PYTHON"), sys.executable, "/usr/bin/python3"] if path]
    probe = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
    for python in filter(shutil.which, interpreters):
        if subprocess.run([python, "-c", probe, *modules], capture_output=True, check=False).returncode == 0:
            return python
    return interpreters[0]
