#!/usr/bin/env python3
"""Compares the public interface with its record in api/, and refuses whatever would break a program."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import c_facts
import command_facts
import python_facts

# A name, and what must stay true of it.
Facts = dict[str, str]
SEPARATOR = " :: "


def gather(root: Path, build: Path) -> dict[str, Facts]:
    command = build / "kryloom"
    return {
        "headers.txt": dict(c_facts.header_facts(root / "include")),
        "symbols.txt": dict(c_facts.library_facts(build / "libkryloom.so")),
        "options.txt": dict([*command_facts.library_option_facts(root), *command_facts.help_facts(command)]),
        "json.txt": dict(command_facts.json_facts(root, command)),
        "python.txt": dict(python_facts.package_facts(root / "python" / "kryloom")),
    }


def read(path: Path) -> Facts:
    lines = (line.partition(SEPARATOR) for line in path.read_text().splitlines())
    return {name: fact for name, _, fact in lines}


def write(facts: Facts, path: Path) -> None:
    path.write_text("".join(name + (SEPARATOR + fact if fact else "") + "\n" for name, fact in sorted(facts.items())))


def bytes_in(fact: str) -> int:
    """A struct's size, or a field's offset."""
    return int(re.findall(r"\d+", fact)[0])


def has_only_grown(name: str, before: str, after: str) -> bool:
    may_grow = name.startswith("struct ") and before.endswith("may grow") and after.endswith("may grow")
    return may_grow and bytes_in(after) > bytes_in(before)


def first_free_byte(struct: str, recorded: Facts) -> int:
    """Old programs leave garbage in a struct's padding, so a new field cannot go there."""
    return bytes_in(recorded.get(f"field {struct}.reserved") or recorded.get(f"struct {struct}", "0"))


def find_breaks(recorded: Facts, current: Facts) -> Iterator[str]:
    for name, before in recorded.items():
        if name.startswith("field ") and name.endswith(".reserved"):
            continue
        if name not in current:
            yield f"{name} was removed"
        elif current[name] != before and not has_only_grown(name, before, current[name]):
            yield f"{name} was changed from `{before}` to `{current[name]}`"
    for name, fact in current.items():
        if name.startswith("field ") and name not in recorded:
            first = first_free_byte(name.removeprefix("field ").split(".")[0], recorded)
            if bytes_in(fact) < first:
                yield f"{name} is at byte {bytes_in(fact)}, and a new field must be at {first} or later"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build of this tree that is up to date")
    parser.add_argument("--record", action="store_true", help="record the additions, unless there is a break")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2], help="the source tree")
    arguments = parser.parse_args()
    if not (arguments.build / "kryloom").is_file():
        parser.error(f"{arguments.build} has no `kryloom`; name a folder that has been built")

    found = {arguments.root / "api" / name: facts for name, facts in gather(arguments.root, arguments.build).items()}
    breaks = [fault for path, facts in found.items() for fault in find_breaks(read(path), facts)]
    for fault in breaks:
        print(f"this would break programs: {fault}")
    if breaks:
        return 1

    additions = [name for path, facts in found.items() for name, _ in sorted(facts.items() - read(path).items())]
    for name in additions:
        print(f"{'recorded' if arguments.record else 'not yet recorded'}: {name}")
    if arguments.record:
        for path, facts in found.items():
            write(facts, path)
    elif additions:
        print(f"To promise these for ever, run: python3 tools/api/check.py {arguments.build} --record")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
