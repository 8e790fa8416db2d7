"""Gives one of a model's appliances another name."""

import sys

from metering.accounts import rearrange
from nilmcore.discovery.names import name_fault

if sys.implementation.name != "micropython":
    from metering.ledger import Ledger
    from metering.view import View


def rename(ledger: "Ledger", view: "View", model_keys: "list[str]", name: str, new_name: str) -> None:
    """The ledger remembers the model's own name too, so a later model may use either."""
    appliances = view.keys[: view.appliances]
    if view.mode != "model":
        raise ValueError("this meter has no model; its finds take their names from `name`")
    if name not in appliances:
        raise ValueError("there is no appliance `" + name + "`; give one of: " + ", ".join(appliances))
    if fault := name_fault(new_name) if new_name else "give the new name too":
        raise ValueError(fault)
    key = model_keys[appliances.index(name)]
    if new_name != name and (new_name in ledger.booked_wh() or (new_name != key and new_name in model_keys)):
        raise ValueError("`" + new_name + "` has a total of its own; choose another name")
    pasts = dict(ledger.pasts)
    pasts[new_name] = pasts.pop(name, (name,))[0], key
    rearrange(ledger, [new_name if one == name else one for one in view.keys], {name: new_name}, pasts)
