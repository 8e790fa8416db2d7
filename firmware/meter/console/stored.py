"""The console's `history`."""

import sys
from binascii import b2a_base64

from meter.history import extent, records

if sys.implementation.name != "micropython":
    from typing import Any

    from nilmcore._host import const


_RECORDS_A_REPLY = const(8)


def stored(place: str) -> "dict[str, Any]":
    if not place:
        first, end = extent()
        return {"first": first, "end": end}
    if not place.isdigit() or len(place) > 9:
        raise ValueError("use: history [PLACE]")
    return {"records": [b2a_base64(record)[:-1].decode() for record in records(int(place), _RECORDS_A_REPLY)]}
