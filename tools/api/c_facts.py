"""What the headers declare, and what the library exports. Neither depends on the build's options."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cffi
from pycparser import CParser, c_ast
from pycparser.c_generator import CGenerator

SYSTEM_HEADERS = ["mpi.h", "stdbool.h", "stddef.h", "stdint.h"]
SYSTEM_TYPES = ["MPI_Comm", "bool", "size_t", "int32_t", "int64_t", "uint64_t"]
# The library allocates the first, and the second's size goes with the struct that points to it.
ALSO_GROW = {"kry_cycle", "kry_pointwise_field"}
CHANGING_MACROS = {"KRY_VERSION_MAJOR", "KRY_VERSION_MINOR", "KRY_VERSION_PATCH"}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def preprocess(include: Path, *options: str) -> str:
    """With empty system headers, whose own text pycparser could not read."""
    with tempfile.TemporaryDirectory() as empty:
        for name in SYSTEM_HEADERS:
            Path(empty, name).touch()
        source = Path(empty, "all.c")
        source.write_text("#include <kryloom.h>\n")
        return output_of("cc", "-E", "-P", "-nostdinc", f"-I{empty}", f"-I{include}", *options, source)


def text_of(node: Any) -> str:
    return " ".join(CGenerator().visit(node).split())


def declarations(include: Path) -> list[Any]:
    prelude = "".join(f"typedef int {name};" for name in SYSTEM_TYPES)
    nodes = CParser().parse(prelude + preprocess(include, "-D__attribute__(x)=")).ext[len(SYSTEM_TYPES) :]
    return [node.decl if isinstance(node, c_ast.FuncDef) else node for node in nodes]


def types_that_grow(functions: list[Any]) -> set[str]:
    pattern = r"(kry_\w+) \*\w+, size_t \w*size\b"
    return ALSO_GROW | {name for function in functions for name in re.findall(pattern, text_of(function))}


def struct_facts(name: str, fields: list[Any], ffi: Any, may_grow: bool) -> Iterator[tuple[str, str]]:
    yield f"struct {name}", f"{ffi.sizeof(name)} bytes" + (", and may grow" if may_grow else "")
    for field in fields:
        yield f"field {name}.{field.name}", f"at {ffi.offsetof(name, field.name)}, {text_of(field)}"


def type_facts(types: list[Any], growing: set[str]) -> Iterator[tuple[str, str]]:
    """cffi works out the layouts and the constants."""
    ffi = cffi.FFI()
    ffi.cdef("".join(text_of(node) + ";" for node in types))
    constants = ffi.dlopen(None)
    for node in types:
        body = node.type.type if isinstance(node, c_ast.Typedef) else node.type
        if isinstance(body, c_ast.Struct) and body.decls:
            yield from struct_facts(node.name, body.decls, ffi, node.name in growing)
        elif isinstance(body, c_ast.Enum):
            for member in body.values.enumerators:
                yield f"constant {member.name}", f"{getattr(constants, member.name)}, {node.name or 'a flag'}"
        else:
            yield f"type {node.name}", text_of(node)


def macro_facts(include: Path) -> Iterator[tuple[str, str]]:
    for name, rest in re.findall(r"^#define (KRY_\w+)(.*)", preprocess(include, "-dM"), re.MULTILINE):
        yield f"macro {name}", "the release's" if name in CHANGING_MACROS else rest.strip() or "empty"


def template_facts(include: Path) -> Iterator[tuple[str, str]]:
    """They are for CUDA, and are overloaded, so each is known by its whole signature."""
    for signature in re.findall(r"^template <.*>\s+([^{]*) \{", preprocess(include, "-D__CUDACC__"), re.MULTILINE):
        yield "template " + " ".join(signature.split()), ""


def header_facts(include: Path) -> Iterator[tuple[str, str]]:
    nodes = declarations(include)
    functions = [node for node in nodes if isinstance(node, c_ast.Decl) and isinstance(node.type, c_ast.FuncDecl)]
    for function in functions:
        # Parameters keep their names, or two of one type could be swapped unseen.
        yield f"function {function.name}", text_of(function.type)
    yield from type_facts([node for node in nodes if node not in functions], types_that_grow(functions))
    yield from macro_facts(include)
    yield from template_facts(include)
    for header in include.rglob("*.h"):
        yield f"header {header.relative_to(include)}", ""


def library_facts(library: Path) -> Iterator[tuple[str, str]]:
    yield "soname", re.findall(r"SONAME\s+(\S+)", output_of("objdump", "-p", library))[0]
    for name in output_of("nm", "-D", "--defined-only", "--format=just-symbols", library).split():
        yield f"symbol {name}", ""
