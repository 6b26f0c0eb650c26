#!/usr/bin/env python3
"""Writes the C API's reference, as one page, from the public headers.

usage: reference.py INCLUDE_FOLDER OUTPUT.html
"""

import html
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

STYLE = """
body { font: 16px/1.5 sans-serif; max-width: 66em; margin: auto; padding: 1em }
pre { background: #f4f4f4; padding: 0.6em; overflow-x: auto; margin-top: 0.3em }
p { margin-bottom: 0 } a { text-decoration: none } :target { background: #fe8 }
ul { columns: 20em; list-style: none; padding: 0 }
"""
NAME = re.compile(r"\b(?:kry|KRY)_\w+")
DEFINITION = re.compile(
    r"^(?!typedef|\s)[^(\n]*?\b(kry_\w+)\("  # a function
    r"|^typedef[^(\n]*\(\*(kry_\w+)\)"  # a callback's type
    r"|^(?:typedef|\})[^(\n]*\b(kry_\w+);"  # another type
    r"|(?:^  |\{ |, )(KRY_\w+)(?= =|,)"  # a constant
    r"|^#define (KRY_\w+)",
    re.MULTILINE,
)


@dataclass
class Entry:
    comment: str
    code: str


def read_entries(header: Path) -> Iterator[Entry]:
    """Each comment that starts a line goes with the declarations under it."""
    text = re.sub(r"#ifdef __cplusplus.*?#endif\n", "", header.read_text(), flags=re.DOTALL)
    text = re.sub(r"^#(pragma|include|define KRY_API).*\n|KRY_API ", "", text, flags=re.MULTILINE)
    text = re.sub(r"^static inline (.*?) \{\n.*?^\}", r"\1;", text, flags=re.MULTILINE | re.DOTALL)
    for match in re.finditer(r"((?:^//.*\n)*)((?:^(?!//).+\n)*)", text, re.MULTILINE):
        if match[0]:
            yield Entry(re.sub(r"^// ?", "", match[1], flags=re.MULTILINE), match[2])


def defined_in(entry: Entry) -> list[str]:
    return ["".join(groups) for groups in DEFINITION.findall(re.sub(r"//.*", "", entry.code))]


def link(text: str, names: set[str]) -> str:
    return NAME.sub(
        lambda name: f'<a href="#{name[0]}">{name[0]}</a>' if name[0] in names else name[0], html.escape(text)
    )


def render(entry: Entry, names: set[str]) -> str:
    anchors = "".join(f'<span id="{name}"></span>' for name in defined_in(entry))
    paragraphs = "".join(f"<p>{link(part, names)}</p>" for part in entry.comment.split("\n\n") if part)
    return anchors + paragraphs + (f"<pre>{link(entry.code, names)}</pre>" if entry.code else "")


def main(include: str, output: str) -> None:
    headers = {path.name: list(read_entries(path)) for path in sorted(Path(include).glob("kryloom/*.h"))}
    names = {name for entries in headers.values() for entry in entries for name in defined_in(entry)}
    page = [f'<!doctype html><meta charset="utf-8"><title>Kryloom\'s C API</title><style>{STYLE}</style>']
    page += ["<h1>Kryloom's C API</h1><ul>", *(f'<li><a href="#{name}">{name}</a>' for name in headers), "</ul>"]
    for name, entries in headers.items():
        page += [f'<h2 id="{name}">{name}</h2>', *(render(entry, names) for entry in entries)]
    page += ["<h2>Index</h2><ul>", *(f"<li>{link(name, names)}" for name in sorted(names, key=str.lower)), "</ul>"]
    Path(output).write_text("\n".join(page) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
