"""`monitor` and `record`: follow a running meter."""

import json
import signal
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from micronilm.cli.options import BrokerFlag, OutputFlag, PortFlag, RemoteFlag
from micronilm.errors import MicronilmError

BleFlag = Annotated[bool, typer.Option("--ble", help="Listen over BLE instead of the serial port.")]
NodeFlag = Annotated[str | None, typer.Option(help="Which meter to listen to over BLE. [default: the only one]")]
SecondsFlag = Annotated[int | None, typer.Option(min=1, help="Stop after this many readings. [default: at Ctrl-C]")]


def monitor(
    port: PortFlag = None,
    ble: BleFlag = False,
    node: NodeFlag = None,
    seconds: SecondsFlag = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each message as a line of JSON.")] = False,
    remote: RemoteFlag = False,
    config: BrokerFlag = None,
) -> None:
    """Watch a meter live."""
    from rich.console import Console

    from micronilm.board.live import feed, screen

    messages = feed.follow(port, ble, node, seconds, remote, config)
    with suppress(KeyboardInterrupt):
        if as_json:
            for message in messages:
                print(json.dumps(message), flush=True)
        else:
            screen.show(messages, Console())


def record(
    output: OutputFlag,
    port: PortFlag = None,
    ble: BleFlag = False,
    node: NodeFlag = None,
    seconds: SecondsFlag = None,
    stored: Annotated[bool, typer.Option("--stored", help="Fetch the history that the board kept, and end.")] = False,
    remote: RemoteFlag = False,
    config: BrokerFlag = None,
) -> None:
    """Write a meter's mains as a table. An earlier recording of that name is continued."""
    from micronilm.board.live import feed, recorder

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service manager's stop is as good as Ctrl-C
    if stored:
        if ble or node or seconds:
            raise MicronilmError("--stored fetches all that is new, and not over BLE; leave out --ble and --seconds")
        return _fetch(output, port, remote, config)
    typer.echo(f"Recording to {output}; Ctrl-C ends it", err=True)
    rows = recorder.record(feed.follow(port, ble, node, seconds, remote, config), output)
    if not rows:
        raise MicronilmError("nothing was recorded; check the meter's readings and its clock with `micronilm monitor`")
    typer.echo(f"Wrote {rows:,} readings to {output}", err=True)


def _fetch(output: Path, port: str | None, remote: bool, config: Path | None) -> None:
    from micronilm.board.live import stored
    from micronilm.board.routes import route_to

    with route_to(port, remote, config).console() as link:
        rows = stored.save_readings(partial(stored.stored_readings, link), output)
    if not rows and not output.exists():
        raise MicronilmError("the board has no history yet; it adds to it every 5 minutes, once it has readings")
    typer.echo(f"Wrote {rows:,} stored readings to {output}", err=True)
