"""Measures how often the suggester is right, with the board's own arithmetic, in homes that it was not fitted to."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.special import expit

from nilmcore.discovery import suggester
from nilmcore.discovery.weights import KINDS
from tools.suggester.examples import Example
from tools.suggester.weights_file import ONE, Layer

_BANDS = (256 - suggester.EVEN_SCORE) // suggester.SCORE_BAND
_LEAST_CONFIDENCE = 50
# Of a find's energy, as the network expects it. A name pays from a half. But real homes have more that passes for a
# fridge than simulated ones do, and a wrong car or heat pump takes much of the bill.
_LEAST_SHARE = 0.5
_LEAST_SHARES = {"fridge": 0.62, "heat_pump": 0.62, "car_charger": 0.8}
_INVENTED_SHARE = 0.02


def verdicts(layers: Sequence[Layer], homes: Iterable[Example]) -> pd.DataFrame:
    """A row for each find that scores enough to be named. Every second home's region is not given."""
    bands = [bytes(range(1, _BANDS + 1))] * len(KINDS)
    rows = []
    for number, home in enumerate(homes):
        traits = [bytearray(find) for find in (home.untold if number % 2 else home.told)]
        for find, scores in enumerate(suggester.scores(layers, traits)):
            kind, band = suggester.best(scores, bands)
            if band:
                rows.append((number, kind, band - 1, home.booked[find], home.right[find, kind], home.true[kind]))
    found = pd.DataFrame(rows, columns=["home", "kind", "band", "booked", "right", "true"])
    return found.assign(is_right=found["right"] > found["booked"] / 2)


def confidences(found: pd.DataFrame) -> list[bytes]:
    """By kind and band of scores, the per cent of finds that were right. It never falls as the score rises."""
    table, shares = [], expit(np.arange(_BANDS) * suggester.SCORE_BAND / ONE)
    for position, kind in enumerate(KINDS):
        bands = found[found["kind"] == position].groupby("band")["is_right"]
        right, count = (tally.reindex(range(_BANDS), fill_value=0).to_numpy() for tally in (bands.sum(), bands.size()))
        rates = isotonic_regression((right + 0.5) / (count + 1), weights=count + 1).x
        is_named = (shares >= _LEAST_SHARES.get(kind, _LEAST_SHARE)) & (100 * rates >= _LEAST_CONFIDENCE)
        table.append((100 * rates * is_named).astype(np.uint8).tobytes())
    return table


def report(found: pd.DataFrame, table: Sequence[bytes], homes: Sequence[Example]) -> str:
    found = found.assign(stated=[table[kind][band] for kind, band in zip(found["kind"], found["band"], strict=True)])
    found = found[found["stated"] > 0]
    true = np.array([home.true for home in homes])
    lines = ["| Kind | Named | Mean confidence | Right | Misassigned | Invented |", "|---|---|---|---|---|---|"]
    for kind, named, kinds_true in (
        *((kind, found[found["kind"] == position], true[:, position]) for position, kind in enumerate(KINDS)),
        ("all", found, true),
    ):
        misassigned = 0.5 + (named["booked"].sum() / 2 - named["right"].sum()) / kinds_true.sum()
        invented = (named[named["true"] == 0].groupby(["home", "kind"])["booked"].sum() > _INVENTED_SHARE).sum()
        lines.append(
            f"| {kind} | {len(named)} | {named['stated'].mean():.0f}% | {named['is_right'].mean():.0%} "
            f"| {misassigned:.2f} | {invented / (kinds_true == 0).sum():.1%} |"
        )
    return "\n".join(lines)
