"""The model of Makonin et al. (2016): P0, A and B from counts, less the rarest entries that do not fit."""

import logging
import math
from bisect import bisect_left

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.models.batch import BatchDecoder, minutes_of_day
from micronilm.models.compiler.hmm import (
    Sections,
    SparseCounts,
    count_super_states,
    hmm_sections,
    row_offsets,
    to_costs,
)
from micronilm.models.compiler.peaks import Quantiser, bin_watts_for, to_bins
from micronilm.models.model_file import ModelFile
from micronilm.table.frames import appliance_names
from micronilm.table.spans import after_gap
from nilmcore.limits import MOST_WATTS
from nilmcore.model.loader import MOST_SUPER_STATES
from nilmformats.container import build_container, file_bytes

_log = logging.getLogger(__name__)


_BIN_FACTORS = (0.5, 1, 2, 4, 8, 16, 32)  # wider bins blur the levels, but leave B less sparse
_LEAST_KEPT_LEVEL_W = 100
_LEAST_KEPT_SHARE = 0.005  # of the rows
_APPLIANCE_BYTES = 128  # of a board's heap, for each one's total and run; see tools/heap
_FOLDS = 4
_FEWEST_ROWS_TO_VALIDATE = 200


def compile_paper(table: pd.DataFrame, period_s: int, most_states: int, head: Sections, most_bytes: float) -> ModelFile:
    """A model with the sections in `head`, of at most `most_bytes`."""
    complete = table.notna().all(axis=1).to_numpy()
    if not complete.any():
        raise MicronilmError("no row has a value for every appliance; remove the columns that do not overlap")
    follows_gap = (after_gap(table["time"].to_numpy(), period_s) | np.append(True, ~complete[:-1]))[complete]
    table = table[complete]
    bin_watts = _choose_bin_watts(table, follows_gap, most_states, head)
    quantiser = Quantiser.learn(table, bin_watts, most_states)
    for name, load in quantiser.loads.items():
        if len(load.peaks) == 1:
            _log.warning("%s has no peak above 0 W in the recording, so the model keeps it off.", name)
    counts = _Counts(table, follows_gap, quantiser)
    entries = counts.entries_within(head, most_bytes - _APPLIANCE_BYTES * len(quantiser.loads))
    model = counts.model(head, entries)
    if entries < counts.entries:
        whole = counts.model(head, counts.entries_within(head, math.inf))
        _log.info(
            f"To fit, the model went from {len(whole.data):,} to {len(model.data):,} bytes: it dropped the rarest "
            f"{counts.entries - entries:,} of {counts.entries:,} entries, which covered "
            f"{1 - counts.share_of_readings(entries):.1%} of the readings. Misassigned energy on the training rows "
            f"went from {_error(whole, table, follows_gap):.3f} to {_error(model, table, follows_gap):.3f}."
        )
    return model


def _choose_bin_watts(table: pd.DataFrame, follows_gap: NDArray[np.bool_], most_states: int, head: Sections) -> int:
    """The width that does best in cross-validation. One stretch alone is too noisy a guide."""
    mains_w = table["mains"].to_numpy()
    if len(table) < _FEWEST_ROWS_TO_VALIDATE:
        return bin_watts_for(mains_w)
    fold_of_row = np.arange(len(table)) * _FOLDS // len(table)
    follows_gap = follows_gap | (np.diff(fold_of_row, prepend=0) > 0)

    def validation_error(bin_watts: int) -> float:
        error_w = 0.0
        for fold in range(_FOLDS):
            held = fold_of_row == fold
            teach = table[~held]
            counts = _Counts(teach, follows_gap[~held], Quantiser.learn(teach, bin_watts, most_states))
            model = counts.model(head, counts.entries_within(head, math.inf))
            test = table[held]
            error_w += np.abs(_answers(model, test, follows_gap[held]) - test[model.core.names].to_numpy()).sum()
        return error_w

    widest_w = _widest_bin_w(table)
    return min(sorted({min(bin_watts_for(mains_w, factor), widest_w) for factor in _BIN_FACTORS}), key=validation_error)


