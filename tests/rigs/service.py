"""Settings for `serve`, and its parts in this process, with a clock that the test moves."""

import json
import tomllib
from contextlib import closing, contextmanager
from types import SimpleNamespace

from micronilm.service.config import config_of
from micronilm.service.feed import PLAIN, Clock, Feed
from micronilm.service.learning import Learning
from micronilm.service.owner import Owner
from micronilm.service.state import State
from micronilm.service.station import Station
from rigs.broker import PASSWORD, USER
from tools.service.process import STDIN

START_S = 1_767_571_200


def mqtt_section(broker, password=PASSWORD):
    login = f'user = "{USER}"\npassword = {json.dumps(password)}'
    return f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n{login}\ninterval_s = 1\n'


def put(folder, name, content):
    """As if the service had written it."""
    with closing((state := State(folder)).folder):
        (state.work() / name).write_bytes(content)
        state.keep(name)


class MovedClock(Clock):
    now_s, wrong_by_s = START_S, 0

    def steady_s(self):
        return self.now_s

    def unix_offset_s(self):
        return self.wrong_by_s


@contextmanager
def parts(folder, settings=STDIN):
    """Leaving it saves nothing, as if the process were killed."""
    config, state, clock = config_of(tomllib.loads(settings) | {"timezone": "UTC"}), State(folder), MovedClock()
    station = Station(config, state)
    feed, owner = Feed(config, station, clock), Owner(state, station)

    def play(watts, seconds):
        for _ in range(seconds):
            feed.hear(PLAIN, watts)
            clock.now_s += 1
            feed.advance()

    try:
        learning = Learning(config, state, feed, owner)
        named = dict(config=config, state=state, clock=clock, station=station, feed=feed, owner=owner)
        yield SimpleNamespace(**named, view=station.view, learning=learning, play=play)
    finally:
        state.folder.close()
