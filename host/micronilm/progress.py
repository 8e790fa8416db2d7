"""A progress bar for long work. It shows only on a terminal, and only if the caller wants our log."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Gives a function that advances the bar by so much of `total`, which is None when unknown."""
    if not (sys.stderr.isatty() and logging.getLogger(__name__).isEnabledFor(logging.INFO)):
        yield lambda _amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda amount: bar.advance(task, amount)
