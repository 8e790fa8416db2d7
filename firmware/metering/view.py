"""What the meter knows now, as the serial line and the radios see it."""

import sys
from array import array

from metering.runs import Runs

if sys.implementation.name != "micropython":
    from collections.abc import Sequence
    from typing import Any

_GRID_FIELDS = ("import_w", "import_wh", "export_w", "export_wh", "solar_w", "solar_wh")


class View:
    """The lists are parallel: first the appliances, then "always_on" unless the mode is "mains", then "other"."""

    def __init__(self, node: str, quantity: str) -> None:
        self.node = node
        self.quantity = quantity
        self.mode = "mains"
        self.problem = ""
        self.unix_s: int | None = None
        self.delay_s = 0  # how old `watts` is
        self.mains_w: int | None = None
        self.grid_w: tuple[int, int, int] | None = None
        self.clipped_s = 0  # for how long, in all, the mains has been only a lower bound
        self.layout = 0  # changes when the keys do
        self.keys: list[str] = []  # of the totals: a name, or "find_7"
        self.ids: list[str] = []  # the keys that they began with, which no rename changes
        self.names: list[str] = []  # to show: a name, or "fridge_7", whose suggestion may change
        self.appliances = 0
        self.finds: Sequence[Any] = ()
        self.watts = array("H")
        self.runs = Runs()
        self.unsent: list[tuple[str, dict[str, Any]]] = []  # events for Home Assistant, each after its part's id
        self.mains_wh = 0
        self.wh: list[int] = []
        self.grid_flows = 0  # how many of import, export and solar are measured
        self.grid_wh: list[int] = []
        self._wh_by_name: dict[str, int] = {}
        self._problems: dict[object, str] = {}

    def complain(self, problem: str, source: object) -> None:
        """Show a problem until its source has none."""
        if self._problems.get(source, "") != problem:
            self._problems[source] = problem
            if not problem:
                del self._problems[source]
            self.problem = "; ".join(sorted(set(self._problems.values())))

    def arrange(self, keys: "list[str]", names: "list[str]", appliances: int, ids: "list[str] | None" = None) -> None:
        ids = ids or keys
        if keys != self.keys or ids != self.ids:
            self.layout += 1
        if ids != self.ids:
            self.watts = array("H", [0] * len(ids))
        self.keys, self.names, self.ids, self.appliances = keys, names, ids, appliances

    def show_totals(self, saved_wh: "dict[str, int]", grid_wh: "list[int]") -> None:
        self.mains_wh = sum(saved_wh.values())
        self.wh = [saved_wh.get(key, 0) for key in self.keys]
        self.grid_wh = grid_wh[: self.grid_flows]
        self._wh_by_name = self.by_name(saved_wh)

    def by_name(self, wh_by_key: "dict[str, int]") -> "dict[str, int]":
        """Totals under the names that are shown, with those that no longer grow, and their sum as "mains"."""
        totals = {key: wh for key, wh in wh_by_key.items() if key not in self.keys}
        for key, name in zip(self.keys, self.names):
            totals[name] = totals.get(name, 0) + wh_by_key.get(key, 0)
        totals["mains"] = sum(wh_by_key.values())
        return totals

    def summary(self) -> "dict[str, Any]":
        return {"node": self.node, "mode": self.mode, "quantity": self.quantity, "problem": self.problem}

    def reading(self) -> "dict[str, Any]":
        line = {
            "type": "reading",
            "time": self.unix_s,
            "mains": self.mains_w,
            "quantity": self.quantity,
            "watts": dict(zip(self.names, self.watts)),
            "wh": self._wh_by_name,
            "running": [name for part, name in enumerate(self.names) if self.runs.is_running(part)],
        }
        if self.delay_s:
            line["delay_s"] = self.delay_s
        if self.grid_w and self.grid_wh:
            line["grid"] = dict(zip(_GRID_FIELDS, sum(zip(self.grid_w, self.grid_wh), ())))
        if self.clipped_s:
            line["clipped_s"] = self.clipped_s
        if self.problem:
            line["problem"] = self.problem
        return line
