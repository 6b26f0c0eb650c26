#!/usr/bin/env python3
"""Writes the C source of cffi's bindings from the public headers. The compiler then checks it against them.

usage: generate_bindings.py INCLUDE_FOLDER OUTPUT.c
"""

import contextlib
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import cffi

# An MPI_Comm has another type in each MPI, so it comes as Fortran's integer, which mpi4py gives.
OWN_SOURCE = """
#include <kryloom.h>
#include <string.h>

static kry_status start_alone(int argc, char **argv, kry_context *ctx) {
  return kry_init(&argc, &argv, MPI_COMM_SELF, ctx);
}

static kry_status start_on(int argc, char **argv, int comm, const char *mpi_version, kry_context *ctx) {
  enum { ROOM_FOR_ANY_MPI = 8192 };
  char version[ROOM_FOR_ANY_MPI + MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length, has_started;
  MPI_Get_library_version(version, &length);
  MPI_Initialized(&has_started);
  if (!has_started || strcmp(version, mpi_version) != 0)
    return kry_error(KRY_ERR_STATE, "the communicator is not of the MPI that Kryloom was built with");
  return kry_init(&argc, &argv, MPI_Comm_f2c(comm), ctx);
}
"""
OWN_DECLARATIONS = """
kry_status start_alone(int argc, char **argv, kry_context *ctx);
kry_status start_on(int argc, char **argv, int comm, const char *mpi_version, kry_context *ctx);
extern "Python" kry_status record_forward(kry_context, void *, kry_vec, kry_vec);
extern "Python" kry_status record_transposed(kry_context, void *, kry_vec, kry_vec);
extern "Python" kry_status record_watcher(kry_context, void *, kry_vec);
extern "Python" kry_status run_host_task(const kry_array *, void *);
"""


def read_in_order(include: Path, name: str, seen: set[str]) -> Iterator[str]:
    if name in seen:
        return
    seen.add(name)
    text = (include / name).read_text()
    for included in re.findall(r"^#include <(kryloom/.*)>", text, re.MULTILINE):
        yield from read_in_order(include, included, seen)
    yield text


def declarations(header: str) -> str:
    for pattern, replacement in [
        (r"//.*", ""),
        (r"(?s)#ifdef __(cplusplus|CUDACC__).*?#endif", ""),
        (r"(?m)^#(.*\\\n)*.*", ""),
        (r"KRY_API|KRY_EVERYWHERE| __attribute__\(.*\)", ""),
        (r"(?ms)^static inline (.*?) \{\n.*?^\}", r"\1;"),
        (r"[^;]*MPI_Comm[^;]*;", ""),
    ]:
        header = re.sub(pattern, replacement, header)
    return header


def main(include: str, output: str) -> None:
    builder = cffi.FFI()
    builder.cdef("".join(map(declarations, read_in_order(Path(include), "kryloom.h", set()))) + OWN_DECLARATIONS)
    builder.set_source("kryloom._bindings", OWN_SOURCE)
    with contextlib.redirect_stdout(io.StringIO()):
        builder.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
