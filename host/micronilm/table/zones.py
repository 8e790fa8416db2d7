"""Time zones by name. Imports nothing heavy."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from micronilm.errors import MicronilmError


def zone_called(name: str | None) -> tzinfo:
    """With no name, this computer's. Times that name no zone are read in it and shown in it, so they stay the same."""
    if name is None:
        return _local_zone()
    if zone := find_zone(name):
        return zone
    raise MicronilmError(f"there is no time zone {name!r}; give a timezone such as Europe/Berlin or UTC+01:00")


def unix_s_of(stamp: datetime, zone: tzinfo) -> float:
    """A time that someone wrote down, in `zone` unless it names its own."""
    unix_s = stamp.replace(tzinfo=stamp.tzinfo or zone).timestamp()
    if not stamp.tzinfo and datetime.fromtimestamp(unix_s, zone).replace(tzinfo=None) != stamp:
        raise MicronilmError(f"the clocks skipped {stamp:%Y-%m-%d %H:%M} in {zone}; check that time, and --timezone")
    return unix_s


def find_zone(name: str) -> tzinfo | None:
    """An offset such as UTC+01:00, or an IANA name in any case and punctuation."""
    if fixed := re.fullmatch(r"(?:UTC|GMT)?([-+])([01]?\d):?([0-5]\d)?", name, re.IGNORECASE):
        offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3] or 0))
        return timezone(-offset if fixed[1] == "-" else offset)
    spelled = _words(name)
    matches = sorted(known for known in available_timezones() if _words(known) == spelled)
    return ZoneInfo(name if name in matches else matches[0]) if matches else None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _local_zone() -> tzinfo:
    import tzlocal

    try:
        return tzlocal.get_localzone()
    except (ZoneInfoNotFoundError, ValueError) as error:
        raise MicronilmError("this computer's time zone is not known; name one with --timezone") from error
