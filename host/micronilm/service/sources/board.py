"""A micronilm board as the source, on USB or through its broker. The history that it keeps fills ours."""

import asyncio
import sqlite3
import time
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial

from metering.home_assistant.subjects import AVAILABILITY
from micronilm.board.link import Console, Message
from micronilm.board.live.stored import STEP_S, stored_readings
from micronilm.errors import MicronilmError
from micronilm.service.broker import Broker
from micronilm.service.config import BoardAddress
from micronilm.service.feed import Feed
from micronilm.service.history import MAINS, History
from micronilm.service.links import Down, Link
from micronilm.service.readings.series import PLAIN
from micronilm.service.sources.health import Health, Witness
from micronilm.service.sources.payloads import Payloads
from micronilm.service.state import HISTORY, State
from micronilm.table.units import DAY_S

_FILL_EVERY_S = 600
_TURN_S = 0.5  # of fetching, between two live readings


class Board(Link):
    def __init__(self, address: BoardAddress, feed: Feed, state: State) -> None:
        super().__init__(f"board {address}", state.notes, feed.station.view)
        self.address = address
        self._feed, self._state = feed, state
        self._in_use = asyncio.Lock()
        self._is_wanted = False

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        """Leaves its console to another process."""
        self._is_wanted = True
        async with self._in_use:
            self._is_wanted = False
            yield

    @abstractmethod
    async def _use(self, console: Console) -> None:
        """Returns soon after the console is wanted."""

    async def _converse(self) -> None:
        try:
            async with self._in_use:
                with await asyncio.to_thread(lambda: self.address.route().console()) as console:
                    await self._use(console)
        except MicronilmError as error:
            raise Down(str(error)) from None
        finally:
            self.caught_up.set()

    async def _fill(self, console: Console, status: Message) -> AsyncIterator[None]:
        """Goes on from the last fetch, a turn at a time. The totals take what fell between two booked times."""
        which, history = f"board {status['node']}", History(self._state.path / HISTORY)
        _, read_s = self._notes.recorded.get(which, (MAINS, 0))
        was_misdated = read_s > (status["time"] or time.time()) + DAY_S
        readings = stored_readings(console, 0 if was_misdated else read_s)
        try:
            while not self._is_wanted and (read_s := await asyncio.to_thread(_store_some, readings, history)):
                self._notes.recorded[which] = MAINS, read_s
                yield
            self._feed.station.booking.filled_until_s = self._notes.recorded.get(which, (MAINS, 0))[1] + STEP_S
            self._view.complain("", Board)
        except sqlite3.Error as error:
            self._view.complain(f"cannot store the board's history ({error}); make room in the state folder", Board)
        self.caught_up.set()


class CabledBoard(Board):
    async def _use(self, console: Console) -> None:
        fill_at_s = 0.0
        try:
            while not self._is_wanted:
                await self._read(console)
                if time.monotonic() >= fill_at_s:
                    await self._fill_between_readings(console)
                    fill_at_s = time.monotonic() + _FILL_EVERY_S
        finally:
            self._feed.mains.lose_link(self._feed.clock.steady_s())

    async def _read(self, console: Console) -> None:
        reading = await asyncio.to_thread(console.next_reading)
        self._is_up()
        self._feed.station.measure_as(reading["quantity"])
        self._feed.hear(PLAIN, reading["mains"])
        if reading["time"] is None:
            await asyncio.to_thread(console.set_clock)

    async def _fill_between_readings(self, console: Console) -> None:
        try:
            async for _ in self._fill(console, await asyncio.to_thread(console.ask, "status")):
                await self._read(console)
        except MicronilmError as error:  # its firmware may be too old, and its readings are still good
            self._view.complain(str(error), Board)
            self.caught_up.set()


class RemoteBoard(Board):
    """It is live by what it tells Home Assistant anyway, so it is asked for nothing but its history."""

    def __init__(self, address: BoardAddress, feed: Feed, state: State, broker: Broker) -> None:
        super().__init__(address, feed, state)
        self._broker, self._payloads, self._health = broker, Payloads(feed), Health(feed, "")

    async def _converse(self) -> None:
        await self._broker.settled.wait()  # so that a wrong address or login is told once, and as for any source
        await super()._converse()
        await asyncio.sleep(_FILL_EVERY_S)

    async def _use(self, console: Console) -> None:
        status = await asyncio.to_thread(console.ask, "status")
        self._is_up()
        self._feed.station.measure_as(status["quantity"])
        self._broker.listen(f"micronilm/{status['node']}/mains", partial(self._payloads.hear, ""))
        witness = Witness(f"micronilm/{status['node']}/{AVAILABILITY}", vouches=False)
        self._broker.listen(witness.topic, partial(self._health.hear, witness))
        async for _ in self._fill(console, status):
            pass


def _store_some(readings: Iterator[Message], history: History) -> int:
    """Returns the time of the last one that it stored, or 0 if there was none."""
    last_s, until_s = 0, time.monotonic() + _TURN_S
    for reading in readings:
        last_s = reading["time"]
        history.add(MAINS, last_s, STEP_S, reading["mains"])
        if time.monotonic() > until_s:
            break
    history.save()
    return last_s
