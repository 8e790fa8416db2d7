"""Small made-up mains for the tests of discovery."""

import numpy as np
import pandas as pd

from nilmcore.discovery import finds

BASE_W = 100
FRIDGE = ((1500, 0), (900, 120))
KETTLE = ((7200, 0), (180, 2400))


def mains(*stages, period_s=10):
    """Each stage is (seconds, watts above the base). An hour of the base follows them."""
    seconds, watts = zip(*stages, (3600, 0), strict=True)
    return BASE_W + np.repeat(watts, np.array(seconds) // period_s)


def table(watts, period_s=10):
    return pd.DataFrame({"time": period_s * np.arange(len(watts)), "mains": np.round(watts).astype(int)})


def feed(learner, *stages):
    """Returns the watt-hours that were booked, by label."""
    booked = {}
    for watts in mains(*stages, period_s=learner.period_s).tolist():
        if learner.step(watts):
            for find in finds.listed(learner):
                if learner.booked[find.slot]:
                    booked[find.label] = booked.get(find.label, 0) + learner.booked[find.slot]
    return {label: round(energy * learner.period_s / 3600) for label, energy in booked.items()}


def labels(learner):
    return [find.label for find in finds.listed(learner)]
