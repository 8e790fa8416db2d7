"""The console's `finds`, `name`, `forget` and `listen`."""

import sys

from metering.discovery_engine import described
from nilmcore.discovery import finds

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.console import Board


def obey(board: "Board", word: str, rest: str) -> "dict[str, Any]":
    if board.metering.view.mode != "discovery":
        raise ValueError("this board is not discovering appliances; run `micronilm deploy --discover`")
    engine: Any = board.metering.engine
    if word == "finds":
        shown = [described(find) for find in finds.listed(engine.learner)]
        return {"finds": shown, "probation": [described(find) for find in finds.on_probation(engine.learner)]}
    if word == "listen":
        if rest:
            engine.listen("" if rest == "-" else rest)
        elif engine.refusal:
            raise ValueError(engine.refusal)
        return {"listening": engine.listening_s > 0, "heard": engine.heard}
    if word == "forget":
        identity = finds.lookup(engine.learner, rest)
        finds.forget(engine.learner, identity)
        board.metering.save()
        return {"id": identity}
    find, _, name = rest.partition(" ")
    return {"id": board.metering.name_find(finds.lookup(engine.learner, find), name), "name": name.strip()}
