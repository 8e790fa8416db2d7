"""The series that a source is made of, and what their numbers mean."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from micronilm.table.flows import BOTH_WAYS, GRID

WATTS_IN = {"mW": 0.001, "W": 1, "kW": 1e3, "MW": 1e6, "VA": 1, "kVA": 1e3}
WH_IN = {"mWh": 0.001, "Wh": 1, "kWh": 1e3, "MWh": 1e6}
UNITS = (*WATTS_IN, *WH_IN)


class Role(StrEnum):
    """Each is also its section under [source], but for the grid, which is [source] itself."""

    GRID = "grid"  # what passes the meter: signed, or the import if there is an export
    EXPORT = "export"
    SOLAR = "solar"
    BATTERY = "battery"  # signed, or the discharge if there is a charge
    CHARGE = "charge"


class Series(NamedTuple):
    role: Role
    address: str = ""  # a topic or an entity
    key: str = ""  # within JSON
    unit: str | None = None  # the owner's word, which overrules a label
    usual_unit: str | None = None  # for a value that has no label
    invert: bool | None = None
    direction: str = ""  # the key of a word that gives its sign

    def unit_of(self, label: str | None) -> str | None:
        return self.unit or label or self.usual_unit

    def setting(self, name: str = "") -> str:
        return ".".join(filter(None, ("source", "" if self.role is Role.GRID else self.role, name)))

    @property
    def place(self) -> str:
        return " ".join(filter(None, (self.address, self.key))) or "the lines"


class Flows(NamedTuple):
    """Watts, as a table's columns have them."""

    mains: int
    grid: float
    solar: float = 0
    battery: float = 0
    both_ways: float = 0

    @property
    def imported(self) -> float:
        return max(self.grid, 0) + self.both_ways

    @property
    def exported(self) -> float:
        return max(-self.grid, 0) + self.both_ways

    def to_keep(self, measured: Sequence[str]) -> dict[str, float]:
        """The flows that are `measured`, and any other that the mains does not tell."""
        names = [*(measured or [GRID] * (round(self.grid) < 0)), *[BOTH_WAYS] * bool(self.both_ways)]
        return {name: getattr(self, name) for name in names}


class Rules(NamedTuple):
    """What is known of a source before it is heard."""

    hold_s: int | None = None  # how long a value lasts, by the owner's word
    on_change: bool = False  # repeats are not passed on, so no beat can show
    is_recorded: bool = False  # by a recorder that does not say when it was down; only the meter's pace tells that
    is_plug: bool = False
    is_judged: bool = False  # by a board, which finds its own faults


PLAIN = Series(Role.GRID, usual_unit="W")  # of a source that has just one value
PLUG = Series(Role.GRID)
