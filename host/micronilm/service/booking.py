"""Gives each second to the metering just once: as it comes, or later if a recorder or a board had it."""

import sqlite3
from collections import deque
from collections.abc import Callable, Sequence
from datetime import tzinfo

from metering.books import Metering
from metering.ledger import FIRST_PART
from micronilm.live.assembly import utc_offset_min
from micronilm.service.history import MAINS, History
from micronilm.service.journal import Journal, Mark
from micronilm.service.readings.series import Flows
from micronilm.service.sun import Span, Sun
from micronilm.table.units import HOUR_S, JOULES_PER_WH

_BLIND_TICKS = 5  # of a long gap: enough for the metering to see that readings still come each second
_NOTED_EVERY_S = 10  # how finely the journal follows the parts; a model answers no more often
_AT_ONCE_S = 900  # a longer span is booked in turns, so that the page and the broker have theirs
_MOST_GAPS, _MOST_PUT_BACK = 1000, 20


class Booking:
    def __init__(
        self,
        metering: Metering,
        history: History,
        journal: Journal,
        mark: Mark,
        zone: tzinfo,
        measured: Sequence[str],
        sun: Sun,
    ) -> None:
        self.mark = mark
        self.has_a_past = False  # whether the source can fill the history's gaps
        self.filled_until_s = 0  # how far it has done so
        self.after_a_step: Callable[[int], None] = lambda _: None  # given the time that the metering has reached
        self._metering, self._history, self._journal = metering, history, journal
        self._zone, self._measured, self._sun = zone, measured, sun
        self._waiting: deque[Span] = deque()
        self._next_s: int | None = None  # the unix time that would follow on without a break
        self._tick_s = 0  # the metering's clock, which only goes forward
        self._unnoted_ws, self._pending_ws, self._accounts_ws = 0, metering.ledger.pending_ws, self._accounts()

    @property
    def is_behind(self) -> bool:
        """The view then shows the past."""
        gaps = self.mark.gaps
        return bool(self._waiting or gaps and gaps[0][0] < self.filled_until_s)

    def take(self, unix_s: int, seconds: int, flows: Flows | None) -> None:
        if self.is_behind or flows and seconds > _AT_ONCE_S:
            self._waiting.append((unix_s, seconds, flows))
        else:
            self._book_as_it_came(unix_s, seconds, flows)

    def catch_up_a_little(self) -> None:
        if (gaps := self.mark.gaps) and gaps[0][0] < self.filled_until_s:
            self._make_up()
        else:
            self._book_a_turn()

    def book_what_waits(self) -> None:
        while self._waiting:
            self._book_a_turn()

    def note_parts(self) -> None:
        """Tells the journal what the ledger has booked since the last time."""
        metering, earlier_ws = self._metering, self._accounts_ws
        self._accounts_ws, pending_ws = self._accounts(), metering.ledger.pending_ws
        grown_ws: dict[str | None, int] = {
            key: grown
            for key in metering.view.ids[:-1]
            if (grown := self._accounts_ws[key] - earlier_ws.get(key, 0)) > 0
        }
        grown_ws[None] = max(self._unnoted_ws + self._pending_ws - pending_ws - sum(grown_ws.values()), 0)
        self._unnoted_ws, self._pending_ws = 0, pending_ws
        if metering.view.mode == "discovery":  # which holds back only pulses, until they end
            self._journal.share({key: grown_ws.pop(key, 0) for key in ("always_on", None)}, is_prompt=True)
        self._journal.share(grown_ws)

    def _accounts(self) -> dict[str, int]:
        """In watt-seconds."""
        ledger = self._metering.ledger
        accounts = zip(ledger.keys, ledger.wh[FIRST_PART:], ledger.spare_ws[FIRST_PART:], strict=True)
        return {key: wh * JOULES_PER_WH + spare_ws for key, wh, spare_ws in accounts}

    def _book_a_turn(self) -> None:
        room_s = _AT_ONCE_S
        while self._waiting and room_s > 0:
            unix_s, seconds, flows = self._waiting.popleft()
            if flows and seconds > room_s:
                self._waiting.appendleft((unix_s + room_s, seconds - room_s, flows))
                seconds = room_s
            self._book_as_it_came(unix_s, seconds, flows)
            room_s -= seconds

    def _make_up(self) -> None:
        since_s, until_s = self.mark.gaps[0]
        end_s = min(until_s, self.filled_until_s)
        try:
            if hours := [hour for hour in self._history.hours(MAINS) if since_s // HOUR_S <= hour < end_s / HOUR_S]:
                since_s, end_s = max(since_s, hours[0] * HOUR_S), min(end_s, (hours[0] + 1) * HOUR_S)
            spans = list(self._history.spans(since_s, end_s)) if hours else []
        except sqlite3.Error:  # a job has the file, or the disk is full; the next fetch tries again
            self.filled_until_s = 0
            return
        for span in self._sun.added_to(spans):
            self._book(*span)
        self.mark.gaps[:1] = [(end_s, until_s)] * (end_s < until_s)

    def _book_as_it_came(self, unix_s: int, seconds: int, flows: Flows | None) -> None:
        if flows:
            if self.mark.until_s is not None and abs(unix_s - self.mark.until_s) > 1:  # the two clocks drift
                self._note_break(self.mark.until_s, unix_s)
            self.mark.until_s = unix_s + seconds
        self._book(unix_s, seconds, flows)

    def _note_break(self, from_s: int, to_s: int) -> None:
        """A gap holds no time that was booked, even if the clock has been put back and then right."""
        mark = self.mark
        if to_s < from_s:
            mark.gaps = [gap for gap in mark.gaps if gap[1] <= to_s]
            mark.put_back_from_s = [*mark.put_back_from_s[1 - _MOST_PUT_BACK :], from_s]
        elif self.has_a_past:
            since_s = max(each_s for each_s in (from_s, *mark.put_back_from_s) if each_s <= to_s)
            mark.gaps = [*mark.gaps[1 - _MOST_GAPS :], (since_s, to_s)]

    def _book(self, unix_s: int, seconds: int, flows: Flows | None) -> None:
        if self._next_s is not None and abs(unix_s - self._next_s) > 1:
            self._tick_blind(unix_s, unix_s - self._next_s if unix_s > self._next_s else HOUR_S)
        end_s = self._next_s = unix_s + seconds
        if flows is None:
            self._tick_blind(end_s, seconds)
            return
        metering, offset_min = self._metering, utc_offset_min(unix_s, self._zone)
        grid_w = None
        if metering.view.grid_flows:
            grid_w = round(flows.imported), round(flows.exported), max(round(flows.solar), 0)
        while unix_s < end_s:
            until_s = min(end_s, (unix_s // _NOTED_EVERY_S + 1) * _NOTED_EVERY_S)
            self._journal.measure(unix_s, until_s - unix_s, flows, self._measured)
            self._unnoted_ws += flows.mains * (until_s - unix_s)
            for second in range(unix_s, until_s):
                self._tick_s += 1
                metering.tick(flows.mains, self._tick_s, second, offset_min, grid_w)
            if not (unix_s := until_s) % _NOTED_EVERY_S:
                self.note_parts()
                self.after_a_step(unix_s)
        metering.engine.news.clear()  # a new find shows by its name

    def _tick_blind(self, until_s: int, seconds: int) -> None:
        self._tick_s += seconds
        for before_s in reversed(range(min(seconds, _BLIND_TICKS))):
            self._metering.tick(None, self._tick_s - before_s, until_s - before_s - 1)
        self.note_parts()
        self.after_a_step(until_s)
