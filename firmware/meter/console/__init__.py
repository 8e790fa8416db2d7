"""What can be typed at the serial port."""

import sys

if sys.implementation.name != "micropython":
    from typing import Any, Protocol

    from meter.clock import Clock
    from meter.serial import Serial
    from metering.books import Metering

    class Board(Protocol):
        """What a command may reach."""

        clock: Clock
        serial: Serial
        sampler: Any
        metering: Metering
        transports: list[Any]
        figures: dict[str, int]
