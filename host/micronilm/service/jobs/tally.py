"""Revises the tally from the report's figures, and from the statistics of the time that has no readings."""

from contextlib import suppress

import pandas as pd

from micronilm.discovery.api import discover
from micronilm.errors import MicronilmError
from micronilm.home.appliances import Home
from micronilm.home.kinds import KINDS
from micronilm.reporting.summary import Summary
from micronilm.service.history import MAINS, History
from micronilm.service.jobs import Job
from micronilm.service.jobs.tables import lacking_solar
from micronilm.service.state import HISTORY, TALLY, WORK
from micronilm.service.tally import ALWAYS_ON, OTHER, Tally, read_tally
from micronilm.table.flows import BATTERY, GRID, SOLAR, sends_power_out
from micronilm.table.units import HOUR_S

_WHOLE_HOUR_S = 0.99 * HOUR_S


def write_tally(job: Job, summary: Summary, home: Home | None) -> None:
    """The hours before `job.tally_from_s` stay as they are."""
    hours, earlier = summary.quarters_s // HOUR_S, read_tally(job.state)
    read_wh = 1000 * by_key(summary.by_quarter, home).groupby(hours).sum()
    if earlier and job.tally_from_s:
        first = min(job.tally_from_s, earlier.until_s) // HOUR_S
        kept_wh = pd.DataFrame(earlier.wh, earlier.hours)
        parts = [kept_wh[(kept_wh.index < first) | ~kept_wh.index.isin(read_wh.index)], read_wh.loc[first:]]
    else:
        seen_s = pd.Series(summary.quarters_seen_s).groupby(hours).sum()
        parts = [read_wh[seen_s >= _WHOLE_HOUR_S], _of_the_means(job, home), read_wh]
    wh = pd.concat(parts).fillna(0).groupby(level=0).first().round(1)
    by_part = {str(key): column.tolist() for key, column in wh.items()}
    tally = Tally(until_s=int(summary.end.timestamp()), hours=wh.index.tolist(), wh=by_part)
    (job.state / WORK / TALLY).write_text(tally.model_dump_json())


def key_of(column: str, home: Home | None) -> str:
    """For one of a summary's parts. The report may show a kind that the home has no number for yet."""
    if home and column not in (ALWAYS_ON, OTHER) and (one := home.labelled(column)):
        return str(one.identity)
    return column if column in (ALWAYS_ON, *KINDS) else OTHER


def by_key(amounts: pd.DataFrame, home: Home | None) -> pd.DataFrame:
    return amounts.drop(columns=MAINS).T.groupby(lambda column: key_of(column, home)).sum().T


def _of_the_means(job: Job, home: Home | None) -> pd.DataFrame:
    """Watt-hours by the hour. Only whole kinds show in readings so far apart, and only in two days or more."""
    means = History(job.state / HISTORY).means()
    table = pd.DataFrame(
        [(mean.since_s, *mean.flows[:4]) for mean in means], columns=["time", MAINS, GRID, SOLAR, BATTERY]
    )
    if not means:
        return pd.DataFrame()
    hides_panels = not table[[SOLAR, BATTERY]].any(axis=None) and sends_power_out(table[GRID].to_numpy())
    supply = lacking_solar(table[["time", MAINS, GRID]]) if hides_panels else table[["time", MAINS]]
    watts = pd.DataFrame({OTHER: table[MAINS]})
    with suppress(MicronilmError):
        watts = _recognised(job, supply, home)
    return watts.groupby(table["time"].to_numpy() // HOUR_S).mean()


def _recognised(job: Job, supply: pd.DataFrame, home: Home | None) -> pd.DataFrame:
    """Of a kind that the home has and the model lacks, a plug of another name has the part."""
    listed = [one for one in home.appliances if one.is_seen and one.is_recognised] if home else []
    metered = {home.whole(home[number]).identity for number in job.parts.values()} if home else set()
    plugged = {one.kind for one in listed if home and job.plugs and home.whole(one).identity not in metered}
    lacks = home.lacked_kinds if home else []
    has = {one.kind for one in listed}.union(home.owned_kinds if home else ()).difference(lacks)
    found = discover(supply, has=sorted(has), lacks=lacks, timezone=job.timezone, region=job.region)
    named = {one.kind: one.label for one in found.finds if one.is_recognised and one.kind not in plugged}
    watts = pd.DataFrame({key: found.table[column] for key, column in (named | {ALWAYS_ON: ALWAYS_ON}).items()})
    return watts.assign(**{OTHER: found.table[MAINS] - watts.sum(axis=1)})
