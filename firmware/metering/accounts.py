"""Decides which total goes with which name, and which totals are kept, when the names change.

An account has a name, and an id that never changes: the name that it began with. Its `past` is that id and what an
engine knows it by: `find_<identity>`, a model's own name for it, or "". One that has nothing to tell has no past.
"""

import sys

from metering.ledger import FIRST_PART

if sys.implementation.name != "micropython":
    from collections.abc import Sequence

    from metering._host import Pasts
    from metering.ledger import Ledger
    from nilmcore._host import const


MOST_PARTS = const(54)  # what fits in ledger.recent
_RETIRED = "retired"


def open_accounts(ledger: "Ledger", keys: "list[str]", identities: "Sequence[int]" = ()) -> "list[str]":
    """Give an engine's `keys`, which include "other", the accounts from FIRST_PART on, and return their names.

    `identities` are those of its finds, which come first. All the other accounts keep their totals.
    """
    growing, moves, pasts = _followed(keys, identities, ledger.keys, ledger.pasts)
    if moves or pasts != ledger.pasts or growing != ledger.keys[: len(growing)]:
        rearrange(ledger, growing, moves, pasts)
    else:  # equal names, but one copy of each in the heap
        ledger.keys[: len(growing)] = growing
        ledger.saved_wh = {key: ledger.saved_wh[key] for key in ledger.keys if key in ledger.saved_wh}
    return growing


def rearrange(ledger: "Ledger", growing: "list[str]", moves: "dict[str, str]", pasts: "Pasts") -> None:
    ledger.base_wh = None
    renamed = [moves.get(key, key) for key in ledger.keys]
    keys, wh, spare_ws = _reopened(growing, renamed, ledger.wh, ledger.spare_ws, pasts)
    saved_wh = {moves.get(key, key): total for key, total in ledger.saved_wh.items()}
    pasts = {key: pasts[key] for key in keys if key in pasts}
    # One statement, so that no Ctrl-C can land between them.
    ledger.keys, ledger.wh, ledger.spare_ws, ledger.saved_wh, ledger.pasts = keys, wh, spare_ws, saved_wh, pasts
    ledger.add(FIRST_PART + growing.index("other"), 0)  # its spare may now hold whole watt-hours


def _followed(
    keys: "list[str]", identities: "Sequence[int]", held: "list[str]", pasts: "Pasts"
) -> "tuple[list[str], dict[str, str], Pasts]":
    """For an engine's `keys`, finds first: their accounts, the renames among `held`, and the new pasts."""
    tags = [f"find_{identity}" for identity in identities]
    moves = _moves(keys, tags, held, pasts)
    pasts = {moves.get(name, name): pasts.get(name, (name, "")) for name in held if name in pasts or name in moves}
    held = [moves.get(name, name) for name in held]
    growing = keys[: len(tags)]
    for key in keys[len(tags) :]:
        growing += ([name for name in _known_as(key, pasts) if name not in keys] + [key])[:1]
    for part, name in enumerate(growing):
        account_id, source = pasts.pop(name, (name, ""))
        if name not in held:  # an account that was renamed may still have this id
            while any(past[0] == account_id for past in pasts.values()) or account_id in held:
                account_id += "+"
        if part < len(tags):
            source = tags[part]
            for other in _known_as(source, pasts):
                pasts[other] = pasts[other][0], ""
        if account_id != name or source not in ("", name):
            pasts[name] = account_id, source
    return keys if growing == keys else growing, moves, pasts


def _known_as(source: str, pasts: "Pasts") -> "list[str]":
    return [name for name in pasts if pasts[name][1] == source]


def _moves(keys: "list[str]", tags: "list[str]", held: "list[str]", pasts: "Pasts") -> "dict[str, str]":
    """A find takes its account along, unless its new name has one: then it joins that, as in a merge."""
    moves = {}
    for key, tag in zip(keys, tags):
        own = _known_as(tag, pasts) + _known_as(key, pasts) + [tag] * (tag in held)
        if own and own[0] != key:
            moves[own[0]] = key
            if key == tag and tag in held:  # what it had booked before it joined another
                moves[tag] = tag + " earlier"
    while blocked := [old for old, new in moves.items() if new in held and new not in moves]:
        del moves[blocked[0]]
    return moves


def _reopened(
    growing: "list[str]", keys: "list[str]", all_wh: "list[int]", all_spare_ws: "list[int]", pasts: "Pasts"
) -> "tuple[list[str], list[int], list[int]]":
    """The ledger's three lists, with `growing` first. What the rest had to spare goes to "other"."""
    wh, spare_ws = dict(zip(keys, all_wh[FIRST_PART:])), dict(zip(keys, all_spare_ws[FIRST_PART:]))
    spare_ws["other"] = sum(spare_ws[key] for key in keys if key == "other" or key not in growing)
    keys = _kept(growing, wh, pasts)
    return (
        keys,
        all_wh[:FIRST_PART] + [wh.get(key, 0) for key in keys],
        all_spare_ws[:FIRST_PART] + [spare_ws.get(key, 0) if key in growing else 0 for key in keys],
    )


def _kept(growing: "list[str]", wh: "dict[str, int]", pasts: "Pasts") -> "list[str]":
    """`growing`, then those in `wh` with a total or a new name. Of too many, the smallest are added up in `wh`."""
    idle = (key for key in wh if key not in growing and (wh[key] or pasts.get(key, (key,))[0] != key))
    keys = growing + sorted(idle, key=lambda key: -wh[key])
    if len(keys) <= MOST_PARTS:
        return keys
    largest = [key for key in keys if key != _RETIRED or key in growing][: MOST_PARTS - 1]
    wh[_RETIRED] = wh.get(_RETIRED, 0) + sum(wh[key] for key in keys if key not in largest and key != _RETIRED)
    return largest if _RETIRED in largest else largest + [_RETIRED]
