"""Runs a compiled model one reading at a time."""

from nilmcore.model import Model
from nilmcore.paper import new_paper, step_paper


class Decoder:
    """After `step` or `drain` returns True, `watts` and `confidence` describe the reading in `mains`."""

    def __init__(self, model: Model) -> None:
        self.tables = new_paper(model.hmm, model.levels, model.emissions)
        self.mains = 0
        self.watts = self.tables.watts
        self.confidence = None  # the paper's method gives none
        self.fallbacks = 0  # readings decoded from the nearest evidence
        self._after_gap = True

    def step(self, mains_w: int, minute_of_day: int) -> bool:
        """Take a reading. The minute is UTC, or -1 if the clock is not set. Allocates nothing."""
        if step_paper(self.tables, mains_w, self._after_gap):
            self.fallbacks += 1
        self._after_gap = False
        self.mains = mains_w
        return True

    def drain(self) -> bool:
        """Give the next answer that still waits for its look-ahead, before a gap or at the end."""
        return False

    def restart(self) -> None:
        """Forget the past, after a gap."""
        self._after_gap = True
