"""A home whose every reading says what is on, and a stand-in for the network that reads it off.

So what `serve` makes of the recogniser's answers can be tested whatever the weights are.
"""

from functools import cache

import numpy as np
import pandas as pd

import micronilm
from micronilm.discovery.recogniser.network import Answer
from micronilm.home.kinds import ON_W
from micronilm.models.methods import Origin
from micronilm.service.history import MAINS
from micronilm.service.readings.series import Flows
from nilmformats.container import build_container

BASE_W = 96
WATTS = {"fridge": 81, "washing_machine": 2002, "oven": 2404}  # each has one of the lowest three bits to itself
HOUR, DAY = 60, 1440  # in minutes


def one_look(scale, window, hints, arrays, on_w):
    watts = window.meter_w.round().astype(int)
    kinds_w = np.zeros((len(watts), len(on_w)), np.float32)
    for kind, kind_w in WATTS.items():
        kinds_w[:, list(ON_W).index(kind)] = kind_w * (watts & kind_w % 8 > 0)
    return Answer(np.where(kinds_w > 0, 9, -9).astype(np.float32), None, None, None, window.meter_w, kinds_w)


def minutes(count, *, fridge=20, base_w=BASE_W, **spans):
    """The fridge runs for so many minutes in each hour. Any other kind is given the minutes from and until."""
    watts = base_w + WATTS["fridge"] * (np.arange(count) % HOUR < fridge)
    for kind, (since, until) in spans.items():
        watts[since:until] += WATTS[kind]
    return watts


def days(count):
    return np.tile(minutes(DAY, oven=(17 * HOUR, 18 * HOUR)), count)


@cache
def model(*kinds, origin=Origin.RECOGNISER):
    """It takes a wash for the oven, as it was taught with neither."""
    kinds = kinds or tuple(WATTS)
    mains = minutes(4 * HOUR, oven=(100, 160)).repeat(6)
    parts = {kind: WATTS[kind] * (mains & WATTS[kind] % 8 > 0) for kind in kinds}
    table = pd.DataFrame({"time": 10 * np.arange(len(mains)), "mains": mains, **parts})
    origins = np.full(len(kinds), list(Origin).index(origin), np.uint8)
    return micronilm.ModelFile(build_container({**micronilm.compile(table, method="paper").sections, b"FROM": origins}))


def padded(model, size_bytes):
    return micronilm.ModelFile(build_container({**model.sections, b"PADS": np.zeros(size_bytes, np.uint8)}))


def store(service, watts, series=MAINS):
    """As a past that the service did not see."""
    for minute, minute_w in enumerate(watts.tolist()):
        service.station.history.add(series, service.clock.now_s + 60 * minute, 60, minute_w)
    service.station.history.save()
    service.clock.now_s += 60 * len(watts) * (series == MAINS)


def watch(service, watts):
    """It looks back after each hour, and books nothing, which is much quicker."""
    for hour_w in np.split(watts, len(watts) // HOUR):
        store(service, hour_w)
        for _ in range(60):  # as at each of its readings
            service.station.watch.advance(service.clock.now_s)


def live(service, watts):
    for minute_w in watts.tolist():
        service.clock.now_s += 60
        service.station.take(service.clock.now_s - 60, 60, Flows(minute_w, minute_w, 0, 0, 0))
        if service.station.has_news_to_save():
            service.station.save()


def relearn(service, model):
    model.save(service.state.work() / "model.nilm")
    service.station.use_new_model(service.station.routing.home_to_learn())
