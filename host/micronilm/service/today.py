"""The day so far: as the latest report saw it, and from then on as it was booked."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any

from pydantic import BaseModel

from micronilm.home.appliances import Home
from micronilm.service.history import MAINS
from micronilm.service.journal import ESTIMATED, EXPORTED, MEASURED, SECONDS, Journal
from micronilm.service.tally import ALWAYS_ON, OTHER, appliance_of, booked_since, parts_wh
from micronilm.table.flows import BATTERY, GRID, SOLAR
from micronilm.table.units import JOULES_PER_WH

IMPORTED = "imported"

_SAME_RUN_S = 300  # a mark and a run that begin and end this near each other


class Reported(BaseModel):
    """A report's last day."""

    since_s: int = 0  # its midnight
    until_s: int = 0
    read_s: int = 0
    wh: dict[str, float] = {}  # by the tally's keys
    flows_wh: dict[str, float] = {}
    cost: str | None = None
    runs: list[tuple[int, int, int, int]] = []  # an appliance's number, from when to when, and its watt-hours


def midnight_s(now_s: float, zone: tzinfo) -> int:
    return int(datetime.fromtimestamp(now_s, zone).replace(hour=0, minute=0, second=0, microsecond=0).timestamp())


def today_of(reported: Reported, journal: Journal, since_s: int, home: Home, listed: Collection[int]) -> dict[str, Any]:
    """Its parts add up to its `wh`. They are the `listed` appliances, by their numbers, and what those leave."""
    if reported.since_s != since_s:
        reported = Reported(until_s=since_s)
    booked = Counter[tuple[str, str]]()
    with suppress(sqlite3.Error):  # the next save reports it
        for _, amounts in booked_since(reported.until_s, journal):
            booked.update(amounts)
    parts, flows = dict[str, float](), _flows_wh(booked)
    for key, wh in (*reported.wh.items(), *parts_wh(booked, home).items()):
        whole = home.whole(one).identity if (one := appliance_of(key, home)) else None
        shown = str(whole) if whole in listed else key if key == ALWAYS_ON else OTHER
        parts[shown] = parts.get(shown, 0) + wh
    return {
        "since_s": since_s,
        "read_s": reported.read_s + booked[MEASURED, SECONDS],
        "wh": round(sum(parts.values())),
        "parts_wh": {key: round(wh) for key, wh in parts.items()},
        "flows_wh": {name: round(wh + reported.flows_wh.get(name, 0)) for name, wh in flows.items()},
        "cost": reported.cost,
        "cost_until_s": reported.until_s,
    }


def runs_of(
    followed: Sequence[dict[str, Any]], reported: Reported, since_s: int, home: Home, listed: Collection[int]
) -> list[dict[str, Any]]:
    """Those that were `followed` live, and the report's others of `listed` appliances. The owner's word stands."""
    runs = [*followed]
    for identity, first_s, until_s, wh in reported.runs if reported.since_s == since_s else ():
        whole = home.whole(home[identity])
        own = (run for run in followed if run["id"] == whole.identity)
        is_followed = any(run["since_s"] <= until_s and first_s <= (run["until_s"] or until_s) for run in own)
        if whole.identity in listed and not is_followed:
            runs.append({"id": whole.identity, "name": whole.label, "since_s": first_s, "until_s": until_s, "wh": wh})
    marks = [mark for mark in home.marks if mark.until_s > since_s and not home.is_rejected(home[mark.appliance])]
    for at, run in enumerate(runs):
        for mark in marks if run["until_s"] else ():
            slack_s = min(_SAME_RUN_S, (mark.until_s - mark.since_s))
            if max(abs(mark.since_s - run["since_s"]), abs(mark.until_s - run["until_s"])) <= slack_s:
                whole = home.whole(home[mark.appliance])
                runs[at] = run | {"id": whole.identity, "name": whole.label, "is_marked": True}
    return sorted(runs, key=lambda run: -run["since_s"])


def _flows_wh(booked: Counter[tuple[str, str]]) -> dict[str, float]:
    mains, grid, exported, solar, estimated, battery = (
        booked[MEASURED, key] / JOULES_PER_WH for key in (MAINS, GRID, EXPORTED, SOLAR, ESTIMATED, BATTERY)
    )
    return {IMPORTED: mains + grid + exported, EXPORTED: exported, SOLAR: max(solar + estimated, 0), BATTERY: battery}
