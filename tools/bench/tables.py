"""Prints Markdown tables."""

from collections.abc import Iterable


def print_table_head(title: str, *columns: str) -> None:
    print(f"\n{title}\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def print_rows(rows: Iterable[list[str]]) -> None:
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
