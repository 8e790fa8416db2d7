"""Saying what was read."""

from collections.abc import Mapping
from datetime import tzinfo

import numpy as np
import pandas as pd

from micronilm.table.flows import BATTERY, BOTH_WAYS, CARRIED, GRID, in_and_out
from micronilm.table.frames import in_pieces
from micronilm.table.frozen import with_frozen
from micronilm.table.spans import held_s, kwh_of
from micronilm.wording import counted, duration, moment

_WIDEST_NAME = 30
_WAYS = {GRID: ("imported", "exported"), BATTERY: ("discharged", "charged")}


def summary_of(table: pd.DataFrame, period_s: int, origins: Mapping[str, str], zone: tzinfo) -> list[str]:
    times_s = table["time"].to_numpy()
    lengths_s = held_s(times_s) if len(times_s) > 1 else np.full(1, period_s)
    gaps_s = np.diff(times_s) - lengths_s[:-1]
    gaps_s = gaps_s[gaps_s > 0]
    gaps = f"{counted(len(gaps_s), 'gap')} of {duration(gaps_s.sum())} in all" if len(gaps_s) else "no gaps"
    lines = [
        f"{counted(len(table), 'row')}, one every {period_s:,} s, "
        f"from {moment(times_s[0], zone)} to {moment(times_s[-1], zone)} {zone}, with {gaps}."
    ]
    frozen = np.concatenate([rows for _, rows in with_frozen(in_pieces(table), tells=False)])
    if frozen.any():
        lines.append(
            f"The logger repeats one value for {duration(lengths_s[frozen].sum())}, first at "
            f"{moment(times_s[frozen.argmax()], zone)}. Those rows are kept, but count as a gap, here too."
        )
        lengths_s[frozen] = 0
    width = min(_WIDEST_NAME, max(map(len, table.columns)))
    for name in table.columns.drop("time"):
        watts = table[name].to_numpy()
        line = f"  {name:{width}} {kwh_of(watts, lengths_s):10,.3f} kWh  from {origins[name]}"
        both_ways_w = table[BOTH_WAYS].to_numpy() if name == GRID and BOTH_WAYS in table else 0
        if name in _WAYS and ((watts < 0).any() or np.any(both_ways_w)):
            ways = zip(in_and_out(watts, both_ways_w), _WAYS[name], strict=True)
            line += "; " + ", ".join(f"{kwh_of(one_way_w, lengths_s):,.3f} {way}" for one_way_w, way in ways)
        if unknown := np.count_nonzero(np.isnan(watts)):
            line += f"; not known in {counted(unknown, 'row')}"
        if name not in CARRIED and "mains" in table and (watts > 1.2 * table["mains"].to_numpy() + 50).mean() > 0.05:
            line += "; often above the mains, so check its unit and clock"
        lines.append(line)
    return lines
