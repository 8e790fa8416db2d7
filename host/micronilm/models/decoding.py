"""`run`: a table goes through the board's decoder, and each row comes back with its answer."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.importing.loading import Source, as_table, read_table
from micronilm.models.averaging import ALONE, Averager, shared_out
from micronilm.models.batch import BatchAlwaysOn, BatchDecoder, Ints, minutes_of_day
from micronilm.models.changes import Change, Watcher
from micronilm.models.methods import Method
from micronilm.models.model_file import ModelFile, ModelSource, as_model
from micronilm.table.flows import lacks_solar, load_name, supply_of, with_flows
from micronilm.table.frames import Joiner, in_pieces, peeked, period_of, quantity_of
from micronilm.table.frozen import Mask, with_frozen
from micronilm.table.rates import PERIOD_TOLERANCE, Pace
from micronilm.table.spans import Seconds, after_gap
from micronilm.table.units import Quantity
from micronilm.table.zones import zone_called
from micronilm.wording import listed
from nilmcore.gaps import is_outage

_log = logging.getLogger(__name__)

_ROWS_TO_TELL_A_PERIOD = 10
_PERIODS_AT_ONCE = 1 << 20  # a slow row is a reading for each period that it covers


def run(model: ModelSource, table: Source, *, timezone: str | None = None) -> pd.DataFrame:
    """`time,mains,<flows>,<appliances>,always_on,other` for each row.

    `attrs["fallbacks"]` counts readings that training never saw, and `attrs["changes"]` says how the home has changed.
    """
    model = as_model(model)
    decoding, table = Decoding(model), table_for(model, table, timezone)
    whole = Joiner(len(table))
    for rows in decoding.results(in_pieces(table)):
        whole.append(rows)
    result = whole.table()
    result.attrs.update(fallbacks=decoding.fallbacks, changes=decoding.changes)
    decoding.tell_changes(timezone)
    return result


def confidence(model: ModelSource, table: Source, *, timezone: str | None = None) -> pd.DataFrame:
    """`time,<appliances>` for each row: the chance in percent that `run` is within a quarter of the truth, or 25 W."""
    model = as_model(model)
    pieces: list[pd.DataFrame] = []
    for _ in Decoding(model, pieces.append).results([table_for(model, table, timezone)]):
        pass
    return pd.concat(pieces, ignore_index=True)


def table_for(model: ModelFile, table: Source, timezone: str | None) -> pd.DataFrame:
    """A file is read as the command reads it, in the unit that the model was trained on. A frame holds watts."""
    if isinstance(table, str | PathLike):
        return read_table(table, replace(model.options_for(None, None), timezone=timezone))
    return as_table(table, timezone)


class Decoding:
    """One pass over a table that arrives in pieces. It holds only the rows that still wait for an answer."""

    def __init__(self, model: ModelFile, take_confidence: Callable[[pd.DataFrame], None] | None = None) -> None:
        if take_confidence and model.core.method == Method.PAPER:
            raise MicronilmError("the paper's method gives no confidence; compile the model without --method paper")
        if take_confidence and (
            unmetered := [name for name, origin in model.origins.items() if not origin.is_measured]
        ):
            _log.warning(
                f"No plug measured {listed(unmetered)}, so the confidence there is only the chance of agreeing with "
                "the labels that were learned, which may themselves be wrong."
            )
        self._take_confidence = take_confidence
        self._model = model.core
        self._decoder = BatchDecoder(model.core)
        self._always_on = BatchAlwaysOn(model.core)
        self._watcher = Watcher(model.core.names, model.core.limits, model.core.period_s) if model.core.limits else None
        self._owed = np.empty((2, 0), np.int64)  # the time and the mains of each reading that a delay holds back
        self._averager: Averager | None = None  # from the first row that is faster or slower than the model
        self._last_s: int | None = None
        self._waiting = pd.DataFrame()  # the time, the mains and the flows of the rows that have no answer yet
        self._frozen = np.empty(0, np.bool_)
        self._quantity = Quantity.REAL
        self.readings = 0

    @property
    def fallbacks(self) -> int:
        return self._decoder.fallbacks

    @property
    def changes(self) -> list[Change]:
        return self._watcher.changes if self._watcher else []

    def tell_changes(self, timezone: str | None) -> None:
        for change in self.changes:
            _log.warning("%s", change.told(zone_called(timezone)))

    def results(self, pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        first, pieces = peeked(pieces)
        if lacks_solar(first):
            from micronilm.discovery.solar import with_solar  # the recogniser is slow to load

            first, pieces = peeked(with_solar(pieces))
        self._check_fit(first)
        self._quantity = quantity_of(first)
        first_step_s = period_of(first["time"].to_numpy()[:_ROWS_TO_TELL_A_PERIOD]) if len(first) > 1 else None
        pace = Pace(self._model.period_s, first_step_s or self._model.period_s)
        for piece, frozen in with_frozen(pieces, live=True):
            times_s, mains_w = piece["time"].to_numpy(), piece["mains"].to_numpy()
            self._waiting = pd.concat([self._waiting, supply_of(piece)]) if len(self._waiting) else supply_of(piece)
            for rows in _within_reach(times_s, _PERIODS_AT_ONCE * self._model.period_s):
                yield self._answered(self._feed(times_s[rows], mains_w[rows], frozen[rows], pace))
        last = [self._decode(*self._averager.finish())] if self._averager else []
        yield self._answered(np.hstack([*last, self._with_always_on(self._decoder.drain())]))

    def _check_fit(self, piece: pd.DataFrame) -> None:
        period_s, model_s = period_of(piece["time"].to_numpy()), self._model.period_s
        if period_s > model_s * PERIOD_TOLERANCE and len(piece) >= _ROWS_TO_TELL_A_PERIOD:
            raise MicronilmError(
                f"the table has a reading every {period_s} s and the model needs one every {model_s} s; "
                "use a faster recording, or compile the model from a slower one"
            )
        if quantity_of(piece) == Quantity.APPARENT != self._model.quantity:
            raise MicronilmError(
                "the table holds apparent power and the model was trained on real power; compile a model from "
                "this meter's readings, or pass --quantity real to decode it anyway"
            )

    def _feed(self, times_s: Seconds, mains_w: NDArray[np.int32], frozen: Mask, pace: Pace) -> NDArray[np.int32]:
        """Let these rows wait, and return the answers that they make ready. To the decoder, frozen rows are a gap."""
        period_s, unanswered = self._model.period_s, int((~self._frozen).sum())
        self._frozen = np.concatenate([self._frozen, frozen])
        if frozen.any():
            times_s, mains_w = times_s[~frozen], mains_w[~frozen]
        steps_s = np.diff(times_s, prepend=times_s[:1] - pace.last_step_s if self._last_s is None else self._last_s)
        earlier_s = np.append(pace.last_step_s, steps_s)[:-1]
        is_fast, is_slow = pace.of(steps_s)
        follows_gap = after_gap(times_s, period_s, self._last_s) & (~is_slow | is_outage(steps_s))
        follows_gap[:1] |= self._last_s is None
        self._last_s = int(times_s[-1]) if len(times_s) else self._last_s
        if not self._averager and (is_fast.any() or is_slow.any()):
            self._averager = Averager(period_s, unanswered)
            _log.info("Averaging readings at other rates to the model's %d s, as the board does.", period_s)
        if not self._averager:
            return self._decode(times_s, mains_w, follows_gap)
        spans_s = np.where(follows_gap, earlier_s.clip(max=period_s), steps_s)
        spans_s[~is_fast & (follows_gap | ~is_slow)] = ALONE
        return self._decode(*self._averager.means(times_s, mains_w, spans_s, follows_gap))

    def _decode(
        self, times_s: NDArray[np.int64], mains_w: NDArray[np.int32], follows_gap: NDArray[np.bool_]
    ) -> NDArray[np.int32]:
        self.readings += len(times_s)
        self._owed = np.hstack([self._owed, [times_s, mains_w]])
        return self._with_always_on(self._decoder.feed(minutes_of_day(times_s), mains_w, follows_gap))

    def _with_always_on(self, answers: Ints) -> Ints:
        """The decoder's next answers, with one more row. The watch sees them as a board's does."""
        (times_s, mains_w), self._owed = np.split(self._owed, [answers.shape[1]], axis=1)
        watts = answers[: len(self._model.names)]
        always_on_w, other_w = self._always_on.split(mains_w, watts)
        if self._watcher:
            self._watcher.feed(times_s, watts, other_w)
        return np.vstack([answers, always_on_w])

    def _answered(self, answers: NDArray[np.int32]) -> pd.DataFrame:
        """Pair answers with the oldest waiting rows, and let those go."""
        if self._averager:
            answers = self._averager.for_each_row(answers)
        count = answers.shape[1]
        if self._frozen.any():  # they go out as soon as the rows before them do
            count = np.append(np.flatnonzero(~self._frozen), len(self._frozen))[count]
        supply, self._waiting = self._waiting[:count], self._waiting[count:]
        times_s, mains_w = supply["time"].to_numpy(), supply["mains"].to_numpy()
        frozen, self._frozen = np.split(self._frozen, [count])
        if frozen.any():
            decoded, answers = answers, np.zeros((len(answers), count), np.int32)
            answers[:, ~frozen] = decoded
        names = [*map(load_name, self._model.names)]
        watts, percents = np.split(answers[:-1], [len(names)])
        if self._averager and self._model.method != Method.PAPER:  # a row below its period's mean must not overspend
            watts = shared_out(watts, mains_w)
        if self._take_confidence:
            self._take_confidence(pd.DataFrame({"time": times_s, **dict(zip(names, percents, strict=True))}))
        parts = dict(zip(names, watts, strict=True))
        left_w = mains_w - watts.sum(axis=0, dtype=np.int32)
        always_on_w = np.minimum(answers[-1], left_w).clip(min=0)
        rest = {"always_on": always_on_w, "other": left_w - always_on_w}
        rows = pd.DataFrame({"time": times_s, "mains": mains_w, **parts, **rest}, copy=False)
        rows.attrs["quantity"] = self._quantity
        return with_flows(rows, supply)


def _within_reach(times_s: Seconds, reach_s: int) -> Iterator[slice]:
    """The rows, in stretches of at most this long."""
    first = 0
    while first < len(times_s):
        last = int(times_s.searchsorted(times_s[first] + reach_s))
        yield slice(first, last)
        first = last
