"""The metering's runs, as `serve` shows them: the model's own, unless there is a better verdict."""

from collections.abc import Callable
from typing import NamedTuple

from metering.runs import Runs
from nilmcore.runs import LENGTH_S, QUIET_S, RUN_FIELDS, RUNNING, STAGE, WH


class Draw(NamedTuple):
    """A run so far."""

    since_s: int
    until_s: int  # when it last drew power
    wh: int


class ShownRuns(Runs):
    def __init__(self, verdict_on: Callable[[str], bool | None]) -> None:
        """`verdict_on` says whether an account is running, or None where that is left to the model."""
        super().__init__()
        self._verdict_on = verdict_on

    def is_running(self, part: int) -> bool:
        verdict = self._verdict_on(self.ids[part]) if part < len(self.ids) else None
        return super().is_running(part) if verdict is None else verdict

    def tells(self, part: int) -> bool:
        return super().tells(part) or part < len(self.ids) and self._verdict_on(self.ids[part]) is not None

    def draws(self, now_s: int) -> dict[str, Draw]:
        """By account, those that the model says are running."""
        draws = {}
        for part, account in enumerate(self.ids):
            if self.table[(at := part * RUN_FIELDS) + STAGE] == RUNNING:
                until_s = now_s - self.table[at + QUIET_S]
                draws[account] = Draw(until_s - self.table[at + LENGTH_S], until_s, self.table[at + WH])
        return draws

    def swap(self, account: str, other: str) -> None:
        """Each has the other's run once the parts are next arranged."""
        self.ids = [{account: other, other: account}.get(each, each) for each in self.ids]
