"""Markdown table output for the benchmarks."""

from collections.abc import Iterable, Sequence
from itertools import chain


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, flushing each row as soon as `rows` yields it."""
    for row in chain([header, ["---", *["---:"] * (len(header) - 1)]], rows):
        print(f"| {' | '.join(map(_format_cell, row))} |", flush=True)
    print(flush=True)


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.{2 if cell < 10 else 1 if cell < 100 else 0}f}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
