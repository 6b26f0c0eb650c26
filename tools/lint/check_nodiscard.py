#!/usr/bin/env python3
"""Checks that every internal function that returns kry_status is declared [[nodiscard]].

That covers static functions and declarations in internal headers. The definition of an extern function inherits the
attribute from its header. Public functions do not have it, since calls inside a recording need no check.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIRECTORIES = ("runtime", "ops", "tools/command", "tools/fuzz")
HEADER_SUFFIXES = {".h", ".cuh"}
SOURCE_SUFFIXES = HEADER_SUFFIXES | {".c", ".cpp", ".cu", ".inc"}
COMMENT = re.compile(r"//.*")
# Starts in column 0, and has no initializer, body or other declaration before the return type.
FUNCTION = re.compile(r"^(?P<specifiers>(?:[^\s#;{}][^;{}#]*?\s)??)kry_status\s+(?P<name>\w+)\(", re.MULTILINE)


def find_unmarked_functions(text: str, is_header: bool) -> Iterator[tuple[int, str]]:
    """Yields the line number and the name of each function in `text` that lacks the attribute."""
    code = COMMENT.sub("", text)
    for match in FUNCTION.finditer(code):
        specifiers = match["specifiers"]
        is_internal = is_header or re.search(r"\b(static|template)\b", specifiers)
        if is_internal and "[[nodiscard]]" not in specifiers and "typedef" not in specifiers:
            yield code.count("\n", 0, match.start("name")) + 1, match["name"]


def main() -> int:
    paths = [path for name in DIRECTORIES for path in (ROOT / name).rglob("*") if path.suffix in SOURCE_SUFFIXES]
    errors = [
        f"{path.relative_to(ROOT)}:{line_number}: {name} returns kry_status, but is not [[nodiscard]]"
        for path in sorted(paths)
        for line_number, name in find_unmarked_functions(path.read_text(), path.suffix in HEADER_SUFFIXES)
    ]
    for error in errors:
        print(error)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
