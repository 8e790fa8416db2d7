"""Home Assistant's entities, as the source or as plugs: their states as they change, and their recorded past."""

import asyncio
import logging
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from micronilm.service.config import Config, HomeAssistant
from micronilm.service.feed import Feed, plug_sampler
from micronilm.service.history import MAINS, History
from micronilm.service.links import Down, Link
from micronilm.service.readings.sampler import Memory, Sampler
from micronilm.service.readings.series import PLUG, UNITS, Flows, Series
from micronilm.service.sources.payloads import reading_of
from micronilm.service.sources.statistics import means_for_gaps
from micronilm.service.sources.websocket import RECORDED_S, Connection, connected, unit_in
from micronilm.service.state import HISTORY, State
from micronilm.table.units import HOUR_S
from micronilm.wording import listed

_log = logging.getLogger(__name__)

_UNITS_AWAITED_S = 60
_ASKED_AT_ONCE_S = 6 * HOUR_S
_ASKED_AGAIN_S = 60


@dataclass
class _Entity:
    stored_as: str  # the mains, or a plug's name
    series: Series
    id: str
    label: str | None = None  # its unit_of_measurement, or "". None until it has been seen on this connection
    state: str = "unavailable"

    def reading(self, state: str, label: str | None) -> tuple[float | None, str]:
        """A state and its unit, by the label that it had at the time."""
        unit = self.series.unit_of(label or self.label)
        if unit and unit in UNITS:
            with suppress(ValueError):
                return reading_of(state)[0], unit
        return None, self.unit or "W"

    @property
    def unit(self) -> str | None:
        return unit if self.label is not None and (unit := self.series.unit_of(self.label)) in UNITS else None


