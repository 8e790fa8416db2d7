"""Feeds whole arrays of readings through the board's decoder, at native speed."""

import numpy as np
from numpy.typing import NDArray

from micronilm.jit import compiled, widened
from nilmcore.model.always_on import track_always_on
from nilmcore.model.decoder import NO_READING
from nilmcore.model.loader import Model
from nilmcore.model.paper import Paper, step_paper
from nilmcore.model.trees.lookahead import step_delayed
from nilmcore.model.trees.tables import Trees

Ints = NDArray[np.int32]

_ROWS_AT_ONCE = 1 << 18


def minutes_of_day(times_s: NDArray[np.int64]) -> Ints:
    return (times_s // 60 % 1440).astype(np.int32)


@compiled
def _decode_paper(paper: Paper, mains_w: Ints, follows_gap: NDArray[np.bool_], answers: Ints) -> None:
    for row in range(len(mains_w)):
        if follows_gap[row]:
            step_paper(paper, NO_READING, -1)
        step_paper(paper, mains_w[row], -1)
        for appliance in range(len(paper.watts)):
            answers[appliance, row] = paper.watts[appliance]


@compiled
def _decode_trees(trees: Trees, mains_w: Ints, minutes: Ints, follows_gap: NDArray[np.bool_], answers: Ints) -> int:
    """Returns the count of answers. The step is called in one place, since numba compiles it anew for each."""
    count = len(trees.watts)
    row = answered = 0
    drained_before = -1
    while row < len(mains_w):
        draining = follows_gap[row] and drained_before != row
        if step_delayed(trees, NO_READING if draining else mains_w[row], minutes[row]) >= 0:
            for appliance in range(count):
                answers[appliance, answered] = trees.watts[appliance]
                answers[count + appliance, answered] = trees.confidence[appliance]
            answered += 1
        elif draining:
            drained_before = row
        row += not draining
    return answered


class BatchDecoder:
    """Keeps the decoder's state from one array to the next. Answers are (appliances, readings), oldest first.

    With the trees method, as many rows again follow, which hold the confidence in each.
    """

    def __init__(self, model: Model) -> None:
        self._tables = widened(model.new_tables())
        self._model = model

    @property
    def fallbacks(self) -> int:
        return int(self._tables.fallbacks[0])

    def feed(self, minutes: Ints, mains_w: Ints, follows_gap: NDArray[np.bool_]) -> Ints:
        """The answers that these readings make ready; a model with a delay still owes the last few."""
        mains_w, appliances = np.array(mains_w, np.int32), len(self._model.names)
        if isinstance(self._tables, Paper):
            answers = np.empty((appliances, len(mains_w)), np.int32)
            _decode_paper(self._tables, mains_w, follows_gap, answers)
            return answers
        answers = np.empty((2 * appliances, len(mains_w) + self._model.delay), np.int32)
        return answers[:, : _decode_trees(self._tables, mains_w, minutes, follows_gap, answers)]

    def drain(self) -> Ints:
        """The answers that are still owed."""
        no_reading = np.full(1 if self._model.delay else 0, NO_READING, np.int32)
        return self.feed(no_reading, no_reading, no_reading < 0)


def decoded(model: Model, minutes: Ints, mains_w: Ints, follows_gap: NDArray[np.bool_], rows_of_answer: int) -> Ints:
    """The first so many rows of `BatchDecoder`'s answers to a whole recording."""
    decoder, answers, done = BatchDecoder(model), np.empty((rows_of_answer, len(mains_w)), np.int32), 0
    for first in range(0, len(mains_w), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        ready = decoder.feed(minutes[rows], mains_w[rows], follows_gap[rows])[:rows_of_answer]
        answers[:, done : done + ready.shape[1]] = ready
        done += ready.shape[1]
    answers[:, done:] = decoder.drain()[:rows_of_answer]
    return answers


@compiled
def _track_rows(table: Ints, mains_w: Ints, left_w: Ints, always_on_w: Ints) -> None:
    for row in range(len(mains_w)):
        always_on_w[row] = track_always_on(table, mains_w[row], left_w[row])  # type: ignore[arg-type]


class BatchAlwaysOn:
    """Splits what the appliances leave of each reading, and keeps its state from one array to the next."""

    def __init__(self, model: Model) -> None:
        self._table = widened(model.new_always_on())

    def split(self, mains_w: Ints, watts: Ints) -> tuple[Ints, Ints]:
        """What is always on, and `other`. `watts` is (appliances, readings)."""
        left_w = np.maximum(mains_w - watts.sum(axis=0), 0).astype(np.int32)
        always_on_w = np.empty_like(left_w)
        _track_rows(self._table, np.array(mains_w, np.int32), left_w, always_on_w)
        return always_on_w, left_w - always_on_w
