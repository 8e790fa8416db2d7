"""Puts the service together, and runs it until it is stopped."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Coroutine
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from micronilm.discovery.recogniser.weights import chosen_weights
from micronilm.errors import MicronilmError
from micronilm.service.broker import Broker
from micronilm.service.config import Config
from micronilm.service.dashboard.keeper import Keeper
from micronilm.service.feed import Clock, Feed
from micronilm.service.history import History
from micronilm.service.learning import Learning
from micronilm.service.links import Down, Link
from micronilm.service.sending import Sending
from micronilm.service.setup.settings_file import SettingsFile
from micronilm.service.sources.board import CabledBoard, RemoteBoard
from micronilm.service.sources.demo import Demo
from micronilm.service.sources.home_assistant import Entities
from micronilm.service.sources.lines import Lines, standard_input
from micronilm.service.sources.prices import PriceEntities
from micronilm.service.state import HISTORY, State, set_aside
from micronilm.service.station import SAVE_INTERVAL_S, Station
from micronilm.service.web.server import Page
from micronilm.service.web.setup import Setup
from micronilm.service.web.site import listening, routes_with_no_meter

_log = logging.getLogger(__name__)


def serve(settings: Config | SettingsFile, folder: Path, history: Path | None = None) -> None:
    """Until a signal, or the end of standard input if that is the source.

    A `Config` with no source plays a simulated home. A `SettingsFile` is the set-up page's to write.
    """
    os.umask(0o077)  # the history tells when people are at home
    chosen_weights()  # which are not needed for days, so a wrong file is refused now
    state = State(folder)
    with closing(state.folder):
        asyncio.run(_run(settings, state, history))


async def _run(settings: Config | SettingsFile, state: State, history: Path | None) -> None:
    stopping = asyncio.Event()
    for name in "SIGINT", "SIGTERM", "SIGHUP":
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            with suppress(NotImplementedError):  # on Windows Ctrl-C cancels this task, which does as well
                asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    if isinstance(settings, Config):
        await _Service(settings, state).run(history, stopping)
    else:
        await _run_as_set_up(settings, state, history, stopping)


async def _run_as_set_up(file: SettingsFile, state: State, history: Path | None, stopping: asyncio.Event) -> None:
    """Starts again whenever the page has new settings. A link that they get wrong leads back to that page."""
    problem = ""
    while True:
        config, setup = file.config(), Setup(file, state, problem)
        try:
            if config.source and not problem:
                await _Service(config, state, setup).run(history, stopping)
            else:
                async with listening([*routes_with_no_meter(), *setup.routes()], config.web, state) as greeting:
                    _log.info("%s. %s", problem or "No meter is set up yet", greeting)
                    await _until_one_ends([stopping.wait(), setup.is_done.wait()])
        except Down as error:
            problem = str(error)
            continue
        finally:
            await setup.close()
        if setup.forgets_readings and (state.path / HISTORY).exists():
            set_aside(state.path / HISTORY)
        if stopping.is_set() or not setup.is_done.is_set():
            return
        problem = ""


class _Service:
    def __init__(self, config: Config, state: State, setup: Setup | None = None) -> None:
        self._config, self._state, self._setup = config, state, setup
        self._station = Station(config, state)
        self._feed = feed = Feed(config, self._station, Clock())
        source = config.source
        self._learning = Learning(config, state, feed)
        self._demo = None if source else Demo(feed)
        entities = prices = board = broker = None
        if config.home_assistant and (config.plugs or (source and source.entity)):
            entities = Entities(config.home_assistant, config, feed, state)
        if config.home_assistant and config.report.entities():
            prices = PriceEntities(config.home_assistant, config, feed, state.notes)
        if config.mqtt:
            broker = Broker(config.mqtt, feed, state.notes, speaks=not config.board_is_remote)
            if source and source.topic:
                broker.listen_to(source)
        if address := config.board():
            own = broker if config.board_is_remote else None
            board = RemoteBoard(address, feed, state, own) if own else CabledBoard(address, feed, state)
        self._links: list[Link] = [link for link in (entities, prices, board, broker) if link]
        self._sending = Sending(board, state, self._station) if board else None
        self._page = Page(config, state, feed, self._learning, self._sending)
        if config.home_assistant and source and not source.stdin:  # whose readings may be of any time
            self._page.keeper = Keeper(config.home_assistant, config, state, self._station.owner, self._learning)
            self._learning.keeps_a_tally = True
        self._has_begun = asyncio.Event()
        if setup:
            self._page.can_set_up = setup.is_starting = True

    async def run(self, history: Path | None, stopping: asyncio.Event) -> None:
        routes = [*self._page.routes(), *(self._setup.routes() if self._setup else ())]
        async with listening(routes, self._config.web, self._state) as greeting:
            work = [stopping.wait(), self._keep_time(), self._keep_booking(), self._learn(history, greeting)]
            if self._setup:
                work.append(self._setup.is_done.wait())
            work += [link.keep_up() for link in self._links]
            if self._sending:
                work.append(self._sending.keep_sending())
            if self._demo:
                work.append(self._demo.play())
            elif self._config.source and self._config.source.stdin:
                work.append(self._read_lines())
            try:
                await _until_one_ends(work)
            finally:
                self._feed.finish()
                is_saved = self._station.stop()
        view = self._station.view
        if not is_saved:
            raise MicronilmError(view.problem)
        view.is_watched = True
        view.tell()

    async def _keep_time(self) -> None:
        station, save_at_s = self._station, time.monotonic() + SAVE_INTERVAL_S
        while True:
            await asyncio.sleep(1 - time.time() % 1)
            self._feed.advance()
            if time.monotonic() >= save_at_s - 1 or station.metering.save_due() or station.has_news_to_save():
                save_at_s = time.monotonic() + SAVE_INTERVAL_S
                station.save()
            if self._has_begun.is_set():  # until then a fault may stop the service, with its one message
                station.view.tell()

    async def _keep_booking(self) -> None:
        booking = self._station.booking
        while True:
            if booking.is_behind:
                booking.catch_up_a_little()
            await asyncio.sleep(0 if booking.is_behind else 1)

    async def _learn(self, history: Path | None, greeting: str) -> None:
        for link in self._links:
            await link.settled.wait()
        if self._setup:
            self._setup.is_starting = False
        self._station.save()
        await self._learning.check_prices()
        if history:
            await self._learning.import_table(history)
        _log.info("%s", greeting)
        self._has_begun.set()
        if self._demo:
            await asyncio.to_thread(self._demo.store_the_past, History(self._state.path / HISTORY))
        for link in self._links:
            await link.caught_up.wait()
        keeper = self._page.keeper
        await _until_one_ends([self._learning.keep_learning(), *([keeper.keep_up()] if keeper else [])])

    async def _read_lines(self) -> None:
        await Lines(self._feed, self._learn_if_due).read(standard_input())
        await self._has_begun.wait()  # a short input must not hide a fault in the settings, or cut an import short
        await self._learning.learn_if_due()

    async def _learn_if_due(self) -> None:
        await self._has_begun.wait()
        await self._learning.learn_if_due()


async def _until_one_ends(work: list[Coroutine[Any, Any, Any]]) -> None:
    tasks = [asyncio.create_task(each) for each in work]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in ended:
        task.result()
