"""A home with a washing machine and nothing else, and a model that cannot mistake it."""

from functools import cache

import numpy as np
import pandas as pd

import micronilm
from micronilm.table.runs import Rules
from nilmformats.container import build_container

STEP_S = 10
BASE_W = 100
WASH = [(15, 2000), (10, 200), (12, 0), (8, 200)]  # minutes and watts
WASH_S, WASH_WH = 45 * 60, 560
RULES = Rules(25, 100, 900)


def mains_of(*stages):
    return np.concatenate([np.full(minutes * 60 // STEP_S, BASE_W + watts) for minutes, watts in stages]).tolist()


@cache
def model(rules=RULES, name="washer"):
    mains = np.array(mains_of(*[(30, 0), *WASH] * 4))
    table = pd.DataFrame({"time": STEP_S * np.arange(len(mains)), "mains": mains, name: mains - BASE_W})
    sections = micronilm.compile(table, method="paper").sections
    return micronilm.ModelFile(build_container({**sections, b"RUNS": np.array(rules, np.uint16)}))
