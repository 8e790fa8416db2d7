"""The settings' tariffs, with the prices that Home Assistant's entities had."""

import re

import pandas as pd

from micronilm.errors import MicronilmError
from micronilm.reporting.currency import Currency
from micronilm.reporting.price_files import PriceRows
from micronilm.reporting.tariff import Tariff, tariffs_of
from micronilm.service.history import History
from micronilm.service.jobs import Answer, Job
from micronilm.service.state import HISTORY
from micronilm.table.units import LATEST_S

_STAND_IN = (0, 0.1, "")  # for a price that has not come yet, so that the other terms can be checked


def check_prices(job: Job) -> Answer:
    tariffs_for(job, _STAND_IN)
    return Answer()


def tariffs_for(job: Job, *if_no_price: tuple[int, float, str]) -> list[Tariff]:
    """The owner's first. Files are read anew each time, so another program can keep them up to date."""
    history, terms = History(job.state / HISTORY), job.prices.terms(job.folder)
    for term, entity in job.prices.entities().items():
        stored = [
            (since_s, price if job.prices.takes_unit(unit) else None, unit)
            for since_s, price, unit in history.prices(entity)
        ]
        if not (known := [row for row in stored if row[1] is not None]) and not if_no_price:
            raise MicronilmError(f"{entity} has given no price yet; check it in Home Assistant")
        terms[term] = _listed(entity, pd.DataFrame(stored if known else if_no_price))
    try:
        return tariffs_of(terms, [job.folder / name for name in job.prices.tariffs], job.timezone)  # type: ignore[arg-type]
    except MicronilmError as error:  # which names the flags of `report`
        raise MicronilmError(re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), str(error))) from None
    except OSError as error:
        raise MicronilmError(f"cannot read {error.filename} ({error.strerror}); check its name in [report]") from None


def _listed(entity: str, stored: pd.DataFrame) -> PriceRows:
    """In the latest unit. Each price lasts until the next, since a time that is not known has a row of its own."""
    stored = stored.set_axis(["start", "price", "unit"], axis=1).astype({"start": float, "price": float})
    unit = stored.dropna()["unit"].iloc[-1]
    scales = {each: Currency().scale_in(each) or 1 for each in stored["unit"].unique()}
    prices = stored["price"] * stored["unit"].map(scales) / scales[unit]
    return PriceRows(pd.DataFrame({"start": stored["start"], "end": LATEST_S, "price": prices}), entity, unit, True)
