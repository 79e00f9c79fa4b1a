"""Tables that read well in a terminal and can be pasted into the docs."""

from __future__ import annotations


def markdown_table(rows: list[list[str]]) -> str:
    """The first row holds the headings."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.rjust, line, widths)) + " |" for line in lines)
