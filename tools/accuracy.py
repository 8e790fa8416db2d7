"""Scores `compile` on real homes: the first 70% of each recording teaches, and the rest tests."""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd

import micronilm
from micronilm.models.batch import BatchDecoder
from micronilm.models.closeness import is_close
from micronilm.scoring.evaluation import teaching_rows
from micronilm.scoring.measures import misassigned
from micronilm.table.spans import after_gap
from tools.datasets import recording

_HOUSES = ["houses/redd1", "houses/redd3", "houses/refit2_8s", "houses/ukdale2", "houses/refit20"]
_CIRCUITS = ["circuits/redd1", "circuits/redd3"]
_DELAY_S = 1800
_CONFIDENCE_CLASSES = [-1, 40, 60, 80, 90, 97, 100]
_DISTURBANCES: dict[str, Callable[["pd.Series[int]"], "pd.Series[float] | pd.Series[int]"]] = {
    "mains × 0.95": lambda mains_w: mains_w * 0.95,
    "mains × 1.05": lambda mains_w: mains_w * 1.05,
    "+100 W": lambda mains_w: mains_w + 100,
    "+100 W half way": lambda mains_w: mains_w + 100 * (np.arange(len(mains_w)) > len(mains_w) // 2),
}


class _Home:
    def __init__(self, name: str) -> None:
        table = micronilm.read_table(recording(name))
        cut = teaching_rows(len(table))
        self.mains = table[["time", "mains"]][cut:]
        self.live = micronilm.compile(table[:cut])
        self.delayed = micronilm.compile(table[:cut], delay_s=_DELAY_S)
        self.paper = micronilm.compile(table[:cut], method="paper")
        self.truth = table[self.live.core.names][cut:].reset_index(drop=True)

    def answers(self, model: micronilm.ModelFile, mains: pd.DataFrame | None = None) -> pd.DataFrame:
        return micronilm.run(model, self.mains if mains is None else mains)[self.truth.columns]

    def errors(self) -> dict[str, float]:
        answers = {"paper": self.answers(self.paper), "live": self.answers(self.live)}
        answers["30 min delay"] = self.answers(self.delayed)
        for label, disturb in _DISTURBANCES.items():
            answers[label] = self.answers(self.live, self.mains.assign(mains=disturb(self.mains["mains"])))
        answers["no clock"] = self._without_clock()
        return {label: misassigned(watts, self.truth) for label, watts in answers.items()}

    def kwh_errors(self, model: micronilm.ModelFile) -> "pd.Series[float]":
        return self.answers(model).sum() / self.truth.sum() - 1

    def still_booked(self) -> "pd.Series[float]":
        """Of each appliance's energy, once it is taken out of the mains. Those under 1% of the mains are left out."""
        mains_w, shares = self.mains["mains"].to_numpy(), {}
        for name, watts in self.truth.items():
            if watts.sum() >= 0.01 * mains_w.sum():
                without = self.mains.assign(mains=(mains_w - watts.fillna(0).to_numpy()).clip(min=1))
                shares[name] = self.answers(self.live, without)[name].sum() / watts.sum()
        return pd.Series(shares)

    def confidences(self) -> pd.DataFrame:
        watts = self.answers(self.live).to_numpy()
        said = micronilm.confidence(self.live, self.mains)[self.truth.columns].to_numpy()
        close = is_close(watts, self.truth.to_numpy())
        decoded = said.any(axis=1)  # a frozen row has no answer
        return pd.DataFrame({"said": said[decoded].ravel(), "close": 100 * close[decoded].ravel()})

    def _without_clock(self) -> pd.DataFrame:
        follows_gap = after_gap(self.mains["time"].to_numpy(), self.live.core.period_s)
        no_minutes = np.full(len(self.mains), -1, np.int32)
        answers = BatchDecoder(self.live.core).feed(no_minutes, self.mains["mains"].to_numpy(), follows_gap)
        return pd.DataFrame(answers[: self.truth.shape[1]].T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", default=_HOUSES, help=f"also {' and '.join(_CIRCUITS)}")
    homes = {name: _Home(name) for name in parser.parse_args().recordings}

    errors = pd.DataFrame({name: home.errors() for name, home in homes.items()}).T
    errors.loc["mean"] = errors.mean()
    print(f"Misassigned energy\n{errors.round(3).to_string()}\n")
    print(f"Largest model: {max(len(home.live.data) for home in homes.values()):,} bytes\n")

    kwh = 100 * pd.concat(
        {
            name: pd.DataFrame({"live": home.kwh_errors(home.live), "delayed": home.kwh_errors(home.delayed)})
            for name, home in homes.items()
        }
    )
    print(f"Error in total kWh, %\n{kwh.round().to_string()}\nmedian size: {kwh.abs().median().round(1).to_dict()}\n")

    booked = pd.DataFrame({name: home.still_booked() for name, home in homes.items()}).T
    print(f"Still booked once it is gone\n{booked.round(2).to_string()}\nmean: {booked.mean(axis=1).mean():.3f}\n")
    changes = {name: micronilm.run(home.live, home.mains).attrs["changes"] for name, home in homes.items()}
    print(f"Changes told in the unaltered rows: {changes}\n")

    answers = pd.concat(home.confidences() for home in homes.values())
    classes = answers.groupby(pd.cut(answers["said"], _CONFIDENCE_CLASSES))
    print(f"Confidence, %\n{classes.mean().round().assign(answers=classes.size()).to_string()}")


if __name__ == "__main__":
    main()
