"""Takes over a folder of release 0.2.0, in which the ledger, the plugs and the board each went by names."""

from metering.accounts import rearrange
from metering.engine import Engine
from metering.ledger import Ledger
from micronilm.home.appliances import Fate, Home
from micronilm.service.owner import Owner
from micronilm.service.routing import PULSES, appliance_called, appliances_of
from micronilm.service.state import BOARD, Notes


def upgrade(owner: Owner, notes: Notes, ledger: Ledger, engine: Engine, key: str) -> None:
    """The home is saved before the ledger and the notes, so this can be cut short and done again."""
    home, earlier = owner.home, notes.model_extra or {}
    ids = {name: ledger.pasts.get(name, (name,))[0] for name in ledger.keys if name not in ("always_on", "other")}
    if engine.finds and PULSES not in home.headings:  # so that finds, and not plugs, get the finds' numbers
        appliances_of(engine, key, home)
        owner.touch()
    for series, name in earlier.pop("plug_names", {}).items():
        if not home.having(plug=series):
            home.add(name=name or series, plug=series, is_seen=False, fate=Fate.OWN if name else Fate.REJECTED)
            home.join_namesakes()
            owner.touch()
    if ids and not any(one.account for one in home.appliances):
        _claim_totals(home, ledger, ids, engine, key)
        owner.touch()
    if sent := earlier.pop("sent_names", {}):
        home.remember(BOARD, {sent[one.account]: one.identity for one in home.appliances if one.account in sent})
        owner.touch()
    if ledger.pasts:
        rearrange(ledger, ["other"], ids, {})


def _claim_totals(home: Home, ledger: Ledger, ids: dict[str, str], engine: Engine, key: str) -> None:
    """Each appliance's account becomes the id that Home Assistant knows it by."""
    names = engine.keys[: engine.appliances]
    if engine.mode == "model":
        renamed = {own: name for name, (_, own) in ledger.pasts.items() if name not in names}
        parts = {own: home.having(plug=own) or appliance_called(home, renamed.get(own, own)) for own in names}
        home.remember(key, {own: one.identity for own, one in parts.items()})
        names = [renamed.get(own, own) for own in names]
    metered = dict(zip(names, appliances_of(engine, key, home), strict=True))
    for name in sorted(ids, key=lambda name: not home.labelled(name)):
        if one := home.labelled(name) or metered.get(name) or home.called(name):
            if one.account:  # this total is from before a merge
                one = home.add(fate=Fate.ABSORBED, part_of=one.identity, is_seen=False)
            one.account = ids[name]
