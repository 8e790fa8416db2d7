"""Keeps the tally in Home Assistant, or removes it. A round starts from what is there, so any may be cut short."""

import asyncio
import logging
import re
import sqlite3
import time
from contextlib import suppress
from functools import partial
from typing import Any

from micronilm.home.appliances import TRUSTED_FROM, Home
from micronilm.home.kinds import KINDS
from micronilm.service.config import Config, HomeAssistant
from micronilm.service.dashboard.devices import Hours, Theirs
from micronilm.service.dashboard.sums import SOURCE, write_sums
from micronilm.service.journal import Journal
from micronilm.service.learning import Learning
from micronilm.service.links import Down, Unwelcome
from micronilm.service.owner import Owner
from micronilm.service.sources.websocket import Connection, Declined, connected
from micronilm.service.state import JOURNAL, Published, State
from micronilm.service.tally import ALWAYS_ON, OTHER, appliance_of, hours_of, is_a_key, read_tally
from micronilm.table.units import DAY_S, HOUR_S, LATEST_S
from micronilm.wording import label

_log = logging.getLogger(__name__)

_ROUND_S, _RETRY_S, _LOOK_S = 900, 15, 0.5
_COMPARED_S = 28 * DAY_S  # of the owner's devices, with our parts
_PATIENCE_S = 0.5  # with a job or an export that has the journal


class Keeper:
    def __init__(self, settings: HomeAssistant, config: Config, state: State, owner: Owner, learning: Learning) -> None:
        self._config, self._state, self._owner, self._learning = config, state, owner, learning
        self._connected = partial(connected, settings, config.called)
        self._journal = Journal(state.path / JOURNAL, _PATIENCE_S)
        self._taps = 0
        self._done: tuple[int, ...] | None = None  # the revisions that Home Assistant has
        self._listed: int | None = None  # how many of ours the dashboard had at the last round
        self._left_out: list[str] = []
        self._problem = ""

    def status(self) -> dict[str, object]:
        wish = self._state.notes.published.wish
        return {
            "is_shown": wish == "shown" and self._listed != 0,
            "has_any": wish == "shown" or bool(self._state.notes.published.node),
            "is_busy": self._done != self._revisions() and not self._problem,
            "listed": self._listed or 0,
            "left_out": self._left_out,
            "problem": self._problem,
        }

    def ask_for(self, *, shown: bool) -> None:
        notes = self._state.notes
        notes.published = Published(wish="shown" if shown else "none", node=notes.published.node)
        self._state.save_notes()
        self._taps, self._listed, self._problem = self._taps + 1, None, ""

    async def keep_up(self) -> None:
        while True:
            revisions, pause_s = self._revisions(), _ROUND_S
            try:
                await self._round(checks_all=revisions != self._done)
                self._done, self._problem = revisions, ""
            except (Down, sqlite3.Error, OSError) as error:
                if self._problem != (problem := str(error)):
                    _log.warning("The Energy dashboard is not up to date: %s", problem)
                self._problem = problem
                if isinstance(error, Unwelcome):  # asking again could get this address banned
                    await asyncio.Event().wait()
                pause_s = _ROUND_S if isinstance(error, Declined) and error.code == "unauthorized" else _RETRY_S
            with suppress(TimeoutError):
                async with asyncio.timeout(pause_s):
                    while revisions == self._revisions():
                        await asyncio.sleep(_LOOK_S)

    def _revisions(self) -> tuple[int, ...]:
        return self._taps, self._owner.words, self._learning.tally_revision

    async def _round(self, *, checks_all: bool) -> None:
        published, home = self._state.notes.published, self._owner.home  # a tap or a word replaces these
        hours: dict[str, dict[int, float]] = {}
        if published.wish == "none" and not published.node:
            return
        if published.wish != "none":
            if not (tally := read_tally(self._state.path)):
                self._state.notes.tally_from_s = 0
            if self._state.notes.tally_from_s is not None:
                self._learning.want_report()
            hours = hours_of(tally, self._journal, home) if tally else {}
            if not tally or hours.keys() <= {ALWAYS_ON, OTHER} and not published.node:  # nothing has a name yet
                return
        node = published.node or self._config.name  # so that a new name does not double them
        async with self._connected() as connection:
            statistics = await connection.ask("recorder/list_statistic_ids", statistic_type="sum")
            names = {each["statistic_id"]: each["name"] for each in statistics}
            ours = {name for name in names if _is_ours(name, node)}
            if ours and not published.node and published.wish == "written":
                return  # they are another folder's, until the owner says otherwise
            if not published.node:
                published.node = self._state.notes.published.node = node
                self._state.save_notes()
            for key, hours_wh in hours.items():
                await write_sums(connection, _id_of(key, node), _title(key, home), hours_wh, checks_all=checks_all)
            await self._list(connection, published, hours, home, names)
            if stale := ours - {_id_of(key, node) for key in hours}:
                await connection.ask("recorder/clear_statistics", statistic_ids=sorted(stale))
        if published.wish == "none":
            published.node = ""

    async def _list(
        self, connection: Connection, published: Published, hours: Hours, home: Home, names: dict[str, Any]
    ) -> None:
        """An entry of ours that the owner has edited stays so, and one that they have deleted stays away."""
        node, is_shown, keys = published.node, published.wish == "shown", [*hours]
        registry = await connection.ask("config/entity_registry/list") if is_shown else []
        devices = (await connection.dashboard())["device_consumption"]
        theirs = [device for device in devices if not _is_ours(device["stat_consumption"], node)]
        compared = [device["stat_consumption"] for device in theirs if is_shown]
        their_hours = {statistic: await _recent_wh(connection, statistic) for statistic in compared}
        owners = Theirs(theirs, registry, names, their_hours)
        left_out = owners.left_out(hours, home, self._config.plugs, self._config.name)
        self._left_out = [_title(key, home) for key in keys if key in left_out and is_shown]
        ids = [_id_of(key, node) for key in keys]
        wanted = [_id_of(key, node) for key in keys if key not in left_out] if is_shown else []
        present = [device["stat_consumption"] for device in devices]
        # What the owner has listed by hand is theirs to decide, while it has a statistic.
        gone = {*published.listed} - {*wanted} | {name for name in present if _is_ours(name, node)} - {*ids}
        revised = [device for device in devices if device["stat_consumption"] not in gone]
        revised += ({"stat_consumption": name} for name in wanted if name not in (*present, *published.listed))
        if revised != devices:
            await connection.ask("energy/save_prefs", device_consumption=revised)
        published.listed, self._listed = wanted, len(revised) - len(theirs) if wanted else None


async def _recent_wh(connection: Connection, statistic: str) -> dict[int, float]:
    since_s = int(time.time()) - _COMPARED_S
    rows = await connection.statistics(statistic, HOUR_S, since_s, LATEST_S, {"energy": "Wh"}, ["change"])
    return {at_s // HOUR_S: row.get("change") or 0 for at_s, row in rows.items()}


def _id_of(key: str, node: str) -> str:
    return f"{SOURCE}:{re.sub('_+', '_', f'{node}_{key}').lstrip('_')}"


def _is_ours(statistic: str, node: str) -> bool:
    prefix = _id_of("", node)
    return statistic.startswith(prefix) and is_a_key(statistic.removeprefix(prefix))


def _title(key: str, home: Home) -> str:
    """As in the report."""
    one = appliance_of(key, home) if key.isdecimal() else None
    is_doubted = one is not None and not home.is_vouched_for(one) and one.confidence < TRUSTED_FROM
    return label(one.label if one else key) + "?" * (is_doubted or key in KINDS)
