"""`Meter`: a reading in; watts and totals by name out."""

import math
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

from metering.books import Metering
from metering.discovery_engine import DiscoveryEngine
from metering.engine import Engine
from metering.model_engine import ModelEngine
from metering.view import View
from micronilm.errors import MicronilmError
from micronilm.live.assembly import resume_discovery, resume_ledger, utc_offset_min
from micronilm.live.storage import Folder, Nowhere
from micronilm.models.model_file import ModelFile
from micronilm.table.units import LATEST_S
from micronilm.table.zones import zone_called
from nilmcore.discovery import finds
from nilmcore.discovery.learner import LONGEST_PERIOD_S
from nilmcore.limits import MOST_WATTS
from nilmcore.model.decoder import Decoder


@dataclass(frozen=True)
class Finished:
    duration_s: int
    wh: int


@dataclass(frozen=True)
class Reading:
    watts: dict[str, int]  # with `other`, they add up to the mains as it was `delay_s` ago
    wh: dict[str, int]  # all that is booked so far, under every name that has been in use, and as `mains`
    running: list[str]  # through the pauses of a run
    delay_s: int
    problem: str  # such as a save that failed; usually ""
    events: list[tuple[str, str]]  # that this reading gave rise to: a name, and "started" or "finished"
    finished: dict[str, Finished]  # the runs that those end


class Meter:
    """What a board does, with watts from anywhere. With no model it discovers appliances.

    `state` is a folder for the totals and finds, which are saved every 5 minutes of readings and on `close`.
    `period_s` is how often readings are expected at first; by default the model's period, or else a second.
    """

    def __init__(
        self,
        model: ModelFile | None = None,
        state: str | PathLike[str] | None = None,
        *,
        period_s: int | None = None,
        region: str | PathLike[str] = "europe",
        timezone: str | None = None,
    ) -> None:
        if period_s is not None and not (isinstance(period_s, int) and period_s >= 1):
            raise MicronilmError(f"period_s is {period_s!r}; give a whole number of seconds, from 1")
        self._storage = Nowhere() if state is None else Folder(Path(state))
        self._period_s = period_s or (model.core.period_s if model else 1)
        self._region, self._zone = region, zone_called(timezone)
        self._view = View("micronilm", model.core.quantity if model else "real")
        engine = self._engine_for(model)
        self._metering = Metering(self._view, resume_ledger(self._storage, self._view), engine, self._period_s)
        self._is_closed = False

    def step(self, watts: float | None, time_s: float) -> Reading:
        """Take the mains at a unix time. It stands for the time since the last reading, unless that was a gap.

        None or NaN says that the mains could not be read. Of several readings in one second the first is booked.
        """
        self._check_open()
        if not abs(time_s) < LATEST_S:
            raise MicronilmError(f"the time is {time_s}; give it in unix seconds")
        if watts is None or math.isnan(watts):
            mains_w = None
        elif 0 <= watts <= MOST_WATTS:
            mains_w = round(float(watts))
        else:
            raise MicronilmError(f"the mains is {watts} W; give what the home uses, from 0 to {MOST_WATTS:,} W")
        unix_s = math.floor(time_s)
        self._metering.tick(mains_w, unix_s, unix_s, utc_offset_min(unix_s, self._zone))
        if self._metering.save_due():
            self._metering.save()
        self._metering.engine.news.clear()  # a new find shows by its name
        return self._reading()

    def name(self, find: str | int, name: str) -> None:
        """Name a find, given by its number or as `step` calls it, or a model's appliance. It keeps its total."""
        self._check_open()
        engine = self._metering.engine
        try:
            if isinstance(engine, DiscoveryEngine):
                self._metering.name_find(finds.lookup(engine.learner, str(find)), name)
            else:
                self._metering.rename(str(find), name)
        except ValueError as error:
            raise MicronilmError(str(error)) from error

    def use(self, model: ModelFile) -> None:
        """Go on with another model. Totals follow their names."""
        self._check_open()
        if model.core.quantity != self._view.quantity and self._view.mode == "model":
            raise MicronilmError(
                f"the model was trained on {model.core.quantity} power and this meter's on {self._view.quantity} "
                "power; compile it from this meter's readings"
            )
        self._view.quantity = model.core.quantity
        self._metering.switch_to(self._engine_for(model))

    def close(self) -> Reading:
        """Book all that is pending, save, and let go of the folder. Returns the final totals."""
        if not self._is_closed and not self._metering.stop():
            raise MicronilmError(self._view.problem)
        self._is_closed = True
        self._storage.close()
        return self._reading()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _engine_for(self, model: ModelFile | None) -> Engine:
        if model:
            return ModelEngine(Decoder(model.core))
        return resume_discovery(self._storage, self._view, self._region, min(self._period_s, LONGEST_PERIOD_S))

    def _check_open(self) -> None:
        if self._is_closed:
            raise MicronilmError("this meter is closed; make another, which goes on from the same folder")

    def _reading(self) -> Reading:
        view = self._view
        line, wh = view.reading(), view.by_name(self._metering.ledger.booked_wh())
        told = self._metering.events()
        events = [(one["appliance"], one["event"]) for one in told]
        finished = {one["appliance"]: Finished(one["duration_s"], one["wh"]) for one in told if "wh" in one}
        return Reading(line["watts"], wh, line["running"], view.delay_s, view.problem, events, finished)
