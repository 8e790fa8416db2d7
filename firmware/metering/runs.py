"""Follows the runs of an engine's appliances. What is rarely needed is in `run_events`."""

import sys
from array import array

from nilmcore.runs import ON_W, RULE_FIELDS, RUN_FIELDS, RUNNING, STAGE, TELLS, follow_run
from nilmcore.tables import zeros

if sys.implementation.name != "micropython":
    from collections.abc import Sequence

# For an appliance that has no rules of its own: above any standby, and through a microwave's pauses. It tells nothing.
USUAL_RULES = (20, 0, 60, 0)


class Runs:
    """`table` has the fields of `nilmcore.runs` for each of `ids`."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.table = array("I")
        self.told: list[str] = []  # the ids whose start has been told, and whose finish has not
        self.has_news = False
        self.saved = b""

    def arrange(self, ids: "list[str]", rules: "Sequence[int]") -> None:
        """A run goes on under a new model's rules."""
        earlier, table = self.table, self.table if ids == self.ids else zeros("I", len(ids) * RUN_FIELDS)
        for part, one in enumerate(ids):
            at = part * RUN_FIELDS
            if one in self.ids:
                was_at = self.ids.index(one) * RUN_FIELDS
                table[at : at + RUN_FIELDS] = earlier[was_at : was_at + RUN_FIELDS]
            for field in range(RULE_FIELDS):
                table[at + field] = rules[part * RULE_FIELDS + field] if rules else USUAL_RULES[field]
        self.ids, self.table, self.told = ids, table, [one for one in self.told if one in ids]

    def follow(self, watts: "Sequence[int] | None", seconds: int) -> None:
        """With no `watts` the time is a gap, which counts as a pause."""
        table = self.table
        for part in range(len(self.ids)):
            at, part_w = part * RUN_FIELDS, watts[part] if watts else 0
            if (table[at + STAGE] or part_w >= table[at + ON_W]) and follow_run(table, at, part_w, seconds):
                self.has_news = True

    def is_running(self, part: int) -> bool:
        return part < len(self.ids) and self.table[part * RUN_FIELDS + STAGE] == RUNNING

    def tells(self, part: int) -> bool:
        return part < len(self.ids) and self.table[part * RUN_FIELDS + TELLS] > 0
