"""What is no longer as it was when the recording began: an appliance that stopped, or something large and new."""

from dataclasses import dataclass

import pandas as pd

from micronilm.reporting.appliances import Basis
from micronilm.reporting.summary import COVERED, FIRST_PART, Summary
from micronilm.table.units import HOUR_S, QUARTER_S

_LEAST_HOURS = 6 * 24  # the watch needs three days to learn, of half the recording


@dataclass(frozen=True)
class Change:
    name: str | None  # None for something new
    since: pd.Timestamp


def changes_of(summary: Summary) -> list[Change]:
    """Those that still hold. An unknown load may come and go for no reason that its owner could act on."""
    names = [name for name, appliance in summary.appliances.items() if appliance.basis != Basis.UNKNOWN]
    if not names or summary.hours < _LEAST_HOURS or summary.period_s > HOUR_S:
        return []
    from micronilm.models.changes import changes_in  # numba is slow to load

    quarters = summary.timeline.coarsened(QUARTER_S)
    seconds = quarters.sums[COVERED]
    sound = seconds >= QUARTER_S / 2
    parts = list(summary.by_day)[1:]
    watts = pd.DataFrame((quarters.sums[FIRST_PART : FIRST_PART + len(parts), sound] / seconds[sound]).T, columns=parts)
    unnamed_w = watts.drop(columns=[*names, "always_on"], errors="ignore").sum(axis=1)
    rows = watts[names].assign(time=quarters.times_s[sound], other=unnamed_w)
    return [
        Change(change.appliance, summary.at(change.since_s))
        for change in changes_in(rows, QUARTER_S)
        if change.until_s is None
    ]
