"""Runs a compiled model one reading at a time.

Every method has one step, `(tables, mains_w, minute_of_day)`, which returns the reading that `tables.watts` now
answers, or NO_READING. Given NO_READING, it answers one that still waits; when none does, its paths start afresh.
"""

import sys

if sys.implementation.name != "micropython":
    from collections.abc import Callable
    from typing import Any

    from nilmcore._host import const
    from nilmcore.model.loader import Model

NO_READING = const(-1)


class Decoder:
    """After `step` or `drain` returns True, `watts` and `confidence` describe the reading in `mains`."""

    def __init__(self, model: "Model") -> None:
        self.names, self.quantity, self.period_s, self.delay = model.names, model.quantity, model.period_s, model.delay
        self._tables = model.new_tables()
        self._step: Callable[[Any, int, int], int]
        if model.method == "paper":
            from nilmcore.model.paper import step_paper

            self._step = step_paper
        elif model.delay:
            from nilmcore.model.trees.lookahead import step_delayed

            self._step = step_delayed
        else:
            from nilmcore.model.trees.step import step_live

            self._step = step_live
        self.mains = NO_READING
        self.watts = self._tables.watts
        self.confidence = getattr(self._tables, "confidence", None)  # in percent; the paper's method gives none
        self.always_on, self.limits = model.new_always_on(), model.limits  # for `track_always_on` and `watch_parts`
        self.run_rules = model.run_rules

    @property
    def fallbacks(self) -> int:
        """How many readings were decoded from the nearest evidence."""
        return int(self._tables.fallbacks[0])

    def step(self, mains_w: int, minute_of_day: int) -> bool:
        """Take a reading. The minute is UTC, or -1 if the clock is not set. Allocates nothing."""
        self.mains = self._step(self._tables, mains_w, minute_of_day)
        return self.mains >= 0

    def drain(self) -> bool:
        """At a gap or the end, call it until it returns False. Each call gives an answer that still waited."""
        return self.step(NO_READING, -1)