def _widest_bin_w(table: pd.DataFrame) -> int:
    """A peak needs a bin between it and OFF. Bins that leave every load off can score best, and tell nothing."""
    running = (table[name][table[name] >= _LEAST_KEPT_LEVEL_W] for name in appliance_names(table))
    levels_w = [int(watts.median()) for watts in running if len(watts) >= _LEAST_KEPT_SHARE * len(table)]
    return min(levels_w, default=MOST_WATTS) // 2


def _answers(model: ModelFile, table: pd.DataFrame, follows_gap: NDArray[np.bool_]) -> NDArray[np.int32]:
    minutes = minutes_of_day(table["time"].to_numpy())
    return BatchDecoder(model.core).feed(minutes, table["mains"].to_numpy(), follows_gap).T


def _error(model: ModelFile, table: pd.DataFrame, follows_gap: NDArray[np.bool_]) -> float:
    truth_w = table[model.core.names].to_numpy(float)
    return float(np.abs(_answers(model, table, follows_gap) - truth_w).sum() / max(2 * truth_w.sum(), 1))


class _Counts:
    """Everything that training counted. A model keeps the commonest so many entries of A and B."""

    def __init__(self, table: pd.DataFrame, follows_gap: NDArray[np.bool_], quantiser: Quantiser) -> None:
        self._bin_watts = quantiser.bin_watts
        self._levels_w = [np.minimum(load.peaks * self._bin_watts, MOST_WATTS) for load in quantiser.loads.values()]
        radices = [len(levels) for levels in self._levels_w]
        self._states, path = count_super_states(quantiser.digits(table), radices, follows_gap)
        self._emissions = SparseCounts.of(to_bins(table["mains"].to_numpy(), self._bin_watts), path)
        self._ranks = _ranks(self._emissions, self._states.transitions)
        self.entries = len(self._ranks)

    def model(self, head: Sections, entries: int) -> ModelFile:
        return ModelFile(build_container(head | self._sections(entries)))

    def _sections(self, entries: int) -> Sections:
        kept_b, kept_a = np.split(self._ranks < entries, [len(self._emissions.counts)])
        b = self._emissions.only(kept_b)
        kept, bins = np.unique(b.columns), np.unique(b.rows)
        return hmm_sections(self._states, self._levels_w, kept, kept_a) | {
            b"BINW": np.array([self._bin_watts], np.uint16),
            b"BBIN": bins.astype(np.uint16),
            b"BOFF": row_offsets(b.rows, bins),
            b"BSTA": np.searchsorted(kept, b.columns).astype(np.uint16),
            b"BCST": to_costs(b.counts / self._states.visits[b.columns]),
        }

    def entries_within(self, head: Sections, most_bytes: float) -> int:
        """How many entries fit, beside the sections in `head`."""

        def too_large(entries: int) -> bool:
            sections = self._sections(entries)
            return file_bytes(head | sections) > most_bytes or len(sections[b"PRIO"]) > MOST_SUPER_STATES

        return (
            bisect_left(range(self.entries + 1), True, key=too_large) - 1 if too_large(self.entries) else self.entries
        )

    def share_of_readings(self, entries: int) -> float:
        """The share of the training readings whose entry in B is among those kept."""
        counts = self._emissions.counts
        return float(counts[self._ranks[: len(counts)] < entries].sum() / counts.sum())


def _ranks(*matrices: SparseCounts) -> NDArray[np.int64]:
    """Each entry's place, commonest first. Among equals, one that is much of its row comes first."""
    counts = np.concatenate([matrix.counts for matrix in matrices])
    row_totals = np.concatenate([np.bincount(matrix.rows, matrix.counts)[matrix.rows] for matrix in matrices])
    return np.argsort(np.lexsort((row_totals, -counts)))
