"""A tariff as people write it down. It imports nothing heavy, so that `serve` can read its settings."""

import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from micronilm.errors import MicronilmError

if TYPE_CHECKING:
    import pandas as pd

    from micronilm.reporting.price_files import PriceRows

PriceList: TypeAlias = "Path | str | pd.Series[float] | PriceRows"


class Terms(TypedDict, total=False):
    """A tariff as the flags, the API and a tariff's file give it. An amount may state its unit: "24.5p", "85/MWh"."""

    price: float | str | None  # of a kWh, where no rate and no list of prices gives one
    rates: Iterable[str]  # such as "00:30-07:30=0.09" or "jun-sep mon-fri 16:00-21:00=0.55"
    prices: "PriceList | None"  # `time,price`
    price_unit: str  # of a list that states none
    vat: float  # per cent, on the list's prices
    surcharge: float | str  # on each kWh of the list, after VAT
    export_price: "float | PriceList | None"
    standing_charge: float | str  # a day
    currency: str
    name: str


def terms_in(path: Path) -> dict[str, Any]:
    """Lists of prices are looked for beside the file."""
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise MicronilmError(f"it is not TOML ({error}); write lines such as price = 0.30") from error
    return terms_from(written, path.parent)


def terms_from(written: Mapping[str, object], folder: Path, *other_keys: str) -> dict[str, Any]:
    """Checked, and with lists of prices looked for in this folder. `other_keys` are only for a refusal's advice."""
    terms = {key.replace("-", "_"): value for key, value in written.items()}
    kinds: dict[str, Any] = dict.fromkeys(Terms.__annotations__, int | float | str)
    kinds |= {"rates": list, "vat": int | float, **dict.fromkeys(("prices", "price_unit", "currency", "name"), str)}
    for key, value in terms.items():
        if key not in kinds:
            raise MicronilmError(f"there is no key {key!r}; a tariff has {', '.join([*kinds, *other_keys])}")
        if not isinstance(value, kinds[key]) or isinstance(value, float) and not math.isfinite(value):
            raise MicronilmError(
                f"{key} cannot be {value!r}; write it as for the flag of that name, and rates as a list"
            )
    lists = [key for key in ("prices", "export_price") if key in terms and not is_amount(terms[key])]
    return terms | {key: str(folder / str(terms[key])) for key in lists}


def is_amount(given: object) -> bool:
    return (
        isinstance(given, int | float)
        or isinstance(given, str)
        and bool(re.fullmatch(r"[-−£€$ ]*\d*[.,]?\d+[^.\d]*", given))
    )
