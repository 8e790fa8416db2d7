"""Money as a household writes it, and prices as suppliers spell them: in pence, in cents or by the MWh."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from micronilm.errors import MicronilmError

# A currency's spellings, and more than a kWh ever costs in it for long. A price above that is in a smaller unit.
_DEAREST_KWH = {
    ("€", "eur"): 3,
    ("£", "gbp"): 3,
    ("$", "usd", "aud", "cad", "nzd"): 3,
    ("chf", "fr"): 3,
    ("kr", "sek", "nok", "dkk"): 7,
    ("zł", "pln"): 10,
}
_LIKE_THE_EURO = next(iter(_DEAREST_KWH.values()))
_HUNDREDTHS = r"pence|ct|(euro)?cents?|snt|[öøo]re|rp|rappen|¢"
_NUMBER = re.compile(r"([-−]?) ?[£€$]? ?(\d*[.,]?\d+(?:e-?\d+)?) ?(.*)")
_UNIT = re.compile(rf"(?:{_HUNDREDTHS}|p|c|[£€$]|[a-z]{{3}}|kr)? ?(?:(?:/|per |a )([km]wh|day))?")


@dataclass(frozen=True)
class Currency:
    sign: str = ""  # a symbol or a code
    is_like_the_euro: bool = False  # of one that we do not know: other amounts show that a kWh costs some hundredths

    @classmethod
    def named_in(cls, heading: str) -> "Currency":
        said = re.findall(r"[£€$]|[a-zł]+", re.sub(r"(?<=[a-z])(?=[A-Z]{3})", " ", heading).lower())
        found = next(
            ((each, names[0]) for names in _DEAREST_KWH for each in names if each in said and each != "fr"), None
        )
        return cls(found[1] if found and not found[1].isalpha() else found[0].upper() if found else "")

    @property
    def dearest_kwh(self) -> float:
        """Infinite if nothing tells."""
        return _DEAREST_KWH.get(self._spellings, _LIKE_THE_EURO if self.is_like_the_euro else math.inf)

    def is_also(self, other: "Currency") -> bool:
        """As € is EUR, and kr is both SEK and NOK, which are not each other."""
        signs = {each.sign.lower().rstrip(".") for each in (self, other)}
        return len(signs) == 1 or signs <= {*self._spellings} and any(len(sign) < 3 for sign in signs)

    def differs_from(self, other: "Currency") -> bool:
        return bool(self._spellings and other._spellings) and not self.is_also(other)

    def beside(self, amounts: Sequence[str]) -> "Currency":
        """With what the units of these amounts show of it, so that pence are not mixed with pounds."""
        own = replace(self, sign=self.sign or Currency.named_in(" ".join(amounts)).sign)
        has_hundredths = any(own.scale_in(amount.lstrip("0123456789.,-− ")) == 0.01 for amount in amounts)
        return replace(own, is_like_the_euro=True) if has_hundredths else own

    def where_a_kwh_costs(self, price: float | None) -> "Currency":
        return replace(self, is_like_the_euro=True) if price and price < 1 else self

    def scale_in(self, unit: str) -> float | None:
        """What turns a price under this heading into ours by the kWh, or None if it states no unit."""
        unit = unit.lower()
        is_hundredths = re.search(rf"(?<![^\W\d_])({_HUNDREDTHS})(?![^\W\d_])", unit) or re.search(
            r"^[pc]$|[(\[][pc][)\]]|(?<![^\W\d_])[pc] ?[/_ ] ?(per[ _])?(kwh|day)", unit
        )
        if not (is_hundredths or re.search(r"mwh|(/|per[ _]|^)kwh|day$", unit)):
            return None
        scale = (0.01 if is_hundredths else 1) * (0.001 if "mwh" in unit else 1)
        return scale * (self.per_unit if scale != 1 or Currency.named_in(unit).sign else 1)

    @property
    def per_unit(self) -> int:
        """100 for someone who counts in pence or cents."""
        return 100 if re.fullmatch(f"{_HUNDREDTHS}|p|c", self.sign.lower()) else 1

    def read(self, given: float | str, what: str, kwh_worth: float = 1) -> float:
        """An amount such as 0.30, "24.5p" or "85/MWh". `what` words a refusal, and ends in an example."""
        found = _NUMBER.fullmatch(str(given).strip().lower())
        if not found or not _UNIT.fullmatch(found[3]):
            raise MicronilmError(f"{given!r} is not {what}")
        amount, scale = float(found[2].replace(",", ".")) * (-1 if found[1] else 1), self.scale_in(found[3])
        if scale is None and abs(amount) > kwh_worth * self.dearest_kwh:
            raise MicronilmError(
                f"{self.price(amount)} is too much for {what}. Write pence or cents as {amount:g}p or {amount:g}c, "
                f"or state its unit, as in {amount:g}/{'day' if kwh_worth > 1 else f'MWh or {amount:g}/kWh'}"
            )
        return round(amount * (scale or 1), 12)

    def price(self, amount: float) -> str:
        """With all the digits that it was given."""
        return self._with_sign(amount, ".2f" if round(amount, 2) == amount else "g")

    def money(self, amount: float) -> str:
        if 0 < amount < 0.005:
            return "under " + self.money(0.01)
        return self._with_sign(round(amount, 2), ",.2f")

    def about(self, amount: float) -> str:
        """For a forecast, in which cents would mislead."""
        return self.money(amount) if abs(amount) < 9.995 else self._with_sign(amount, ",.0f")

    @property
    def _spellings(self) -> tuple[str, ...]:
        return next((names for names in _DEAREST_KWH if self.sign.lower().rstrip(".") in names), ())

    def _with_sign(self, amount: float, spec: str) -> str:
        minus, digits = "\N{MINUS SIGN}" if amount < 0 else "", format(abs(amount), spec)
        return f"{minus}{digits}\N{NO-BREAK SPACE}{self.sign}" if self.sign.isalpha() else minus + self.sign + digits


def in_cents(amounts: Sequence[float], total: float) -> list[float]:
    """Each to within a cent, so that they add up to the total's cents. The largest give way first."""
    cents = [round(100 * amount) for amount in amounts]
    missing = round(100 * total) - sum(cents)
    way = 1 if missing > 0 else -1
    by_room = sorted(range(len(cents)), key=lambda at: (way * (100 * amounts[at] - cents[at]) <= 0, -abs(amounts[at])))
    for at in by_room[: abs(missing)]:
        cents[at] += way
    return [each / 100 for each in cents]
