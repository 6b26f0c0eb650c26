#!/usr/bin/env python3
"""Checks that includes run one way: core < data < graph < cpu, cuda, comm < report < sched < ops.

Solvers, preconditioners, the command, benchmarks, examples and tests see only the public headers, and those see no
StarPU or CUDA.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEIGHT = {"core": 0, "data": 1, "graph": 2, "cpu": 3, "cuda": 3, "comm": 3, "report": 4, "sched": 5}
PUBLIC_API_ONLY = ("ops/solver/", "ops/precond/", "tools/bench/", "tools/command/", "tests/")
SOURCE_SUFFIXES = {".c", ".h", ".cu", ".cuh", ".inc"}
INCLUDE = re.compile(r'^\s*#\s*(?:include|define TEMPLATE)\s*([<"])([^>"]+)', re.MULTILINE)


def is_allowed(source: str, included: str, is_quoted: bool) -> bool:
    is_own = is_quoted or included.startswith(("runtime/", "ops/"))
    if ".." in included:
        return False
    if source.startswith("include/"):
        return not is_own and not included.startswith(("starpu", "cu", "nv"))
    if not is_own:
        return True
    if source.startswith("examples/"):
        return "/" not in included  # so that they build wherever they are copied
    for folder in PUBLIC_API_ONLY:
        if source.startswith(folder):
            return included.startswith(folder)
    if source.startswith("tools/fuzz/"):
        return included.startswith(("tools/fuzz/", "ops/io/", "runtime/core/"))
    if source.startswith("ops/"):
        return included.startswith(("runtime/", "ops/")) and not included.startswith(PUBLIC_API_ONLY)
    if not included.startswith("runtime/"):
        return False
    own, other = source.split("/")[1], included.split("/")[1]
    return own == other or HEIGHT[other] < HEIGHT[own]


def main() -> int:
    folders = ["include", "runtime", "ops", "tools", "examples", "tests"]
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in SOURCE_SUFFIXES]
    faults = [
        f"{source} may not include {included}"
        for source in sorted(path.relative_to(ROOT).as_posix() for path in paths)
        for bracket, included in INCLUDE.findall((ROOT / source).read_text())
        if not is_allowed(source, included, bracket == '"')
    ]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
