"""What a board on a broker goes through. Each takes a bench that has announced itself, and leaves it so."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate, takewhile
from pathlib import Path
from typing import Any
from unittest.mock import patch

from micronilm.board.deploy import deploy
from micronilm.board.radios.sealed import NO_CHALLENGE, BoardKey, keep_key
from micronilm.board.remote import resend_waits_s
from micronilm.board.routes import ThroughBroker
from micronilm.board.target import SIMULATED_NODE
from tools.heap.bench import USUAL_ROUND_TRIP_MS, Bench, Life

Load = Callable[[Bench], None]

COMMANDS = ("save", "reading", "decoder", "selftest", "history 0", "waveform", "calibrate probe", "status")
_SLOW_ROUND_TRIP_MS = 3000
_LOOK_UP_S = 26  # the longest that the firmware is deaf for


def lives_under(load: Load, bench: Bench) -> list[Life]:
    """From a fresh start, so that the figures are this load's."""
    bench.stop()
    first = len(bench.lives)
    bench.broker.forget_what_was_heard()
    bench.start(_SLOW_ROUND_TRIP_MS if load is slow_broker else USUAL_ROUND_TRIP_MS)
    bench.broker.await_announcement()
    load(bench)
    bench.stop()
    return bench.lives[first:]


def metering(bench: Bench, seconds: int) -> dict[str, Any]:
    """With any radio, from a fresh start, and with the console used each hour. Returns the last `status`."""
    bench.stop()
    bench.start()
    for left_s in range(seconds, 0, -3600):
        bench.meter_for(min(left_s, 3600))
        replies = [bench.ask(command) for command in COMMANDS]
    return replies[-1]


def boot(bench: Bench) -> None:
    """Nothing more than the start, on a broker that retains what the last life announced."""


def home_assistant_restart(bench: Bench) -> None:
    bench.broker.publish("homeassistant/status", b"online")
    bench.broker.await_announcement()


def slow_broker(bench: Bench) -> None:
    home_assistant_restart(bench)
    remote_commands(bench)


def remote_commands(bench: Bench) -> None:
    with _config_for(bench) as config, ThroughBroker.of(config).console() as link:
        for command in COMMANDS:
            link.ask(command)


def queued_requests(bench: Bench) -> None:
    """All that the host sends while it waits for a board that is looking up a name."""
    resent = takewhile(lambda waited_s: waited_s < _LOOK_UP_S, accumulate(resend_waits_s()))
    _queue(bench, 1 + len(list(resent)))


def flood(bench: Bench) -> None:
    """More than the socket can hold, at once. No host does this."""
    _queue(bench, 30)


def update(bench: Bench) -> None:
    """Three lives: the release that takes it in, its trial, and the new release."""
    with _config_for(bench) as config:
        deploy(config=config, remote=True)
    bench.broker.await_announcement()


LOADS: list[Load] = [boot, home_assistant_restart, slow_broker, remote_commands, queued_requests, flood, update]


def _queue(bench: Bench, requests: int) -> None:
    key = BoardKey(SIMULATED_NODE, bytes.fromhex(bench.broker.settings["mqtt"]["key"]))
    with bench.stalled():
        for _ in range(requests):
            bench.broker.publish(key.topic("in"), key.seal(NO_CHALLENGE, b"status")[1])
        time.sleep(0.2)  # for the broker to pass them on
    bench.meter_for(20)


@contextmanager
def _config_for(bench: Bench) -> Iterator[Path]:
    """A meter.toml, with the board's key in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, XDG_CONFIG_HOME=folder):
        keep_key(bench.settings, None)
        radios = f'[wifi]\nssid = "home"\nntp = ""\n[mqtt]\nhost = "127.0.0.1"\nport = {bench.broker.port}'
        (config := Path(folder) / "meter.toml").write_text(f'timezone = "Europe/Berlin"\n[voltage]\n{radios}')
        yield config
