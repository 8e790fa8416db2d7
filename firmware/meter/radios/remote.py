"""Obeys the owner's requests from the broker, and no one else's (formats/remote.md)."""

import json
import os
import sys

from meter.console.commands import answer
from meter.heap import drop_overlays
from meter.installer import call
from meter.radios.envelope import opened, send

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.console import Board
    from meter.radios.mqtt import Client
    from nilmcore._host import const

_CHALLENGE_BYTES = const(8)
_CHALLENGE_S = const(120)  # a request that was held back for longer is stale


def serve(client: "Client", owner: "Any", board: "Board", message: bytes, now_s: int) -> None:
    """`owner` is the broker's `Owner`."""
    request = opened(owner.key, message)
    if request is None:
        return
    expired = now_s >= owner.expires_s
    fresh = not expired and request[:_CHALLENGE_BYTES] == owner.challenge
    if fresh or expired:
        owner.challenge, owner.expires_s = os.urandom(_CHALLENGE_BYTES), now_s + _CHALLENGE_S
    reply = _obey(board, request[_CHALLENGE_BYTES:]) if fresh else None
    drop_overlays()  # the reply takes their place
    send(client, owner.topic[:-2] + b"out", owner.key, message, owner.challenge, reply)


def _obey(board: "Board", line: bytes) -> "dict[str, Any]":
    if not line.startswith(b"["):
        return answer(board, line)
    try:
        return {"result": call(*json.loads(line))}
    except Exception as error:
        return {"error": type(error).__name__ + ": " + str(error)}
