"""Aligned text tables for the terminal, which stay whole in a pipe too."""

from collections.abc import Sequence


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Names on the left, figures on the right. A line break in a heading makes a second line."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for position, heading in enumerate(header):
        table.add_column(heading, justify="right" if position else "left")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=400).print(table)
