"""Lines on standard input: a reading as it is made, or `time,reading` to replay the past at any speed."""

import asyncio
import math
import os
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import CancelledError
from contextlib import suppress

from micronilm.service.feed import Feed
from micronilm.service.sources.payloads import LARGEST_PAYLOAD_BYTES, Payloads
from micronilm.table.units import DAY_S, HOUR_S
from micronilm.wording import counted, moment

_TIMED = re.compile(rb"(\d{9,10}(?:\.\d*)?)[,;\s]\s*(.*)")
_BLOCK_BYTES = 2048  # a replay lets the page and the broker have their turn after each


class Lines:
    """A replay does all by the readings' clock, so it gives the same answer however fast its lines come."""

    def __init__(self, feed: Feed, learn_if_due: Callable[[], Awaitable[None]]) -> None:
        self._feed, self._station, self._learn_if_due = feed, feed.station, learn_if_due
        self._payloads = Payloads(feed)
        self._latest_s = -math.inf
        self._leap: tuple[float, bytes] | None = None  # a line far ahead, until the next shows that its time is right
        self._passed_over = 0

    async def read(self, lines: AsyncIterator[bytes]) -> None:
        async for line in lines:
            if timed := _TIMED.fullmatch(line):
                await self._take(float(timed[1]), timed[2])
            elif line:
                self._payloads.hear("", line)
        if self._leap:
            await self._replay(*self._leap)
        if self._passed_over:
            until_s = max(self._latest_s, self._station.booking.mark.until_s or 0)
            self._station.view.complain(
                f"passed over {counted(self._passed_over, 'line')} that went back in time, before "
                f"{moment(until_s, self._station.zone)}, which this folder has reached; sort them, or use a new folder",
                self,
            )

    async def _take(self, unix_s: float, payload: bytes) -> None:
        leap, self._leap = self._leap, None
        if leap and unix_s >= leap[0]:
            await self._replay(*leap)
        elif leap:
            self._passed_over += 1
        if self._latest_s == -math.inf:
            self._latest_s = max(unix_s, self._station.booking.mark.until_s or 0)
            self._payloads = Payloads(self._feed)
            self._feed.begin_replay(self._latest_s)
            await self._learn_if_due()
        if unix_s < self._latest_s:
            self._passed_over += 1
        elif unix_s > self._latest_s + DAY_S:
            self._leap = unix_s, payload
        else:
            await self._replay(unix_s, payload)

    async def _replay(self, unix_s: float, payload: bytes) -> None:
        feed, station = self._feed, self._station
        is_a_new_hour, self._latest_s = unix_s // HOUR_S > self._latest_s // HOUR_S, unix_s
        feed.replay_until(unix_s)
        self._payloads.hear("", payload)
        feed.advance()
        while station.booking.is_behind:
            station.booking.catch_up_a_little()
            await asyncio.sleep(0)
        if is_a_new_hour or station.has_news_to_save():
            station.save()
            station.view.tell()
        if is_a_new_hour:
            await self._learn_if_due()


async def standard_input() -> AsyncIterator[bytes]:
    loop, blocks = asyncio.get_running_loop(), asyncio.Queue[bytes](1)

    def pump() -> None:
        block = b"more"
        with suppress(RuntimeError, CancelledError):  # the service has stopped
            while block:
                block = os.read(0, _BLOCK_BYTES)
                asyncio.run_coroutine_threadsafe(blocks.put(block), loop).result()

    threading.Thread(target=pump, daemon=True).start()  # a read cannot be cancelled, and must not hold up an exit
    rest = b""
    while block := await blocks.get():
        *lines, rest = (rest[: LARGEST_PAYLOAD_BYTES + 1] + block).split(b"\n")
        for line in lines:
            yield line.strip()
    yield rest.strip()
