"""A table's frozen rows, as `freezes` finds them."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd

from micronilm.table.flows import with_flows
from micronilm.table.freezes import Freezes
from micronilm.table.freezes import Mask as Mask

_OPENING_ROWS = 500_000


def with_frozen(pieces: Iterable[pd.DataFrame], *, live: bool = False) -> Iterator[tuple[pd.DataFrame, Mask]]:
    """Each piece that has rows, and which of them are frozen. The log is told at the end.

    If `live`, no later reading is used, so a freeze counts only from when it is noticed. Otherwise it counts from its
    first row, and a piece waits until that is known.
    """
    pieces = (piece for piece in pieces if len(piece))
    opening = [] if live else _opening(pieces)
    freezes = Freezes(opens_frozen=_opens_frozen(opening))
    waiting: deque[pd.DataFrame] = deque()
    for piece in chain(opening, pieces):
        freezes.watch(piece["time"].to_numpy(), piece["mains"].to_numpy())
        waiting.append(piece)
        while waiting and (live or freezes.is_settled(waiting[0]["time"].iloc[-1])):
            ready = waiting.popleft()
            yield ready, freezes.among(ready["time"].to_numpy(), live=live)
    for ready in waiting:
        yield ready, freezes.among(ready["time"].to_numpy())
    freezes.tell()


def frozen_rows(table: pd.DataFrame) -> Mask:
    """Which rows of a whole table are frozen, with hindsight."""
    return np.concatenate([np.zeros(0, np.bool_), *(frozen for _, frozen in with_frozen([table]))])


def restored(result: pd.DataFrame, piece: pd.DataFrame, frozen: Mask) -> pd.DataFrame:
    """The result for a piece's other rows, with its flows and its frozen rows put back. Their watts are all `other`."""
    if not frozen.any():
        return with_flows(result, piece)
    whole = {}
    for name, column in result.items():
        source = {"time": "time", "mains": "mains", "other": "mains"}.get(str(name))
        whole[name] = np.full(len(piece), piece[source] if source else 0, column.to_numpy().dtype)
        whole[name][~frozen] = column
    return with_flows(pd.DataFrame(whole, copy=False), piece)


def _opening(pieces: Iterator[pd.DataFrame]) -> list[pd.DataFrame]:
    opening, rows = [], 0
    while rows < _OPENING_ROWS and (piece := next(pieces, None)) is not None:
        opening.append(piece)
        rows += len(piece)
    return opening


def _opens_frozen(opening: list[pd.DataFrame]) -> bool:
    """The first hold has nothing before it, so it is judged by what follows, with time run backwards."""
    if not opening:
        return False
    rows = pd.concat(piece[["time", "mains"]][:_OPENING_ROWS] for piece in opening)[:_OPENING_ROWS]
    times_s, mains_w = -rows["time"].to_numpy()[::-1], rows["mains"].to_numpy()[::-1]
    backwards = Freezes()
    backwards.watch(times_s, mains_w)
    return bool(backwards.among(times_s[-1:])[0])
