"""The one owner of the books: it paces an engine, books the parts that it returns, and keeps the view up to date."""

import sys
from array import array

from metering.accounts import open_accounts
from metering.ledger_writer import save
from metering.renaming import rename
from metering.run_events import new_events, resume_runs, save_runs
from nilmcore.edges import new_median, running_median
from nilmcore.gaps import is_gap
from nilmcore.periods import ENERGY_WS, PERIOD_SLOTS, SECONDS, close_period, fill_period, share_out

if sys.implementation.name != "micropython":
    from collections.abc import Sequence
    from typing import Any

    from metering.engine import Engine
    from metering.ledger import Ledger
    from metering.view import View
    from nilmcore._host import const

_SAVE_INTERVAL_S = const(300)  # the most that a power cut loses
_STEPS_HEEDED = const(5)  # the usual step between readings is the median of so many
_LONGEST_USUAL_S = const(3600)
_LONGEST_GAP_S = const(86400)  # as the runs are told of it: longer than any pause


class Metering:
    """Call `tick` and `events` for each reading, `save` whenever `save_due`, and `stop` at the end."""

    def __init__(self, view: "View", ledger: "Ledger", engine: "Engine", usual_s: int) -> None:
        """Readings are taken to come every `usual_s`, until they show another rate."""
        self.view, self.ledger, self.engine = view, ledger, engine
        self._period = array("I", [0] * PERIOD_SLOTS)
        self._steps = new_median(_STEPS_HEEDED)
        self._usual_s = running_median(self._steps, _STEPS_HEEDED, usual_s)
        self._steady_s: int | None = None
        self._minute_of_day = -1
        self._unsaved_s = self._blind_s = self._gap_s = 0
        self._going = False
        self._followed: list[str] | None = None  # the engine's names, as last seen
        self._follow_engine()
        resume_runs(view.runs, ledger.storage)
        ledger.release()  # what a power cut left unsettled
        self._show_totals()

    def tick(
        self,
        watts: "int | None",
        steady_s: int,
        unix_s: "int | None" = None,
        utc_offset_min: int = 0,
        grid_w: "tuple[int, int, int] | None" = None,
    ) -> bool:
        """Take a reading of 0 to 65,535 W, or None if the mains could not be read. True if it follows a gap.

        It stands for the time since the last one by `steady_s`, which may count from anywhere; in the same second
        as the last one it is only shown. `grid_w` is the import, the export and the solar power, where known.
        """
        view, engine = self.view, self.engine
        seconds = self._seconds_until(steady_s)
        view.unix_s, view.mains_w, view.grid_w = unix_s, watts, grid_w
        follows_gap = False
        if watts is None:
            self._blind_s += seconds
            if self._is_gap(self._usual_s + self._blind_s):
                self._settle()
        else:
            follows_gap, self._going, self._blind_s = not self._going, True, 0
            offset_min = utc_offset_min if engine.local_time else 0
            self._minute_of_day = -1 if unix_s is None else (unix_s // 60 + offset_min) % 1440
            for flow in range(len(grid_w or ())):
                self.ledger.add(flow, grid_w[flow] * seconds)  # type: ignore[index]
            self._measure(watts, seconds)
        # Between answers the mains moves on, and the parts shown must still add up to it.
        shown_w = 0 if watts is None else watts if engine.delayed_w < 0 else engine.delayed_w
        view.watts[-1] = share_out(engine.watts, len(view.watts) - 1, shown_w, view.watts)
        if self._gap_s:  # and not this reading too, or one tick could both finish a run and begin the next
            view.runs.follow(None, self._gap_s)
        elif seconds and (watts is None or not engine.delay_s or engine.delayed_w >= 0):
            view.runs.follow(view.watts, seconds)
        return follows_gap

    def events(self) -> "Sequence[dict[str, Any]]":
        """The runs that the last tick started or finished. Apart from it, since they take memory."""
        return new_events(self.view, self.ledger.storage) if self.view.runs.has_news else ()

    def save_due(self) -> bool:
        return self._unsaved_s >= _SAVE_INTERVAL_S or self.view.layout != self._saved_layout

    def save(self) -> bool:
        """False if it failed, as the view's problem then says."""
        self._unsaved_s = saved = 0
        # Finds go first, so that no total is ever saved under an identity that a power cut could reissue.
        for part in self.engine, self.ledger:
            try:
                self._follow_engine()
                if part is self.engine:
                    self.engine.save()
                else:
                    save(self.ledger)
                    save_runs(self.view.runs, self.ledger.storage)
                saved += 1
                self.view.complain("", part)
            except MemoryError:
                self.view.complain("cannot save for lack of memory; forget some finds, or turn a radio off", part)
            except OSError as error:
                self.view.complain(f"cannot save ({error}); if the flash is full, delete files from it", part)
        self.view.complain(self.engine.problem, "engine")
        self._show_totals()
        return saved == 2

    def stop(self) -> bool:
        """Book all that is pending, and save. The next reading, if one comes, follows a gap."""
        try:
            self._settle()
        finally:  # even if the engine is what failed
            saved = self.save()
        return saved

    def switch_to(self, engine: "Engine") -> None:
        """Go on with another engine, and lose no time or energy. Totals follow their names."""
        self.stop()
        self.view.complain("", self.engine)
        self.engine = engine
        self.save()

    def name_find(self, identity: int, name: str) -> int:
        """Under discovery only. Returns the find's identity, or that of the namesake that it joined."""
        survivor: int = self.engine.name(identity, name)  # type: ignore[attr-defined]
        self.save()
        return survivor

    def rename(self, name: str, new_name: str) -> None:
        """One of a model's appliances. It keeps its total and its id. Raises ValueError."""
        rename(self.ledger, self.view, self.engine.keys, name, new_name)
        self._followed = None
        self.save()

    def _seconds_until(self, steady_s: int) -> int:
        """How long a reading at this time stands for. After a gap, which it settles, that is the usual step."""
        seconds = self._usual_s if self._steady_s is None else steady_s - self._steady_s
        self._steady_s, self._gap_s = steady_s, 0
        if seconds > 0:
            self._usual_s = running_median(self._steps, _STEPS_HEEDED, min(seconds, _LONGEST_USUAL_S))
        if seconds < 0 or self._is_gap(seconds):
            self._settle()
            self._gap_s, seconds = max(0, min(seconds, _LONGEST_GAP_S)), self._usual_s
        self._unsaved_s += seconds
        return seconds

    def _is_gap(self, step_s: int) -> bool:
        return bool(is_gap(step_s, max(self._usual_s, self.engine.period_s)))

    def _measure(self, watts: int, seconds: int) -> None:
        period_s = self.engine.period_s
        self.ledger.pending_ws += watts * seconds
        while seconds:
            seconds = fill_period(self._period, period_s, watts, seconds)
            if self._period[SECONDS] == period_s:
                self._end_period()

    def _end_period(self) -> None:
        period = self._period
        self.ledger.book(len(self.view.keys) - 1, period[ENERGY_WS] % period[SECONDS])  # what the mean leaves out
        self._book(self.engine.step(close_period(period), self._minute_of_day))

    def _book(self, parts: "Sequence[int] | None") -> None:
        self._follow_engine()  # this very step may have made a find
        for part in range(len(parts or ())):
            if parts[part]:  # type: ignore[index]
                self.ledger.book(part, parts[part] * self.engine.period_s)  # type: ignore[index]

    def _settle(self) -> None:
        if self._going:
            self._going = False
            if self._period[SECONDS]:
                self._end_period()
            while parts := self.engine.drain():
                self._book(parts)
            self.ledger.release()

    def _follow_engine(self) -> None:
        if self.engine.names is not self._followed:
            self._lay_out()  # apart, since merely entering it allocates

    def _lay_out(self) -> None:
        engine, view, keys = self.engine, self.view, self.engine.keys
        if keys != view.keys or not engine.finds:
            keys = open_accounts(self.ledger, keys, [find.identity for find in engine.finds])
        ids = [self.ledger.pasts.get(key, (key,))[0] for key in keys]
        view.mode, view.delay_s, view.finds = engine.mode, engine.delay_s, engine.finds
        view.arrange(keys, engine.names if engine.finds else keys, engine.appliances, None if ids == keys else ids)
        view.runs.arrange(view.ids[: engine.appliances], engine.run_rules)
        self._followed = engine.names

    def _show_totals(self) -> None:
        self._saved_layout = self.view.layout
        self.view.show_totals(self.ledger.saved_wh, self.ledger.saved_grid_wh)
