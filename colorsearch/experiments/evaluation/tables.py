"""Markdown tables with aligned columns, for terminal output."""

from collections.abc import Iterable, Sequence

from colorsearch.commands.terminal import sanitize_text


def format_markdown_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[_escape_cell(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in cells)


def _escape_cell(text: str) -> str:
    """Escape the cell separator and terminal control characters in `text`."""
    return sanitize_text(text).replace("|", r"\|")
