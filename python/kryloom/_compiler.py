"""Compiling a pointwise function for the CPU."""

import ctypes
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from ._library import ArgumentError, Handle, UnsupportedError, ffi

HEADERS = "#include <math.h>\n#include <stdbool.h>\n#include <stdint.h>\n"
SIGNATURE = "void (*const kry_function)(const void *, int, const double *const *, double *const *)"


def compile_for_host(name: str, source: str) -> Handle:
    """By $CC, or else cc. The result stays loaded, since work that calls it may outlive any Python object.

    It is built in a new folder that only this user can enter, and is never cached.
    """
    if not (name.isascii() and name.isidentifier()):
        raise ArgumentError(f"{name!r} is not the name of a C function")
    text = f'{HEADERS}#line 1 "{name}"\n{source}\n{SIGNATURE} = {name};\n'
    flags = ["-O3", "-march=native", "-shared", "-fPIC", "-Werror=incompatible-pointer-types", "-x", "c", "-", "-lm"]
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder) / "function.so")
        command = [*shlex.split(os.environ.get("CC", "cc")), *flags, "-o", library]
        try:
            done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        except FileNotFoundError as error:
            raise UnsupportedError(f"a pointwise function needs a C compiler, and there is no {command[0]}") from error
        if done.returncode != 0:
            raise ArgumentError(f"the pointwise function {name} does not compile:\n{done.stderr}")
        try:
            loaded = ctypes.CDLL(library)
        except OSError as error:  # it calls what is not defined, or TMPDIR does not allow programs
            raise ArgumentError(f"the pointwise function {name} cannot be loaded: {error}") from error
        return ffi.cast("kry_pointwise_function", ctypes.c_size_t.in_dll(loaded, "kry_function").value)
