"""The runs in one appliance's rows, by the board's own definition. Imports nothing heavier than NumPy."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nilmcore.runs import LENGTH_S, RULE_FIELDS, RUN_FIELDS, WH, follow_run

SINCE_S, UNTIL_S, ENERGY_WH, COUNTED_S = range(4)  # the columns of `runs_in`. The last is when it had used enough

DRAWING_W = 25  # above an appliance's standby
BLIP_SHARE = 0.1  # what has less than this share of a typical run's energy is no run
PROGRAMMES = ("dishwasher", "washing_machine", "dryer", "oven", "car_charger")  # which rest within a run
THERMOSTATS = ("fridge", "heat_pump", "heater")  # whose runs are no news
PROGRAMME_PAUSE_S = 1200
_PAUSES_S = dict.fromkeys(PROGRAMMES, PROGRAMME_PAUSE_S) | {"kettle": 60, "microwave": 60, "shower": 180}
_USUAL_PAUSE_S = 300  # a fridge rests for longer between two runs
_FOREVER_S = 1 << 29


class Rules(NamedTuple):
    """In the order of `nilmcore.runs`."""

    on_w: int
    least_wh: int
    pause_s: int
    tells: bool = True


def usual_pause_s(kind: str) -> int:
    return _PAUSES_S.get(kind, _USUAL_PAUSE_S)


def runs_in(
    starts_s: NDArray[Any], ends_s: NDArray[Any], watts: NDArray[Any], rules: Rules, *, native: bool = False
) -> NDArray[np.int64]:
    """A row for each run, though the last may not be over. Time with no watts is a pause. `native` loads numba."""
    on = watts >= rules.on_w
    columns = [column[on].round().astype(np.int64) for column in (starts_s, ends_s, watts)]
    table, runs = np.zeros(RUN_FIELDS, np.int64), np.empty((len(columns[0]), 4), np.int64)
    table[:RULE_FIELDS] = rules
    if native:
        return runs[: _native()(table, *columns, runs)].copy()
    return runs[: _list_runs(table.tolist(), columns[0].tolist(), columns[1].tolist(), columns[2].tolist(), runs)]


def _list_runs(table: Any, starts_s: Any, ends_s: Any, watts: Any, runs: Any) -> int:
    count = 0
    for row in range(len(watts)):
        if follow_run(table, 0, watts[row], ends_s[row] - starts_s[row]):
            runs[count, COUNTED_S] = ends_s[row]
        pause_s = starts_s[row + 1] - ends_s[row] if row + 1 < len(watts) else _FOREVER_S
        if pause_s > 0 and follow_run(table, 0, 0, pause_s):
            runs[count, SINCE_S], runs[count, UNTIL_S] = ends_s[row] - table[LENGTH_S], ends_s[row]
            runs[count, ENERGY_WH] = table[WH]
            count += 1
    return count


@cache
def _native() -> Callable[..., int]:
    from micronilm.jit import compiled

    return compiled(_list_runs)
