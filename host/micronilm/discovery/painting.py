"""The second pass: lays pulses and recognised minutes back over the rows in which they ran."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.discovery.batch import OWNER, START, STOP, WATTS, Pulses
from micronilm.discovery.draft import Plan
from micronilm.discovery.grid import Grid
from micronilm.discovery.history import History
from micronilm.discovery.recogniser.features import MEAN, Floats
from micronilm.discovery.recogniser.minutes import unrest_of
from micronilm.home.appliances import Home
from micronilm.jit import compiled
from micronilm.table.frozen import restored
from micronilm.table.units import DAY_S
from nilmcore.discovery.scales import TICKS

_FAINTEST_SHARE = 0.2  # of a minute's mean; a row with less lies before the run or after it


@compiled
def _paint_pulses(
    pulses: Pulses,
    rows: NDArray[np.int64],
    readings: NDArray[np.int64],
    room_w: NDArray[np.int32],
    columns: NDArray[np.int32],
) -> None:
    for pulse in range(len(pulses)):
        for row in range(rows[pulse, START], rows[pulse, STOP]):
            began = readings[row] * TICKS
            ticks = min(pulses[pulse, STOP], began + TICKS) - max(pulses[pulse, START], began)
            watts = min(pulses[pulse, WATTS] * ticks // TICKS, room_w[row])
            columns[pulses[pulse, OWNER], row] += watts
            room_w[row] -= watts


class PulsePainter:
    """Paints each owner's pulses in the column that `places` gives it. Other owners' are left out."""

    def __init__(self, pulses: Pulses, places: dict[int, int]) -> None:
        owned = pulses[np.isin(pulses[:, OWNER], list(places)), : OWNER + 1]
        owned[:, OWNER] = [places[owner] for owner in owned[:, OWNER].tolist()]
        # Where the mains cannot hold them all, the shorter pulse is the surer.
        self._pulses = owned[np.argsort(owned[:, STOP] - owned[:, START], kind="stable")]

    def paint(self, readings: NDArray[np.int64], room_w: NDArray[np.int32], columns: NDArray[np.int32]) -> None:
        rows = np.searchsorted(readings, self._pulses[:, : STOP + 1] // TICKS + (0, 1))
        _paint_pulses(self._pulses, rows, readings, room_w, columns)


@compiled
def _paint_minutes(
    watts: Floats,
    shares: Floats,
    positions: NDArray[np.intp],
    excess_w: Floats,
    room_w: NDArray[np.int32],
    column: NDArray[np.int32],
) -> None:
    for row in range(len(positions)):
        minute = positions[row]
        if minute >= 0 and watts[minute] > 0:
            wanted_w = watts[minute] + shares[minute] * excess_w[row]
            if wanted_w > _FAINTEST_SHARE * watts[minute]:
                painted_w = min(round(wanted_w), room_w[row])
                column[row] += painted_w
                room_w[row] -= painted_w


class _MinutePainter:
    """Within a minute, the mains' own ups and downs go to whatever is changing, so edges stay as sharp as the rows."""

    def __init__(self, minutes_w: dict[int, Floats], mains_w: Floats) -> None:
        self._minutes_w = dict(
            sorted(minutes_w.items(), key=lambda item: item[1].max())
        )  # the small must not be crowded out
        unrest = unrest_of(mains_w - sum(minutes_w.values())) + sum(map(unrest_of, minutes_w.values())) + 1
        self._shares = {place: unrest_of(watts) / unrest for place, watts in minutes_w.items()}

    def paint(
        self, positions: NDArray[np.intp], excess_w: Floats, room_w: NDArray[np.int32], columns: NDArray[np.int32]
    ) -> None:
        for place, watts in self._minutes_w.items():
            _paint_minutes(watts, self._shares[place], positions, excess_w, room_w, columns[place])


def results(
    spool: Iterable[pd.DataFrame], home: Home, history: History, plan: Plan, *, online: bool
) -> Iterator[pd.DataFrame]:
    """Each part is taken out of what the mains has left, and never passes it."""
    places = {appliance.identity: place for place, appliance in enumerate(home.listed())}
    labels = [appliance.label for appliance in home.listed()]
    named = {find for find, identity in plan.appliances.items() if home.is_named(home[identity])}
    named_pulses, other_pulses = (
        PulsePainter(plan.pulses, {find: places[plan.appliances[find]] for find in finds})
        for finds in (named, plan.appliances.keys() - named)
    )
    minutes, period_s = history.minutes, home.learner.period_s
    by_minute = _MinutePainter({places[one]: watts for one, watts in plan.minutes_w.items()}, minutes.summary[MEAN])
    grid = Grid(period_s)
    for whole in spool:
        frozen = whole["frozen"].to_numpy()
        piece = whole[~frozen] if frozen.any() else whole
        times_s, mains_w, always_on_w = (
            piece["time"].to_numpy(),
            piece["mains"].to_numpy(),
            piece["always_on"].to_numpy(np.int32),
        )
        readings, _ = grid.place(times_s)
        if not online:  # the board takes a day to see how low the load goes
            first_day = always_on_w[: np.searchsorted(readings, DAY_S // period_s)]
            first_day.clip(max=history.first_day_base_w, out=first_day)
        if plan.always_on_w is not None:
            positions = minutes.containing(times_s)
            always_on_w = np.where(positions < 0, always_on_w, np.minimum(plan.always_on_w[positions], mains_w)).astype(
                np.int32
            )
        other_w, columns = mains_w - always_on_w, np.zeros((len(places), len(piece)), np.int32)
        named_pulses.paint(readings, other_w, columns)
        if plan.minutes_w:
            positions = minutes.amid(times_s)
            by_minute.paint(
                positions, (mains_w - minutes.summary[MEAN][positions]).astype(np.float32), other_w, columns
            )
        other_pulses.paint(readings, other_w, columns)
        parts = {"time": times_s, "mains": mains_w, **dict(zip(labels, columns, strict=True))}
        yield restored(pd.DataFrame(parts | {"always_on": always_on_w, "other": other_w}, copy=False), whole, frozen)
