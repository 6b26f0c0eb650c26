"""usage: seeds.py FOLDER. Writes a small file of every form into FOLDER/market and FOLDER/petsc."""

import gzip
import itertools
import struct
import sys
from collections.abc import Iterator
from pathlib import Path


def market_files() -> Iterator[bytes]:
    values = {"real": " -1.5D+01", "integer": " 7", "complex": " 2e-3 +.5", "pattern": ""}
    for field, symmetry in itertools.product(values, ["general", "symmetric", "skew-symmetric", "hermitian"]):
        value = values[field]
        entries = f"% note\n3 3 4\n3 2{value}\r\n2 1{value}\n\n3\t1{value}\n3 1{value}"
        yield f"%%MatrixMarket matrix coordinate {field} {symmetry}\n{entries}".encode()
        column = f"{value}\n" * {"general": 4, "skew-symmetric": 1}.get(symmetry, 3)
        yield f"%%MatrixMarket matrix array {field} {symmetry}\n2 2\n{column}".encode()


def petsc_files() -> Iterator[bytes]:
    headers = [[1211216, 2, 3, 4, 3, 1, 2, 0, 1, 1], [1211216, 2, 2, -1], [1211214, 4]]
    for header, index, real, count in itertools.product(headers, "iq", "fd", [4, 8]):
        one = struct.pack(f">{len(header)}{index}{count}{real}", *header, *range(count))
        yield from [one, one + one]


if __name__ == "__main__":
    for name, files in {"market": market_files(), "petsc": petsc_files()}.items():
        folder = Path(sys.argv[1]) / name
        folder.mkdir(parents=True, exist_ok=True)
        for number, contents in enumerate(files):
            (folder / f"seed-{number}").write_bytes(gzip.compress(contents) if number % 7 == 6 else contents)
