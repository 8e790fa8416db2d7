"""Until there is a model, the report shows the loads as they were booked, so that it agrees with the live list."""

from collections.abc import Iterable, Iterator

import pandas as pd

from micronilm.home.appliances import Home
from micronilm.service.history import MAINS
from micronilm.service.jobs import Job
from micronilm.service.journal import MEASURED, MINUTE_S, MINUTES, PART, Journal
from micronilm.service.state import JOURNAL
from micronilm.service.tally import ALWAYS_ON, OTHER

_MOST_HOURS = 7 * 24


def with_booked_parts(job: Job, home: Home, pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each row is shared out as its minute was. What was never booked is `other`."""
    shares = _shares(Journal(job.state / JOURNAL), home)
    for piece in pieces:
        rows = shares.reindex(piece["time"] // MINUTE_S, fill_value=0).set_axis(piece.index)
        parts = rows.mul(piece[MAINS], axis=0).astype(int)
        yield piece.assign(**{str(name): watts for name, watts in parts.items()}).assign(
            **{OTHER: piece[MAINS] - parts.sum(axis=1)}
        )


def _shares(journal: Journal, home: Home) -> pd.DataFrame:
    """Of the mains in each minute, by each listed appliance's label."""
    listed = {one.account: home.whole(one).label for one in home.appliances if home.whole(one) in home.listed()}
    columns = {(PART, account): name for account, name in (listed | {ALWAYS_ON: ALWAYS_ON}).items()}
    columns[MEASURED, MAINS] = MAINS
    hours = journal.hours()[-_MOST_HOURS:] or [0]
    booked = [
        (MINUTES * hour + minute, columns[kind, key], watt_seconds)
        for hour, kind, key, amounts in journal.read(hours[0], hours[-1])
        if (kind, key) in columns
        for minute, watt_seconds in enumerate(amounts)
    ]
    sums = pd.DataFrame(booked, columns=["minute", "name", "ws"]).groupby(["minute", "name"])["ws"].sum().unstack()
    parts = sums.drop(columns=MAINS, errors="ignore").fillna(0)
    whole = pd.concat([sums.get(MAINS), parts.sum(axis=1)], axis=1).max(axis=1).clip(lower=1)
    return parts.div(whole, axis=0)
