"""Settings for `serve`, and its parts in this process, with a clock that the test moves."""

import asyncio
import json
import re
import tomllib
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd
import yaml

from micronilm.service.config import config_of
from micronilm.service.exporting import export
from micronilm.service.feed import Clock, Feed
from micronilm.service.learning import Learning
from micronilm.service.sources.lines import Lines
from micronilm.service.state import State
from micronilm.service.station import Station
from rigs.broker import PASSWORD, USER
from tools.service.process import STDIN

START_S = 1_767_571_200  # midnight
MORNING_S = START_S + 8 * 3600


def mqtt_section(broker, password=PASSWORD):
    login = f'user = "{USER}"\npassword = {json.dumps(password)}'
    return f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n{login}\ninterval_s = 1\n'


def put(folder, name, content):
    """As if the service had written it."""
    with closing((state := State(folder)).folder):
        state.write(name, content)


def events_in(state):
    export(state, state.parent / "out.csv", state.parent / "events.csv")
    return pd.read_csv(state.parent / "events.csv").to_numpy().tolist()


def automations_of_the_manual():
    page = (Path(__file__).parents[2] / "docs" / "alerts.md").read_text("utf-8")
    return [yaml.safe_load(text) for text in re.findall(r"```yaml\n(.*?)```", page, re.S)]


class MovedClock(Clock):
    now_s, wrong_by_s = START_S, 0

    def steady_s(self):
        return self.now_s if self.replayed_s is None else self.replayed_s

    def unix_offset_s(self):
        return self.wrong_by_s


@contextmanager
def parts(folder, settings=STDIN):
    """Leaving it saves nothing, as if the process were killed."""
    config, state, clock = config_of(tomllib.loads(settings) | {"timezone": "UTC"}), State(folder), MovedClock()
    station = Station(config, state)
    feed, owner = Feed(config, station, clock), station.owner

    def play(watts, seconds):
        for _ in range(seconds):
            feed.hear(feed.series[0], watts)
            clock.now_s += 1
            feed.advance()

    try:
        learning = Learning(config, state, feed)
        named = dict(config=config, state=state, clock=clock, station=station, feed=feed, owner=owner)
        yield SimpleNamespace(**named, view=station.view, learning=learning, play=play)
    finally:
        state.folder.close()


def replayed(folder, lines, settings=""):
    """As the command replays them, with no learning. `lines` are text, or (seconds from 8 in the morning, payload)."""

    async def given():
        for line in lines:
            if not isinstance(line, str):
                line = f"{MORNING_S + line[0]},{json.dumps(line[1])}"
            yield line.encode()

    async def no_learning():
        pass

    with parts(folder, settings if "[source]" in settings else STDIN + settings) as service:
        asyncio.run(Lines(service.feed, no_learning).read(given()))
        service.feed.finish()
        assert service.station.stop()
        told = []
        service.view.is_watched = True
        with patch("micronilm.service.problems._log.warning", lambda _, problem: told.append(problem)):
            service.view.tell()
        return SimpleNamespace(wh=service.view.mains_wh, problems=" | ".join(told), view=service.view)
