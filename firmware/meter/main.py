"""The entry point. Joins the hardware to the meter, and keeps going without whatever part will not start."""

import gc
import sys

from meter.storage import unload


def run(folder: str) -> None:
    """`folder` holds the settings and the model. Returns only by Ctrl-C; after a bug it restarts the board."""
    import machine

    try:
        gc.threshold(2048)  # collecting often keeps what lasts together, and leaves whole blocks for the tables
        from meter.startup import assemble

        meter = assemble(folder)
        del assemble
        unload("meter.startup")
        gc.threshold(-1)
        meter.run(machine.WDT)
    except Exception as error:
        import time

        sys.print_exception(error)  # type: ignore[attr-defined]
        time.sleep(10)  # room for a Ctrl-C, if it happens on every start
        machine.reset()
