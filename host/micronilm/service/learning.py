"""Decides when to compile and when to make the report, one job at a time, and takes what comes of each."""

import asyncio
import logging
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from micronilm.errors import MicronilmError
from micronilm.home.file import load_home, write_home
from micronilm.service import jobs
from micronilm.service.config import Config, Prices
from micronilm.service.feed import Feed
from micronilm.service.state import HOME, REPORT, TALLY, State
from micronilm.service.today import Reported
from micronilm.table.units import DAY_S, HOUR_S
from micronilm.wording import duration

_log = logging.getLogger(__name__)

_FEWEST_S = 2 * DAY_S + HOUR_S  # what the recogniser needs, and some to spare for ragged minutes
_WEEK_S = 7 * DAY_S
_REVISED_S = 28 * DAY_S  # of the tally, by a new model that the owner did not ask for
_LOOK_S = 1
_COUNT_S = 30
_PAUSE_S = 5  # after the owner's word, in case more follow
_FIRST_RETRY_S, _LONGEST_RETRY_S = 300, 6 * HOUR_S
_FEWEST_REPORTED_S = 60
_REPORT_FRESH_S = 300
_REPORT_RESTS = 20  # a page that is left open keeps a core busy for no more than one part in this many


class Learning:
    """Time is counted in stored readings, so neither a wrong clock nor a month's pause brings on a compile."""

    def __init__(self, config: Config, state: State, feed: Feed) -> None:
        self._config, self._state, self._feed, self._owner = config, state, feed, feed.station.owner
        self._station = feed.station
        self._doing: str | None = None  # until the past has been stored
        self._known_s = 0
        self._words_heeded = self._owner.words
        self._retry_s = _FIRST_RETRY_S
        self._retry_at_s = 0  # of stored readings
        self._count_at_s = self._pause_until_s = self._report_after_s = 0.0
        self._wants_report = self._report_is_wrong = not (state.path / REPORT).exists()
        self._may_be_a_replay = bool(config.source and config.source.stdin)
        self._has_a_reader = not self._may_be_a_replay  # a replay does not wait for a report that nobody has asked for
        self._one_job = asyncio.Lock()
        self.report_revision = 0  # grows when the report has new appliances, and not merely newer readings
        self.reported = Reported()
        self.tally_revision = 0
        self.keeps_a_tally = False

    def status(self) -> str:
        if self._doing is None:
            self._count()
            return "Reading the history" + f": {duration(self._known_s)} so far" * bool(self._known_s) + "…"
        if self._doing:
            return f"{self._doing}…"
        if self._known_s < _FEWEST_S:
            wait = duration(_FEWEST_S - self._known_s)
            if self._station.view.mode == "model":
                return f"It can learn again after {wait} more."
            return f"Appliances are recognised after {wait} more of readings. Until then, these are early guesses."
        return "About to learn…" if self._is_due() else self._state.notes.outcome

    def want_report(self) -> None:
        self._has_a_reader = True
        self._wants_report |= time.monotonic() >= self._report_after_s

    async def check_prices(self) -> None:
        """By the report's own rules. Once they have passed, a list of prices that goes wrong stops no metering."""
        notes, settings = self._state.notes, self._config.report.model_dump_json(exclude_defaults=True)
        if settings != notes.checked_prices:
            if self._config.report != Prices():
                await jobs.do(self._job("check prices"))
            notes.checked_prices, self._report_is_wrong = settings, True

    async def import_table(self, path: Path) -> None:
        """The same file is read only once, so `--history` can stay on a command line."""
        notes, stat = self._state.notes, path.stat()
        if notes.imported != (which := f"{path.resolve()} {stat.st_size} {stat.st_mtime_ns}"):
            answer = await jobs.do(self._job("import", table=path))
            _log.info("%s", answer.words)
            notes.imported, notes.must_learn, notes.tally_from_s = which, True, 0
            self._station.sun.search_soon()
            source = self._config.source
            if answer.quantity == "apparent" and not (
                source and (source.has_a_past or source.unit)
            ):  # which say theirs
                self._station.measure_as(answer.quantity)

    async def learn_if_due(self) -> None:
        """For a replay, which waits for it."""
        async with self._one_job:
            self._count_at_s = 0
            self._count()
            self._heed_the_owner()
            while self._is_due():  # again, if the home changed meanwhile
                await self._learn()

    async def keep_learning(self) -> None:
        self._count_at_s = 0
        while True:
            async with self._one_job:
                self._count()
                self._doing = ""
                self._heed_the_owner()
                is_ours = self._feed.clock.replayed_s is None or self._owner.words and self._state.notes.must_learn
                if is_ours and self._is_due():  # otherwise a replay says when
                    if time.monotonic() >= self._pause_until_s:
                        await self._learn()
                elif self._wants_report and self._has_a_reader and self._known_s >= _FEWEST_REPORTED_S:
                    await self._report()
            await asyncio.sleep(_LOOK_S)

    def _heed_the_owner(self) -> None:
        if self._words_heeded != self._owner.words:
            self._words_heeded, self._pause_until_s = self._owner.words, time.monotonic() + _PAUSE_S
            self._retry_at_s, self._wants_report, self._report_is_wrong = 0, True, True

    def _count(self) -> None:
        if time.monotonic() >= self._count_at_s:
            self._count_at_s = time.monotonic() + _COUNT_S
            with suppress(sqlite3.Error):  # the next save reports it
                self._known_s = self._station.history.known_s()
                self._station.notice_plugs()

    def _is_due(self) -> bool:
        """Each week, and at first whenever the history has doubled."""
        notes = self._state.notes
        if self._known_s < _FEWEST_S or self._known_s < self._retry_at_s:
            return False
        wait_s = DAY_S if self._home_has_changed() else min(notes.learned_from_s, _WEEK_S)
        return notes.must_learn or not 0 <= self._known_s - notes.learned_from_s < wait_s

    def _home_has_changed(self) -> bool:
        return bool(self._station.metering.engine.problem)

    async def _learn(self) -> None:
        notes, known_s = self._state.notes, self._known_s
        self._doing = "Learning the appliances"
        try:
            self._state.clear_work()
            write_home(self._state.work() / HOME, self._station.routing.home_to_learn())
            job = self._job("learn", owner_spoke=notes.must_learn, home_changed=self._home_has_changed())
            job.is_awaited = notes.must_learn or not job.parts or self._feed.clock.replayed_s is not None
            if not (answer := await self._unless_the_home_changes(job)):
                return
            if answer.has_model:
                self._station.use_new_model(load_home(self._state.work() / HOME))
                self._report_is_wrong = True
                recent_s = 0 if notes.must_learn else self._feed.clock.unix_s() - _REVISED_S
                notes.tally_from_s = recent_s if notes.tally_from_s is None else min(notes.tally_from_s, recent_s)
            notes.outcome, notes.learned_from_s, notes.must_learn = answer.words, known_s, False
            self._retry_s = _FIRST_RETRY_S
            self._station.view.complain("", Learning)
        except (MicronilmError, OSError) as error:
            notes.outcome, self._retry_at_s = f"Could not learn: {error}", known_s + self._retry_s
            self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)
            self._station.view.complain(f"could not learn: {error}", Learning)
        _log.info("%s", notes.outcome)
        self._station.save()
        self._wants_report = True

    async def _report(self) -> None:
        began_s = time.monotonic()
        self._doing = "Making the report"
        tally_from_s = self._state.notes.tally_from_s if self.keeps_a_tally else None
        try:
            job = self._job("report", is_awaited=self._report_is_wrong, tally_from_s=tally_from_s)
            if answer := await self._unless_the_home_changes(job):
                self._state.keep(REPORT)
                self.reported = answer.today
                if tally_from_s is not None:
                    self._state.keep(TALLY)
                    self._state.notes.tally_from_s, self.tally_revision = None, self.tally_revision + 1
                self.report_revision += self._report_is_wrong
                self._report_is_wrong = False
                self._station.view.complain(answer.words, REPORT)
        except (MicronilmError, OSError) as error:
            self._station.view.complain(f"no report: {error}", REPORT)
        self._wants_report = False
        self._report_after_s = time.monotonic() + max(_REPORT_FRESH_S, _REPORT_RESTS * (time.monotonic() - began_s))

    async def _unless_the_home_changes(self, job: jobs.Job) -> jobs.Answer | None:
        working, revision = asyncio.create_task(jobs.do(job)), self._owner.revision
        try:
            while revision == self._owner.revision:
                if working.done():
                    return working.result()
                await asyncio.wait([working], timeout=_LOOK_S)
            return None
        finally:
            working.cancel()
            await asyncio.gather(working, return_exceptions=True)

    def _job(self, task: Any, **details: Any) -> jobs.Job:
        config = self._config
        return jobs.Job(
            task=task,
            state=self._state.work().parent,
            now_s=None if self._may_be_a_replay else self._feed.clock.unix_s(),
            quantity=self._state.notes.quantity,
            timezone=config.timezone,
            region=config.region,
            prices=config.report,
            folder=config.folder,
            parts=self._station.routing.identities if self._station.view.mode == "model" else {},
            plugs=self._owner.plugs(),
            is_for_a_board=bool(config.board()),
            alerts=self._station.diary.told.alerts,
            **details,
        )
