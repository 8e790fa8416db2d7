"""Learns each appliance's rules for a run: those by which the model's answers best give the runs in its labels."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from micronilm.models.batch import Ints
from micronilm.models.compiler.hmm import Sections
from micronilm.models.compiler.trees.recording import Recording
from micronilm.table.runs import (
    BLIP_SHARE,
    COUNTED_S,
    DRAWING_W,
    ENERGY_WH,
    PROGRAMMES,
    SINCE_S,
    THERMOSTATS,
    UNTIL_S,
    Rules,
    runs_in,
    usual_pause_s,
)
from micronilm.table.spans import Seconds, Spans
from nilmcore.model.loader import Model
from nilmcore.runs import RULE_FIELDS

# What is tried, the usual choice first.
_LIFTS_W = (0, 100, 400)
_LEAST_ENERGIES = (1, 1.5, 0.5, 2, 3, 5, 10)  # times a blip's
_PROGRAMME_PAUSES_S = (900, 1200, 1500)  # the answers linger after a run, so they need less than the labels
_PAUSES_S = (60, 180, 300)
_LARGEST_BLIP_WH = 200  # unless the answers call for more, or a car would be running only after a quarter of an hour
_CLEAR_GAIN = 0.01  # for each step away from a usual choice
_EARLY_START_S, _EARLY_FINISH_S, _LATE_S = 120, 900, 1800  # between which an event is right
_LEAST_RIGHT = 0.5  # of its events, for an appliance to give any


def blank_run_rules(appliances: int) -> Sections:
    """It keeps their room in the file."""
    return {b"RUNS": np.ones(RULE_FIELDS * appliances, np.uint16)}


def run_rules(model: Model, starts_s: Seconds, recording: Recording, answers_w: Ints) -> Sections:
    ends_s = np.where(np.append(recording.follows_gap[1:], True), starts_s + model.period_s, np.roll(starts_s, -1))
    rules = []
    for part, (labels_w, label) in enumerate(zip(recording.parts_w, recording.labels, strict=True)):
        known = ~np.isnan(labels_w)
        rows = Spans(starts_s[known], ends_s[known], np.array([labels_w[known], answers_w[part, known]]))
        rules.append(learned_rules(rows, model.levels.watts[model.levels.first[part]], label.kind))
    return {b"RUNS": np.array(rules).clip(max=0xFFFF).astype(np.uint16).ravel()}


def learned_rules(rows: Spans, standby_w: int, kind: str) -> Rules:
    """`rows.watts` has the labels, and then the answers."""
    on_w, pauses_s = standby_w + DRAWING_W, _PROGRAMME_PAUSES_S if kind in PROGRAMMES else _PAUSES_S
    due = runs_in(rows.starts_s, rows.ends_s, rows.watts[0], Rules(on_w, 0, usual_pause_s(kind)), native=True)
    if not due[:, ENERGY_WH].any():
        return Rules(on_w, 0, pauses_s[0], tells=False)
    typical_wh = np.quantile(due[:, ENERGY_WH], 0.5, weights=due[:, ENERGY_WH], method="inverted_cdf")
    due = due[due[:, ENERGY_WH] >= BLIP_SHARE * typical_wh]
    blip_wh = min(BLIP_SHARE * typical_wh, _LARGEST_BLIP_WH)
    drawing = rows.watts[1] >= on_w
    answers = rows.starts_s[drawing], rows.ends_s[drawing], rows.watts[1, drawing]
    tried = []
    for places, (lift_w, blips, pause_s) in _choices(_LIFTS_W, _LEAST_ENERGIES, pauses_s):
        if blips * blip_wh <= typical_wh / 2:
            rules = Rules(on_w + int(lift_w), round(blips * blip_wh), int(pause_s))
            said = runs_in(*answers, rules, native=True)
            right = _matches(said[:, COUNTED_S], due[:, SINCE_S], _EARLY_START_S)
            right += _matches(said[:, UNTIL_S] + rules.pause_s, due[:, UNTIL_S], _EARLY_FINISH_S)
            tells = kind not in THERMOSTATS and right > _LEAST_RIGHT * 2 * len(said)
            tried.append((right / (len(said) + len(due)) - _CLEAR_GAIN * places, rules._replace(tells=tells)))
    return max(tried)[1]


def _choices(*options: Sequence[float]) -> list[tuple[int, tuple[float, ...]]]:
    """Each combination, after how many steps it is from the first."""
    return [
        (sum(place for place, _ in chosen), tuple(value for _, value in chosen))
        for chosen in product(*map(enumerate, options))
    ]


def _matches(told_s: Seconds, due_s: NDArray[np.int64], early_s: int) -> int:
    """How many of the events that were due were told in time, each by one of its own."""
    right = unused = 0
    firsts, ends = told_s.searchsorted(due_s - early_s), told_s.searchsorted(due_s + _LATE_S, "right")
    for first, end in zip(firsts.tolist(), ends.tolist(), strict=True):
        if max(first, unused) < end:
            right, unused = right + 1, max(first, unused) + 1
    return right
