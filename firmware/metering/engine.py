"""An engine splits the mains into parts. This one, which has no appliances, runs when no other can."""

import sys
from array import array

if sys.implementation.name != "micropython":
    from collections.abc import MutableSequence, Sequence
    from typing import Any


class Engine:
    """It only answers: `Metering` books what `step` and `drain` return, and shows `watts`.

    `keys` and `names` list the parts, as in `View`. An engine whose parts change replaces those lists.
    """

    mode = "mains"
    problem = ""  # for the owner; it is read at each save
    period_s = 1  # it takes the mean of each
    delay_s = 0
    local_time = False  # whether `step` wants the minute by the owner's time zone, or by UTC
    appliances = 0
    run_rules: "Sequence[int]" = ()  # for each appliance, as in `nilmcore.runs`, unless it has none
    finds: "Sequence[Any]" = ()
    delayed_w = -1  # the earlier reading that `watts` describes, if it is not the present one

    def __init__(self, keys: "list[str] | None" = None) -> None:
        self.keys = self.names = keys or ["other"]
        self.watts = array("H", [0] * len(self.keys))  # what each part claims now; `other` is what they leave
        self.news: list[dict[str, Any]] = []  # for the owner, once it is saved
        self.parts: MutableSequence[int] = self.watts[:]

    def step(self, mean_w: int, minute_of_day: int) -> "Sequence[int] | None":
        """Take one period of the mains. Returns the energy that is now settled for each part, in watt-periods."""
        self.parts[0] = mean_w
        return self.parts

    def drain(self) -> "Sequence[int] | None":
        """At a gap or a stop: more of what is owed, as `step` gives it. After None the engine starts afresh."""
        return None

    def save(self) -> None:
        """Called just before the totals are saved."""
