"""The entry point: lists the commands, and turns a fault into one message and an exit code."""

import logging
import signal
import sys

import typer

from micronilm.cli import board, convert, discover, live, models, naming, report, scoring, serve, simulate, train
from micronilm.errors import MicronilmError

_OUT_OF_MEMORY = (
    "micronilm: out of memory; close other programs, or give less at once: a shorter span, fewer columns, "
    "or a table from `convert --period 60`"
)

app = typer.Typer(
    help="Tell what each appliance uses from the mains alone: from an export, a meter that you own, or an ESP32.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(scoring.demo)
app.command()(convert.convert)
app.command()(models.compile)
app.command()(models.run)
app.command()(discover.discover)
app.command()(train.train)
app.command()(scoring.evaluate)
app.command()(models.inspect)
app.command()(board.flash)
app.command()(board.deploy)
app.command()(board.calibrate)
app.command()(board.backup)
app.command()(board.restore)
app.command()(live.monitor)
app.command()(live.record)
app.command()(naming.name)
app.command()(naming.forget)
app.command()(naming.undo)
app.command()(naming.mark)
app.command()(simulate.simulate)
app.command()(report.report)
app.command()(serve.serve)
app.command()(serve.login)
app.command()(serve.export)


def _exit_on_signal(number: int, _frame: object) -> None:
    """By an exception, so that scratch files are removed on the way out."""
    sys.exit(128 + number)


def main() -> None:
    for number in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(number, _exit_on_signal)
    log = logging.getLogger("micronilm")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="micronilm")
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY)
    except MicronilmError as error:  # a reader takes any fault of its library for a damaged file
        sys.exit(_OUT_OF_MEMORY if isinstance(error.__cause__, MemoryError) else f"micronilm: {error}")
    except OSError as error:
        sys.exit(f"micronilm: {error.filename}: {error.strerror}" if error.filename else f"micronilm: {error}")
