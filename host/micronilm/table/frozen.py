"""A table's frozen rows, as `freezes` finds them."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.table.flows import GRID, lacks_solar, solar_is_estimated, with_flows
from micronilm.table.frames import in_pieces
from micronilm.table.freezes import Freezes
from micronilm.table.freezes import Mask as Mask
from micronilm.wording import duration

_log = logging.getLogger(__name__)

_OPENING_ROWS = 500_000


def with_frozen(
    pieces: Iterable[pd.DataFrame], *, live: bool = False, tells: bool = True
) -> Iterator[tuple[pd.DataFrame, Mask]]:
    """Each piece that has rows, and which of them are frozen. If it `tells`, the log hears of them at the end.

    If `live`, no later reading is used, so a freeze counts only from when it is noticed. Otherwise it counts from its
    first row, and a piece waits until that is known.
    """
    pieces = (piece for piece in pieces if len(piece))
    opening = [] if live else _opening(pieces)
    watches: dict[str, Freezes] = {}
    waiting: deque[pd.DataFrame] = deque()

    def marked(piece: pd.DataFrame) -> tuple[pd.DataFrame, Mask]:
        times_s = piece["time"].to_numpy()
        return piece, np.logical_or.reduce([watch.among(times_s, live=live) for watch in watches.values()])

    for piece in chain(opening, pieces):
        watches = watches or {name: _watch_for(name, opening) for name in _measured_in(piece)}
        for name, watch in watches.items():
            watch.watch(piece["time"].to_numpy(), _whole_watts(piece[name]))
        waiting.append(piece)
        while waiting and (live or all(each.is_settled(waiting[0]["time"].iloc[-1]) for each in watches.values())):
            yield marked(waiting.popleft())
    yield from map(marked, waiting)
    if tells and (stuck_s := max((watch.stuck_s for watch in watches.values()), default=0)):
        _log.warning("The mains is stuck at one value for %s, as when a logger freezes: a gap.", duration(stuck_s))


def frozen_rows(table: pd.DataFrame) -> Mask:
    """Which rows of a whole table are frozen, with hindsight."""
    return np.concatenate([np.zeros(0, np.bool_), *(frozen for _, frozen in with_frozen(in_pieces(table)))])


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


def _measured_in(piece: pd.DataFrame) -> list[str]:
    """The grid too, since panels that go on would hide its freeze in the mains. What follows from it may be flat."""
    follows = solar_is_estimated(piece) or lacks_solar(piece)
    return [GRID] if follows and GRID in piece else [name for name in ("mains", GRID) if name in piece]


def _opening(pieces: Iterator[pd.DataFrame]) -> list[pd.DataFrame]:
    opening, rows = [], 0
    while rows < _OPENING_ROWS and (piece := next(pieces, None)) is not None:
        opening.append(piece)
        rows += len(piece)
    return opening


def _whole_watts(watts: "pd.Series[float]") -> NDArray[np.int32]:
    """A grid that is not known counts as 0 W, which is never frozen."""
    return np.asarray(watts if watts.dtype.kind == "i" else watts.fillna(0).round(), np.int32)


def _watch_for(name: str, opening: list[pd.DataFrame]) -> Freezes:
    """The first hold has nothing before it, so it is judged by what follows, with time run backwards."""
    if not opening:
        return Freezes(is_grid=name == GRID)
    rows = pd.concat(piece[["time", name]][:_OPENING_ROWS] for piece in opening)[:_OPENING_ROWS]
    times_s, watts = -rows["time"].to_numpy()[::-1], _whole_watts(rows[name])[::-1]
    is_sunny = bool(np.count_nonzero(np.diff(watts == 0, prepend=False, append=False)) > 2)
    backwards = Freezes(is_sunny=is_sunny, is_grid=name == GRID)
    backwards.watch(times_s, watts)
    return Freezes(opens_frozen=bool(backwards.among(times_s[-1:])[0]), is_sunny=is_sunny, is_grid=name == GRID)
