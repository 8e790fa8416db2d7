"""Gives a table that has only a signed `grid` the `solar` that it lacks, as the recogniser estimates it."""

import logging
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from micronilm.discovery.recogniser.features import MEAN, Floats, Sky
from micronilm.discovery.recogniser.minutes import LONGEST_PERIOD_S, Minutes, minutes_of, unrest_of
from micronilm.discovery.recogniser.recognising import FEWEST_MINUTES, Recognition, recognise
from micronilm.discovery.recogniser.sky import sky_of
from micronilm.discovery.recogniser.weights import chosen_weights
from micronilm.discovery.spool import Spool, spooling
from micronilm.errors import MicronilmError
from micronilm.table.flows import NOISE_W, flow_names, mains_of, with_estimated_solar
from micronilm.table.frozen import Mask, with_frozen
from micronilm.table.spans import Seconds

_log = logging.getLogger(__name__)

_WAYS_OUT = "or add the inverter's output with `micronilm convert --generation`"


class Sunshine:
    """What the panels made: the home's estimated use in each minute, less what the meter read."""

    def __init__(self, minutes: Minutes, use_w: Floats) -> None:
        self._minutes = minutes
        self._solar_w: Floats = use_w - minutes.summary[MEAN]
        self._solar_w[self._solar_w < NOISE_W] = 0
        clouds = unrest_of(self._solar_w)
        self._clouds_share = clouds / (clouds + unrest_of(use_w) + 1)

    def at(self, times_s: Seconds, net_w: Floats) -> Floats:
        """Within a minute, the grid's ups and downs go to the clouds or to the loads, whichever are changing."""
        positions = self._minutes.amid(times_s)
        excess_w = net_w - self._minutes.summary[MEAN][positions]
        solar_w = np.where(positions < 0, 0, self._solar_w[positions] - self._clouds_share[positions] * excess_w)
        return np.asarray(np.maximum(solar_w, -net_w).clip(0).round())


class EstimatedSun:
    """Reads the pieces once. It then gives them again with `solar`, each with which of its rows are frozen."""

    def __init__(
        self, pieces: Iterable[pd.DataFrame], spool: Spool, recognised: Callable[[Minutes, Sky], Recognition]
    ) -> None:
        self._spool = spool
        minutes = minutes_of(self._spooled(pieces))
        if len(minutes.starts_s) < FEWEST_MINUTES:
            raise MicronilmError(
                "the grid exports and there is no `solar` column. Estimating it takes two days of readings, "
                f"at most {LONGEST_PERIOD_S // 60} minutes apart; give a longer history, {_WAYS_OUT}"
            )
        sky = sky_of(minutes.starts_s, minutes.summary[MEAN])
        if not sky.hides_panels or sky.is_cut_off:
            raise MicronilmError(
                "the grid exports at all hours, as panels alone do not. If its sign is the wrong way round, correct "
                f"it; otherwise add the battery's power, {_WAYS_OUT}"
            )
        self.recognition = recognised(minutes, sky)
        self._sunshine = Sunshine(minutes, self.recognition.use_w)
        _log.info("The grid exports by day, and there is no `solar` column, so the panels' output is an estimate.")

    def __iter__(self) -> Iterator[tuple[pd.DataFrame, Mask]]:
        for piece in self._spool:
            frozen = piece.pop("frozen").to_numpy()
            solar_w = self._sunshine.at(piece["time"].to_numpy(), piece["mains"].to_numpy())
            yield with_estimated_solar(piece, solar_w), frozen

    def _spooled(self, pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for piece, frozen in with_frozen(map(_signed, pieces)):
            self._spool.append(piece.assign(frozen=frozen))
            yield piece[~frozen]


def with_solar(pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """For whatever needs the home's use, and not its appliances."""
    weights = chosen_weights()
    with spooling() as spool:
        for piece, _ in EstimatedSun(pieces, spool, lambda minutes, sky: recognise(minutes, sky, weights)):
            yield piece


def _signed(piece: pd.DataFrame) -> pd.DataFrame:
    """With a `mains` that goes below zero, since the steps down there are appliances too."""
    net_w = mains_of({name: piece[name].to_numpy(float) for name in flow_names(piece)})
    return piece.assign(mains=np.where(np.isfinite(net_w), net_w, piece["mains"]).round().astype(np.int32))
