#!/usr/bin/env python3
"""Writes headers into a C file as one string, for kernels that are compiled at run time.

usage: embed.py SYMBOL OUTPUT.c HEADER...

The headers are joined in the order given, without their includes, so the text stands alone.
"""

import sys
from pathlib import Path

BYTES_PER_LINE = 24


def standalone_text(headers: list[Path]) -> str:
    lines = [line for header in headers for line in header.read_text().splitlines(keepends=True)]
    return "".join(line for line in lines if not line.startswith(("#include", "#pragma once")))


def main(symbol: str, output: str, *headers: str) -> None:
    # As numbers, since C promises only short string literals.
    data = standalone_text([Path(header) for header in headers]).encode("ascii") + b"\0"
    rows = [", ".join(map(str, data[at : at + BYTES_PER_LINE])) for at in range(0, len(data), BYTES_PER_LINE)]
    Path(output).write_text(f"const char {symbol}[] = {{\n" + ",\n".join(rows) + "};\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
