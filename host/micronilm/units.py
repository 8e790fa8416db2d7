"""What the numbers in a table mean. Imports nothing heavy, since the command line needs it at start-up."""

from dataclasses import dataclass
from enum import StrEnum


class Quantity(StrEnum):
    REAL = "real"
    APPARENT = "apparent"


class Unit(StrEnum):
    W = "W"
    KW = "kW"
    A = "A"
    WH = "Wh"
    KWH = "kWh"


@dataclass(frozen=True)
class TableOptions:
    """How to read a table. None means whatever the file says, and otherwise real power in watts."""

    unit: Unit | None = None
    volts: float = 230.0
    quantity: Quantity | None = None