class Entities(Link):
    def __init__(self, settings: HomeAssistant, config: Config, feed: Feed, state: State) -> None:
        self._feed, self._state = feed, state
        self._connected = partial(connected, settings, feed.called)
        self._entities = [_Entity(name, PLUG, entity) for name, entity in config.plugs.items()]
        if config.source and config.source.entity:
            self._entities += [_Entity(MAINS, series, series.address) for series in feed.series]
        self._ids = sorted({entity.id for entity in self._entities})
        super().__init__(" ".join([settings.url, *self._ids]), state.notes, feed.station.view)

    async def _converse(self) -> None:
        catching_up = None
        try:
            async with self._connected() as connection:
                await connection.ask("subscribe_entities", entity_ids=self._ids)
                self._hear(await connection.changes())
                heard_s = self._feed.clock.unix_s()
                if (fault := self._fault()) and not self.has_worked:
                    raise Down(f"{fault[1]}; {await self._suggestion(fault[0])}")
                self._is_up()  # after a restart, entities come one by one; nor must a plug that is gone stop the mains
                catching_up = asyncio.create_task(self._catch_up(heard_s + 1))
                while True:
                    self._view.complain(fault[1] if (fault := self._fault()) else "", self)
                    self._hear(await connection.changes())
        finally:
            if catching_up:
                catching_up.cancel()
            self.caught_up.set()
            for entity in self._entities:
                entity.label = None
                self._sampler_of(entity).lose_link(self._feed.clock.steady_s())

    def _fault(self) -> tuple[str, str] | None:
        """The first entity that gives neither power nor energy, and why."""
        for entity in self._entities:
            if entity.label is None:
                return entity.id, f"Home Assistant has no {entity.id}"
            if not entity.unit:
                return entity.id, f"{entity.id} is in {entity.label}" if entity.label else f"{entity.id} has no unit"
        return None

    async def _suggestion(self, wanted: str) -> str:
        async with self._connected() as connection:
            states = await connection.ask("get_states")
        powers = [one["entity_id"] for one in states if unit_in(one["attributes"]) in UNITS]
        alike = get_close_matches(wanted, powers, cutoff=0)
        return "choose a sensor of power or energy" + (f", such as {listed(alike)}" if alike else "")

    def _hear(self, states: dict[str, Any]) -> None:
        for entity in self._entities:
            if not (state := states.get(entity.id)):
                continue
            earlier = entity.label
            entity.label = unit_in(state.get("a", {})) or earlier or ""
            entity.state = state.get("s", entity.state)
            if "s" in state or entity.label != earlier:
                value, unit = entity.reading(entity.state, entity.label)
                if entity.stored_as != MAINS:
                    self._sampler_of(entity).hear(entity.series, value, self._feed.clock.steady_s(), unit)
                else:
                    self._feed.hear(entity.series, value, unit if entity.unit else None)

    def _sampler_of(self, entity: _Entity) -> Sampler:
        return self._feed.mains if entity.stored_as == MAINS else self._feed.plugs[entity.stored_as]

    async def _catch_up(self, until_s: int) -> None:
        """Stores what the recorder has and we lack. Of that, the totals take what fell between two booked times."""
        for _ in range(_UNITS_AWAITED_S):
            if self._fault():
                await asyncio.sleep(1)
        while True:
            try:
                async with self._connected() as connection:
                    for name in dict.fromkeys(entity.stored_as for entity in self._entities):
                        entities = [entity for entity in self._entities if entity.stored_as == name]
                        if all(entity.unit for entity in entities):
                            await self._store_past(connection, name, entities, until_s)
                    await self._store_means(connection, until_s)
                return
            except (Down, sqlite3.Error) as error:
                _log.warning("Home Assistant's history could not be read: %s", error)
                if not isinstance(error, sqlite3.Error):
                    return
            finally:
                self.caught_up.set()
            await asyncio.sleep(_ASKED_AGAIN_S)

    async def _store_past(self, connection: Connection, name: str, entities: list[_Entity], until_s: int) -> None:
        history, notes = History(self._state.path / HISTORY), self._state.notes
        sampler = self._mains_sampler(history) if name == MAINS else plug_sampler(name, history)
        reading = " ".join(["mains" if name == MAINS else "plug", *(entity.id for entity in entities)])
        read_as, read_s = notes.recorded.get(reading, (name, 0))
        if read_as != name:  # a plug that was moved: its past is another appliance's
            read_s = until_s
        since_s = max(read_s if read_s <= until_s else 0, until_s - RECORDED_S)
        for first_s in range(since_s, until_s, _ASKED_AT_ONCE_S):
            rows: dict[str, Any] = {}
            for entity in entities:  # one at a time, as each state comes with its attributes, for the unit
                end_s = min(first_s + _ASKED_AT_ONCE_S, until_s)
                rows[entity.id] = await connection.recorded(entity.id, first_s, end_s, with_start=first_s == since_s)
            await asyncio.to_thread(_replay, rows, entities, sampler, history)
        await asyncio.to_thread(sampler.finish, until_s)
        await asyncio.to_thread(history.save)
        notes.must_learn |= not read_s and name != MAINS
        notes.recorded[reading] = name, until_s
        if name == MAINS:
            self._feed.station.booking.filled_until_s = until_s

    async def _store_means(self, connection: Connection, now_s: int) -> None:
        units = {entity.series: entity.unit or "" for entity in self._entities if entity.stored_as == MAINS}
        history = History(self._state.path / HISTORY)
        if units and all(units.values()) and (means := await means_for_gaps(connection, units, history, now_s)):
            await asyncio.to_thread(history.save_means, means)
            self._state.notes.tally_from_s = 0

    def _mains_sampler(self, history: History) -> Sampler:
        def store(first_s: int, seconds: int, flows: Flows | None) -> None:
            if flows:
                history.add_flows(first_s, seconds, flows, feed.station.measured)

        feed, rules = self._feed, self._feed.rules._replace(is_recorded=True)
        return Sampler(feed.series, store, rules, feed.station.zone, Memory(turned=feed.mains.memory().turned))


def _replay(rows: dict[str, Any], entities: Sequence[_Entity], sampler: Sampler, history: History) -> None:
    changes = [(row["lu"], entity, row) for entity in entities for row in rows.get(entity.id, [])]
    for unix_s, together in groupby(sorted(changes, key=itemgetter(0)), itemgetter(0)):
        for _, entity, row in together:
            value, unit = entity.reading(row["s"], unit_in(row.get("a", {})))
            sampler.hear(entity.series, value, unix_s, unit)
        sampler.advance(unix_s)
    history.save()
