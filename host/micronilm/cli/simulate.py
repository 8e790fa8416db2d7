"""`simulate`: the firmware with no hardware."""

import logging
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from micronilm.board.toolchain.interpreter import find_micropython
from micronilm.cli.options import QuantityFlag, TableArgument, UnitFlag, ZoneFlag
from micronilm.models.model_file import ModelFile
from micronilm.simulator.feeds import DEFAULT_HEAP_KIB, Feed
from micronilm.table.flows import refuse_if_lacks_solar
from micronilm.table.units import TableOptions, Unit
from nilmcore.limits import MOST_WATTS

if TYPE_CHECKING:
    from micronilm.simulator.port import SimulatedBoard

_log = logging.getLogger(__name__)


def simulate(
    table: TableArgument,
    model: Annotated[Path | None, typer.Option(help="From `compile` or `discover --save`.")] = None,
    config: Annotated[Path | None, typer.Option(help="A meter.toml, as for `deploy`.")] = None,
    region: Annotated[str | None, typer.Option(help="With no model: the region, as for `discover`.")] = None,
    port: Annotated[bool, typer.Option("--port", help="Serve the board on a pseudo-terminal until Ctrl-C.")] = False,
    flash: Annotated[Path | None, typer.Option(help="A folder that keeps the board's flash between runs.")] = None,
    speed: Annotated[
        float | None, typer.Option(min=0.1, help="Times real time. [default: 1 with --port or Wi-Fi, else flat out]")
    ] = None,
    feed: Annotated[
        Feed | None, typer.Option(help="What the firmware is fed. [default: waveforms; watts beyond two days]")
    ] = None,
    heap: Annotated[int, typer.Option(min=64, max=65536, help="MicroPython's heap, in KiB.")] = DEFAULT_HEAP_KIB,
    unit: UnitFlag = None,
    volts: Annotated[float | None, typer.Option(min=1, max=1000, help="For amps. [default: the model's]")] = None,
    quantity: QuantityFlag = None,
    timezone: ZoneFlag = None,
) -> None:
    """Run the real firmware on MicroPython, with a simulated clamp on the table's mains."""
    if port and feed:
        raise typer.BadParameter("a board on a port always reads its ADC", param_hint="--feed")
    find_micropython()  # first, since what follows does not import on Windows

    from micronilm.board.payload import Payload
    from micronilm.importing.loading import read_table
    from micronilm.simulator.batch import play
    from micronilm.simulator.flash import provision
    from micronilm.simulator.port import SimulatedBoard

    payload = Payload.load(model) if model else None
    trained_on = ModelFile(payload.data).table_options if payload and payload.quantity else TableOptions()
    if unit is None and trained_on.unit != Unit.W:
        unit = trained_on.unit  # as `run` reads it
    options = TableOptions(unit=unit, volts=volts or trained_on.volts, quantity=quantity, timezone=timezone)
    house = read_table(table, options)
    refuse_if_lacks_solar(house)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        folder = flash or Path(scratch)
        uses_wifi = provision(folder, house, payload, config, region)
        if port:
            with SimulatedBoard(folder, house, speed=speed or 1, clock_set=True, heap_kib=heap) as board:
                _attend(board)
        else:
            speed = speed or uses_wifi  # a broker answers in real time
            for line in play(house, folder, feed=feed, speed=speed, heap_kib=heap):
                sys.stdout.buffer.write(line)
                if speed:
                    sys.stdout.buffer.flush()


def _attend(board: "SimulatedBoard") -> None:
    print(board.port, flush=True)
    _log.info(
        "A simulated board is on %s; try `micronilm monitor --port %s` in another terminal.\n"
        "Type watts here to plug in a test load, 0 to unplug it, or `cut` for a power cut. Ctrl-C ends it.",
        board.port,
        board.port,
    )
    with suppress(KeyboardInterrupt):
        for line in sys.stdin:
            typed = line.strip()
            if typed == "cut":
                board.cut_power()
            elif typed.isdecimal() and int(typed) <= MOST_WATTS:
                board.plug(int(typed))
            else:
                _log.info("Type a whole number of watts up to %d, or `cut`.", MOST_WATTS)
        threading.Event().wait()
