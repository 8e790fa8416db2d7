"""Puts what a model's watch has noticed into words."""

import sys

from nilmcore.model.watch import CHANGED, DAYS, SCORE, WATCH_FIELDS

if sys.implementation.name != "micropython":
    from array import array

    from nilmcore._host import const


_MOST_TOLD = const(2)  # Home Assistant keeps 255 characters of a state


def notice(watch: "array[int]", names: "list[str]", advice: str) -> str:
    """Empty while the home is as the model learned it. A board may have no clock, so this counts days of readings."""
    said = []
    for part in range(len(names) + 1):
        slot = part * WATCH_FIELDS
        if watch[slot + SCORE] >= CHANGED:
            what = names[part] + " has not matched the model" if part < len(names) else "a large new load has run"
            said.append(f"{what} for {watch[slot + DAYS]} days")
    if len(said) > _MOST_TOLD:
        said[_MOST_TOLD:] = [f"and {len(said) - _MOST_TOLD} more"]
    return ", ".join(said) + "; " + advice if said else ""
