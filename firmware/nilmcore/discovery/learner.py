"""Discovery as the board runs it: a reading in; live watts and settled energy out, with no allocation."""

import sys
from array import array

from nilmcore.discovery.background import BASE, DAY_HOURS
from nilmcore.discovery.habits import HABIT_FIELDS
from nilmcore.discovery.observer import forget_recent, new_observer, observe, settle
from nilmcore.discovery.pulses import (
    ENERGY,
    FIELDS,
    GUESS,
    MOST_WATT_S,
    OWNING_SLOT,
    RISES_END,
    START,
    WATTS,
    claimed,
    seconds_between,
    share_load,
)
from nilmcore.discovery.scales import CLOCK_MASK, TICKS
from nilmcore.discovery.signatures import END, guess
from nilmcore.discovery.slots import CLOCK, HEAD_FIELDS, PERIOD_S, QUANTITY, REVISION, VERSION, Memory
from nilmcore.limits import MOST_APPLIANCES, MOST_NAME_BYTES, MOST_WATTS, QUANTITIES
from nilmcore.tables import zeros

if sys.implementation.name != "micropython":
    from nilmcore._host import const

FORMAT_VERSION = const(2)
MOST_FINDS = MOST_APPLIANCES
LONGEST_PERIOD_S = const(300)  # beyond this, few appliances stay on for a whole reading
_FIRST_DAY_BASE_W = const(1000)  # more than this is likelier to be a car or a heater that ran when the meter was fitted


class Learner:
    """Each watt-reading is handed over exactly once: as `always_on`, in `booked`, or as `booked_other`.

    A pulse's owner is known only after it has stopped, so until then its energy is `held`.
    """

    def __init__(self, period_s: int, quantity: str, memory: "Memory | None" = None) -> None:
        self.period_s = period_s
        self.quantity = quantity
        self.memory = memory or Memory(
            zeros("I", HEAD_FIELDS),
            zeros("I", END),
            zeros("I", MOST_FINDS),
            zeros("I", MOST_FINDS),
            zeros("B", MOST_FINDS * MOST_NAME_BYTES),
            array("I", [MOST_WATTS] * DAY_HOURS),
            zeros("H", MOST_FINDS * HABIT_FIELDS),
        )
        head = self.memory.head
        head[VERSION], head[QUANTITY], head[PERIOD_S] = FORMAT_VERSION, QUANTITIES.index(quantity), period_s
        self.observer = new_observer(self.memory)
        self.rules = zeros("H", 0)  # a written name map, or the one number that tells the suggester the region
        self.labels = zeros("B", 0)
        self.kept = zeros("B", 0)  # suggestions that came with a head start
        self.listening: tuple[str, int] | None = None  # the name to give, and the clock when it was asked for

        self.identities = self.memory.identities  # by slot; 0 where there is no find
        self.watts = zeros("H", MOST_FINDS)  # a live guess by slot, never to be integrated
        self.always_on = 0
        self.booked = zeros("I", MOST_FINDS)  # watt-readings that the last step settled, by slot
        self.booked_other = 0
        self.held = 0
        self._booked_slot = 0
        self._guessed_rise = 0
        self._minute_of_day = -1
        self._unseen = 0  # enough of the newest energy for a rise that is not yet sized
        pace = self.observer.pace
        self._unseen_readings = pace.median + (pace.settle + 2) * pace.stride

    @property
    def revision(self) -> int:
        """Changes when a find appears, goes or is named."""
        return int(self.memory.head[REVISION])

    def step(self, watts: int, minute_of_day: int = -1) -> bool:
        """Take a reading. True if it booked energy to a find."""
        recent = self.observer.recent
        self._minute_of_day = minute_of_day
        settled = observe(self.observer, watts, minute_of_day)
        is_first_day = self.memory.lows[DAY_HOURS - 1] == MOST_WATTS
        self.always_on = min(watts, recent.background[BASE], _FIRST_DAY_BASE_W if is_first_day else MOST_WATTS)
        load_w = watts - self.always_on
        self.held += load_w
        booked = self._book(settled)
        self._guess_next_rise()
        share_load(recent.pulses, self.identities, self.watts, MOST_FINDS, load_w)
        self._unseen = max(load_w * self._unseen_readings, self._unseen - self._unseen // self._unseen_readings)
        wanted = self._unseen + claimed(recent.pulses, self.memory.head[CLOCK], CLOCK_MASK, TICKS)
        self.booked_other = max(0, self.held - min(wanted, MOST_WATT_S))
        self.held -= self.booked_other
        return booked

    def drain(self) -> bool:
        """Before a gap or the end: book one more of the pulses that have stopped. False when none is left."""
        self.booked_other = 0
        while settle(self.observer, self._minute_of_day, True):
            if self._book(True):
                return True
        return self._book(False)

    def restart(self) -> int:
        """After a gap: forget what was running. Returns the energy that was held, which is now `other`'s."""
        forget_recent(self.observer.recent)
        share_load(self.observer.recent.pulses, self.identities, self.watts, MOST_FINDS, 0)
        released = self.held
        self.held = self._unseen = 0
        return released

    def _book(self, settled: bool) -> bool:
        self.booked[self._booked_slot] = 0
        slot = self.observer.settled[OWNING_SLOT] - 1 if settled else -1
        if slot < 0:
            return False
        self.booked[slot] = min(self.observer.settled[ENERGY], self.held)
        self.held -= self.booked[slot]
        self._booked_slot = slot
        return True

    def _guess_next_rise(self) -> None:
        """Each open rise in its turn, since the longer it lasts, the fewer finds it can be."""
        rise = self._guessed_rise = (self._guessed_rise + FIELDS) % RISES_END
        pulses, features = self.observer.recent.pulses, self.observer.features
        if pulses[rise + WATTS]:
            age_s = seconds_between(pulses[rise + START], self.memory.head[CLOCK], self.period_s)
            pulses[rise + GUESS] = guess(self.memory.signatures, features, pulses[rise + WATTS], age_s) + 1
