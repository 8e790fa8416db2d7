"""Feeds whole arrays of readings through the board's decoder, at native speed."""

import numpy as np
from numpy.typing import NDArray

from micronilm.jit import compiled, widened
from nilmcore.decoder import Decoder
from nilmcore.model import Model
from nilmcore.paper import Paper, step_paper


@compiled
def _replay_paper(
    paper: Paper, mains_w: NDArray[np.int32], follows_gap: NDArray[np.bool_], answers: NDArray[np.int32]
) -> int:
    fallbacks = 0
    for row in range(len(mains_w)):
        fallbacks += step_paper(paper, mains_w[row], follows_gap[row])
        for appliance in range(len(paper.watts)):
            answers[appliance, row] = paper.watts[appliance]
    return fallbacks


class Replay:
    """Keeps the decoder's state from one array to the next. Answers are (appliances, readings), oldest first."""

    def __init__(self, model: Model) -> None:
        self._tables = widened(Decoder(model).tables)
        self._appliances = len(model.names)
        self.fallbacks = 0

    def feed(
        self, times_s: NDArray[np.int64], mains_w: NDArray[np.int32], follows_gap: NDArray[np.bool_]
    ) -> NDArray[np.int32]:
        """The answers that these readings make ready; a model with a delay still owes the last few."""
        answers = np.empty((self._appliances, len(mains_w)), np.int32)
        self.fallbacks += _replay_paper(self._tables, np.array(mains_w, np.int32), follows_gap, answers)
        return answers

    def drain(self) -> NDArray[np.int32]:
        """The answers that are still owed."""
        return np.empty((self._appliances, 0), np.int32)
