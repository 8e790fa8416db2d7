"""Finds the readings in a message or a line: a plain number, or a key within JSON, a list or a meter's telegram."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice

from micronilm.service.feed import Feed
from micronilm.service.readings.series import UNITS, Role, Series
from micronilm.wording import listed

LARGEST_PAYLOAD_BYTES = 64 << 10

_UNAVAILABLE = (None, "", "unavailable", "unknown", "none", "null", "nan", "offline")
_MOST_DEPTH = 8
_MOST_KEYS_SEEN, _MOST_KEYS_TOLD = 500, 8
_LARGEST_VALUE = 1e12
_OBIS = re.compile(r"^(\d+-\d+:\d+\.\d+\.\d+)(?:\*\d+)?\(([^()]*)\)\s*$", re.MULTILINE)  # 1-0:1.7.0(01.193*kW)
_WITH_UNIT = re.compile(r"([-+.\d]{1,32})[ *]?([A-Za-z]{1,3})")
_OUTWARD = re.compile(r"produc|export|return|revers|inject|feed|backward|charg|out")
_NAMES_DIRECTION = re.compile(r"flow|dir", re.IGNORECASE)
_LIKELY_KEYS = ((r"power|watt|\bw\b|\.7\.0", 4), ("total|sum|16\\.7\\.0", 1), ("apr|appar|react|factor|max|min", -2))


class Payloads:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._understood: set[Series] = set()
        self._signed: set[Series] = set()
        self._has_export = any(series.role is Role.EXPORT for series in feed.series)

    def hear(self, address: str, payload: bytes, is_old: bool = False) -> None:
        """One topic may carry messages of several kinds, so only a series that has never been found is a problem."""
        feed, content = self._feed, _parsed(payload)
        for series in feed.series:
            if series.address != address:
                continue
            try:
                value, label = reading_of(_at(_split(content) if series.key else content, series.key))
                value = self._with_sign(series, value, content)
            except (LookupError, ValueError):
                if series not in self._understood:
                    feed.misread[series] = self._not_found(series, content)
                continue
            self._understood.add(series)
            feed.hear(series, value, label, is_old=is_old)

    def _with_sign(self, series: Series, value: float | None, content: object) -> float | None:
        """Some meters give watts with no sign, and the way that they flow in a word."""
        feed = self._feed
        if series not in self._understood:
            feed.misread.pop(series, None)
        if value is None:
            return None
        if series.direction:
            return -abs(value) if _is_outward(_at(content, series.direction)) else abs(value)
        if value < 0:
            self._signed.add(series)
            feed.misread.pop(series, None)
        may_lack_sign = value and series.role is Role.GRID and not self._has_export and series not in self._signed
        if may_lack_sign and (key := _outward_key(series, content)):
            feed.misread[series] = (
                f"{key!r} says that power goes out, but the watts have no sign; set source.direction to it"
            )
            return None
        return value

    def _not_found(self, series: Series, content: object) -> str:
        where = f"the messages on {series.address}" if series.address else "the lines"
        setting, content = series.setting("key"), _split(content)
        if series.direction:
            with suppress(LookupError, ValueError):
                reading_of(_at(content, series.key))
                return f"{where} have no direction at {series.direction!r}; check {series.setting('direction')}"
        what = f"{where} have no number at {series.key!r}" if series.key else f"{where} are not plain numbers"
        if keys := sorted(islice(_numeric_keys(content), _MOST_KEYS_SEEN), key=likelihood, reverse=True):
            return f"{what}; set {setting} to one such as {listed(keys[:_MOST_KEYS_TOLD])}"
        return f"{what}; {f'leave out {setting}' if isinstance(content, float) else 'check what the meter sends'}"


def reading_of(value: object) -> tuple[float | None, str | None]:
    """A number, or None from a sensor that says it has none, and any unit that came with it. Else ValueError."""
    label = None
    if isinstance(value, str):
        if (both := _WITH_UNIT.fullmatch(value := value.strip())) and both[2] in UNITS:
            value, label = both.groups()
        value = value.lower()
    if value in _UNAVAILABLE:
        return None, None
    if isinstance(value, bool) or not isinstance(value, str | float | int):
        raise ValueError("not a number")
    number = float(value)
    return number if math.isfinite(number) and abs(number) < _LARGEST_VALUE else None, label


def numbers_in(payload: bytes) -> Iterator[tuple[str, float, str | None]]:
    """Each one's key, its value, and any unit that came with it."""
    content = _split(_parsed(payload))
    for key, value in (
        islice(_leaves(content), _MOST_KEYS_SEEN) if isinstance(content, dict | list) else [("", content)]
    ):
        with suppress(ValueError):
            number, label = reading_of(value)
            if number is not None:
                yield key, number, label


def _parsed(payload: bytes) -> object:
    if len(payload) > LARGEST_PAYLOAD_BYTES:
        return "too long"
    text = payload.decode("utf-8-sig", "replace")
    try:
        return json.loads(text, parse_int=float)
    except (ValueError, RecursionError):
        return text


def _split(content: object) -> object:
    """Text that is no JSON may be a telegram, or values with commas between them, as emonHub sends."""
    if not isinstance(content, str):
        return content
    return dict(_OBIS.findall(content)) or (content.split(",") if "," in content else content)


def _at(content: object, key: str) -> object:
    """A key's parts may hold dots themselves, as DSMR's `1-0:1.7.0` does."""
    if not key:
        return content
    for name, value in _members(content):
        if key == name or key.startswith(name + "."):
            with suppress(LookupError):
                return _at(value, key[len(name) + 1 :])
    raise LookupError(key)


def _members(content: object) -> Iterator[tuple[str, object]]:
    if isinstance(content, dict):
        yield from content.items()
    elif isinstance(content, list):
        yield from ((str(position), value) for position, value in enumerate(content))


def _leaves(content: object, depth: int = 0) -> Iterator[tuple[str, object]]:
    for name, value in _members(content) if depth < _MOST_DEPTH else ():
        if isinstance(value, dict | list):
            yield from ((f"{name[:40]}.{key}", leaf) for key, leaf in _leaves(value, depth + 1))
        else:
            yield name[:40], value


def _numeric_keys(content: object) -> Iterator[str]:
    for key, value in _leaves(content):
        with suppress(ValueError):
            if reading_of(value)[0] is not None:
                yield key


def likelihood(key: str) -> int:
    """That it is the whole home's power."""
    return sum(points for pattern, points in _LIKELY_KEYS if re.search(pattern, key, re.IGNORECASE))


def _is_outward(word: object) -> bool:
    if not isinstance(word, str):
        raise ValueError("not a word")
    return bool(_OUTWARD.match(word.strip().lower()))


def _outward_key(series: Series, content: object) -> str | None:
    """Of the words that give a direction, the one whose key is most like the series' own, if it says outward."""
    if not isinstance(content, dict):
        return None
    words = {key: word for key, word in _leaves(content) if isinstance(word, str) and _NAMES_DIRECTION.search(key)}
    key = max(words, key=lambda key: SequenceMatcher(None, key, series.key).ratio(), default=None)
    return key if key and _is_outward(words[key]) else None
