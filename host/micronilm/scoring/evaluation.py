"""`evaluate`: scores answers against sub-meters. They come from a model compiled on other rows, or are given."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.discovery.solar import with_solar
from micronilm.errors import MicronilmError
from micronilm.importing.loading import Source, as_table
from micronilm.models.closeness import ON_WATTS
from micronilm.models.compiler.build import check_recording, compile
from micronilm.models.compiler.peaks import Quantiser, bin_watts_for
from micronilm.models.decoding import run, table_for
from micronilm.models.methods import DEFAULT_METHOD, DEFAULT_STATES, Method, Noise
from micronilm.models.model_file import ModelSource, as_model
from micronilm.profiles import DEFAULT_BOARD
from micronilm.progress import progress
from micronilm.scoring import measures
from micronilm.scoring.matching import Pairs, kind_of, matched, over_rows_of
from micronilm.scoring.measures import Tally
from micronilm.table.flows import lacks_solar, supply_of
from micronilm.table.frames import appliance_names, in_batches
from micronilm.table.frozen import frozen_rows
from micronilm.table.spans import Seconds, held_s
from micronilm.wording import listed
from nilmcore.limits import MOST_WATTS

TEACHING_SHARE = 0.7
MOST_FOLDS = 100
UNMETERED = "unmetered"
EVERY = ""  # among the thresholds: of each appliance that has none of its own


@dataclass(frozen=True)
class Evaluation:
    appliances: pd.DataFrame  # a row of measures for each appliance
    overall: pd.DataFrame  # the same measures for "overall" and for "everything off"
    result: pd.DataFrame  # the test rows, as `run` gives them
    truth: pd.DataFrame  # the same rows, as measured
    fallbacks: int

    def as_dict(self) -> dict[str, object]:
        """For JSON: a measure that is not defined is None."""
        appliances, overall = (json.loads(part.to_json(orient="index")) for part in (self.appliances, self.overall))
        return {"readings": len(self.result), "fallbacks": self.fallbacks, "appliances": appliances, **overall}


def evaluate(
    table: Source,
    *,
    model: ModelSource | None = None,
    result: "Source | None" = None,
    folds: int | None = None,
    noise: Noise | str = Noise.NOISY,
    method: Method | str = DEFAULT_METHOD,
    board: str = DEFAULT_BOARD,
    delay_s: int = 0,
    most_states: int = DEFAULT_STATES,
    pairs: Pairs | None = None,
    on_w: float | Mapping[str, float] | None = None,
    timezone: str | None = None,
) -> Evaluation:
    """Teach on the first 70% of the rows and test on the rest, or test each of `folds` stretches in turn.

    Given a `model` or a `result`, nothing is taught: its answers are scored on all the rows. They are matched with
    the truth by kind, but for `pairs`, which gives the answers for a column of the truth. `on_w` is the power above
    which an appliance is on: one for all, or some by name or kind.
    """
    if model is not None and result is not None:
        raise MicronilmError("give --model or --result, not both")
    teaches = model is None and result is None
    if not teaches and (folds, method, board, delay_s) != (None, DEFAULT_METHOD, DEFAULT_BOARD, 0):
        raise MicronilmError("--model and --result compile nothing; leave out --folds, --method, --board and --delay")
    if teaches and pairs:
        raise MicronilmError("--pair is for the answers of a --model or a --result; give one, or leave it out")
    if result is not None and noise != Noise.NOISY:
        raise MicronilmError("--noise changes the mains that is decoded, so it cannot go with --result")
    loaded = None if model is None else as_model(model)
    table = table_for(loaded, table, timezone) if loaded else as_table(table, timezone)
    if lacks_solar(table):
        [table] = with_solar([table])
    if (frozen := frozen_rows(table)).any():
        table = table[~frozen]
    table = table.reset_index(drop=True)
    if not appliance_names(table):
        raise MicronilmError("the table has no appliance columns to score against; add sub-meters")
    table = _with_noise(table, noise)
    scored = partial(_scored, most_states=most_states, on_w=_thresholds(on_w, appliance_names(table)))
    if loaded:
        answers = run(loaded, supply_of(table))
        plugs = [name for name, origin in loaded.origins.items() if origin.is_measured]
        renamed, table = matched(answers, table, pairs or {}, plugs)
        return scored(renamed, table, table, answers.attrs["fallbacks"])
    if result is not None:
        answers, table = matched(as_table(result, timezone), table, pairs or {})
        answers = over_rows_of(table, answers)
        return scored(answers, table.loc[answers.index], table, 0)
    check_recording(table)
    stretches = _test_stretches(len(table), folds)
    results = []
    with progress("Evaluating", len(stretches)) as advance:
        for rows in stretches:
            teaching = table.drop(index=table.index[rows])
            taught = compile(teaching, method=method, board=board, delay_s=delay_s, most_states=most_states)
            results.append(run(taught, table.iloc[rows]))
            advance(1)
    fallbacks = sum(part.attrs["fallbacks"] for part in results)
    return scored(pd.concat(results), table.iloc[np.concatenate(stretches)], table, fallbacks)


def _thresholds(on_w: float | Mapping[str, float] | None, metered: list[str]) -> dict[str, float]:
    """By name, by kind, and for `EVERY` other appliance."""
    given = dict(on_w) if isinstance(on_w, Mapping) else {} if on_w is None else {EVERY: on_w}
    for name, watts in given.items():
        if not 0 <= watts <= MOST_WATTS:
            raise MicronilmError(f"{watts} is not a number of watts from which to be on; give one such as 15")
        if name != EVERY and kind_of(name) not in map(kind_of, metered):
            raise MicronilmError(f"there is a threshold for {name!r}, but the truth has only {listed(metered)}")
    given = {kind_of(name): watts for name, watts in given.items() if name not in metered} | given
    return given if EVERY in given else {EVERY: ON_WATTS, **measures.USUAL_ON_W, **given}


def _scored(
    result: pd.DataFrame,
    truth: pd.DataFrame,
    table: pd.DataFrame,
    fallbacks: int,
    *,
    most_states: int,
    on_w: Mapping[str, float],
) -> Evaluation:
    """`result` has a row for each of `truth`, which is some rows of `table`."""
    names = [name for name in appliance_names(table) if name in result]
    lengths_s = held_s(table["time"].to_numpy())[truth.index]
    result, truth = result.reset_index(drop=True), truth.reset_index(drop=True)
    quantiser = Quantiser.learn(table[["mains", *names]], bin_watts_for(table["mains"].to_numpy()), most_states)
    firsts = {name: name.partition(" + ")[0] for name in names}
    on_w = {name: on_w.get(first, on_w.get(kind_of(first), on_w[EVERY])) for name, first in firsts.items()}
    scorer = _Scorer(truth, quantiser, lengths_s, on_w)
    tallies = {name: scorer.tally(name, result[name].to_numpy()) for name in names}
    if_off = {name: scorer.tally(name, np.zeros(len(result), np.uint8)) for name in names}
    each = {name: scorer.measures({name: tally}) for name, tally in tallies.items()}
    overall = {"overall": scorer.measures(tallies), "everything off": scorer.measures(if_off)}
    return Evaluation(pd.DataFrame(each).T, pd.DataFrame(overall).T, result, truth, fallbacks)


def _with_noise(table: pd.DataFrame, noise: Noise | str) -> pd.DataFrame:
    if noise == Noise.NOISY:
        return table
    metered_w = table[appliance_names(table)].sum(axis=1)
    if noise == Noise.DENOISED:
        return table.assign(mains=metered_w.clip(0, MOST_WATTS).round().astype(np.int32))
    if noise == Noise.MODELLED:
        if UNMETERED in table.columns:
            raise MicronilmError(f"the modelled test adds a column called {UNMETERED!r}; rename the table's own")
        return table.assign(**{UNMETERED: (table["mains"] - metered_w).clip(lower=0)})
    raise MicronilmError(f"there is no test called {noise!r}; choose one of {', '.join(Noise)}")


def teaching_rows(rows: int) -> int:
    """How many of the first rows teach, in a split by time."""
    return int(rows * TEACHING_SHARE)


def _test_stretches(rows: int, folds: int | None) -> list[NDArray[np.int64]]:
    if folds is None:
        return [np.arange(teaching_rows(rows), rows)]
    if not 2 <= folds <= min(MOST_FOLDS, rows):
        raise MicronilmError(f"{folds} folds will not do; choose from 2 to {min(MOST_FOLDS, rows)}")
    return np.array_split(np.arange(rows), folds)


@dataclass(frozen=True)
class _Scorer:
    truth: pd.DataFrame
    quantiser: Quantiser  # every method is scored on the paper's states, so that their figures compare
    lengths_s: Seconds
    on_w: Mapping[str, float]

    def tally(self, name: str, estimate_w: NDArray[Any]) -> Tally:
        """Where a plug dropped out, neither the truth nor the estimate counts."""
        load, total = self.quantiser.loads[name], Tally()
        quantiser = Quantiser(self.quantiser.bin_watts, {name: load})
        for rows in in_batches(len(estimate_w)):
            known = self.truth[name][rows].notna().to_numpy()
            said_w = estimate_w[rows][known].astype(np.float64)
            true_w = self.truth[name][rows].to_numpy(np.float64)[known].clip(min=0)
            said, true = (quantiser.digits(pd.DataFrame({name: watts}))[:, 0] for watts in (said_w, true_w))
            total += Tally.of_watts(said_w, true_w, self.lengths_s[rows][known], self.on_w[name])
            total += Tally.of_states(said, true, len(load.peaks))
        return total

    def measures(self, tallies: Mapping[str, Tally]) -> dict[str, float]:
        """Of these appliances together."""
        thresholds_w = {self.on_w[name] for name in tallies}
        noisy_share = measures.noisy_share(self.truth, [*tallies], self.lengths_s)
        on_w = thresholds_w.pop() if len(thresholds_w) == 1 else math.nan
        return sum(tallies.values(), Tally()).measures(on_w) | {"noisy_share": noisy_share}
