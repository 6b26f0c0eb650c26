"""The options of the library and of the command, and the keys of the command's JSON."""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from c_facts import output_of

JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "list", dict: "object"}
# Which of these keys a run shows depends on the machine, so they are read from the source.
KEYS_IN_SOURCE = {
    "devices": ("tools/command/devices.c", r'(?:json_\w+\(out, "|\\")(\w+)\\?"'),
    "profile": ("runtime/report/json.c", r'"(\w+)\\?"'),
}


def library_option_facts(root: Path) -> Iterator[tuple[str, str]]:
    """Each is read where it is used, so there is no table of them."""
    for path in [*root.glob("runtime/**/*.c"), *root.glob("ops/**/*.c")]:
        yield from ((f"library option {name}", "") for name in re.findall(r'"(-[a-z]\w+)"', path.read_text()))
    for path in [*root.glob("runtime/core/*.c"), *root.glob("runtime/sched/*.c")]:
        yield from ((f"variable {name}", "") for name in re.findall(r'"(KRY_[A-Z_]+)"', path.read_text()))


def choices_in(value: str) -> list[str]:
    """Capitals stand for the user's own text: `ones|random:K|FILE` has the choices `ones` and `random`."""
    words = [re.split(r"[\[:.]", choice)[0] for choice in value.split("|")]
    return [word for word in words if word and not word.isupper()]


def help_facts(command: Path) -> Iterator[tuple[str, str]]:
    text = output_of(command, "-help")
    for name, value in re.findall(r"^  (-\w+) (\S*)", text, re.MULTILINE):
        yield f"command option {name}", "takes a value" if value else "a flag"
        yield from ((f"command option {name} {word}", "") for word in choices_in(value))
    for kind in ["Method", "Preconditioner"]:
        names = re.findall(rf"^{kind}s:(.*)", text, re.MULTILINE)[0]
        yield from ((f"{kind.lower()} {name}", "") for name in names.split())


def key_facts(prefix: str, report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in report.items():
        yield f"{prefix}.{key}", JSON_TYPES[type(value)]
        if isinstance(value, list):
            yield from key_facts(f"{prefix}.{key}[]", value[0])


def json_facts(root: Path, command: Path) -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        matrix = f"{folder}/A.mtx"
        for words in [["convert", "-gallery", "poisson7:3", matrix], ["info", matrix], ["solve", matrix]]:
            yield from key_facts(
                f"json {words[0]}", json.loads(output_of(command, *words, "-json", "-kry_device", "cpu"))
            )
    for name, (path, pattern) in KEYS_IN_SOURCE.items():
        yield from ((f"json {name}.{key}", "") for key in re.findall(pattern, (root / path).read_text()))
