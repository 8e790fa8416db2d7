"""Prices from Home Assistant's entities. They are stored as they change, since a recorder soon forgets them."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import Any

from micronilm.service.config import Config, HomeAssistant
from micronilm.service.feed import Feed
from micronilm.service.links import Down, Link
from micronilm.service.sources.payloads import reading_of
from micronilm.service.sources.websocket import RECORDED_S, Connection, Declined, connected, unit_in
from micronilm.service.state import Notes
from micronilm.table.units import DAY_S

_log = logging.getLogger(__name__)

_NOTED_EVERY_S = 600


class PriceEntities(Link):
    def __init__(self, settings: HomeAssistant, config: Config, feed: Feed, notes: Notes) -> None:
        self._ids = sorted(set(config.report.entities().values()))
        super().__init__(" ".join([settings.url, "prices", *self._ids]), notes, feed.station.view)
        self._connected = partial(connected, settings, feed.called)
        self._clock, self._history = feed.clock, feed.station.history
        self._is_a_price = config.report.takes_unit
        self._states: dict[str, tuple[str, str]] = {}  # each with its unit, as last heard on this connection
        self.caught_up.set()  # nothing is learned from prices

    async def _converse(self) -> None:
        noting = asyncio.create_task(self._keep_noting())
        try:
            async with self._connected() as connection:
                for entity in self._ids:
                    await self._store_past(connection, entity)
                await connection.ask("subscribe_entities", entity_ids=self._ids)
                self._hear(await connection.changes())
                if (fault := self._fault()) and not self.has_worked:
                    raise Down(fault)
                self._is_up()
                while True:
                    self._view.complain(self._fault(), self)
                    self._hear(await connection.changes())
        finally:
            noting.cancel()
            for entity in self._states:
                self._store(entity, self._clock.unix_s(), "unavailable", "")
            self._states.clear()

    async def _keep_noting(self) -> None:
        """That the prices still hold. After a power cut, the recorder may not remember one that seldom changes."""
        while True:
            await asyncio.sleep(_NOTED_EVERY_S)
            for entity in self._states:
                self._notes.recorded[f"price {entity}"] = entity, max(self._clock.unix_s(), self._stored_s(entity))

    async def _store_past(self, connection: Connection, entity: str) -> None:
        """What the recorder has forgotten since it was last followed is a hole."""
        now_s = self._clock.unix_s()
        if stored_s := self._stored_s(entity):
            self._store(entity, stored_s + 1, "unavailable", "")
        since_s = max(stored_s + 1, now_s - RECORDED_S)
        try:
            for first_s in range(since_s, now_s, DAY_S):
                for row in await connection.recorded(entity, first_s, first_s + DAY_S, with_start=first_s == since_s):
                    self._store(entity, row["lu"], row["s"], unit_in(row.get("a", {})))
        except Declined as error:
            _log.warning("Home Assistant's history of %s could not be read: %s", entity, error)

    def _hear(self, changes: dict[str, Any]) -> None:
        for entity, change in changes.items():
            state, unit = earlier = self._states.get(entity, ("", ""))
            self._states[entity] = change.get("s", state), unit_in(change.get("a", {})) or unit
            if self._states[entity] != earlier:
                self._store(entity, change.get("lc") or self._clock.unix_s(), *self._states[entity])

    def _store(self, entity: str, changed_s: float, state: str, unit: str) -> None:
        """In any unit, since the owner may yet say what that is."""
        price, since_s = None, max(int(changed_s), self._stored_s(entity))
        with suppress(ValueError):
            price = reading_of(state)[0]
        self._history.add_price(entity, since_s, price, unit)
        self._notes.recorded[f"price {entity}"] = entity, since_s

    def _stored_s(self, entity: str) -> int:
        """How far it has been followed; 0 if not at all, or if a wrong clock dated that."""
        _, stored_s = self._notes.recorded.get(f"price {entity}", (entity, 0))
        return stored_s if stored_s <= self._clock.unix_s() + DAY_S else 0

    def _fault(self) -> str:
        advice = "choose the sensor of a kWh's price, in a unit such as EUR/kWh"
        for entity in self._ids:
            if entity not in self._states:
                return f"Home Assistant has no {entity}; {advice}"
            state, unit = self._states[entity]
            if not self._is_a_price(unit):
                return f"{entity} is in {unit}; {advice}, or say what it is in with price_unit"
            try:
                reading_of(state)
            except ValueError:
                return f"{entity} is not a number; {advice}"
        return ""
