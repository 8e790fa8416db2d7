"""The page's list. Its totals always add up to the mains: a part's are its whole's, and the rest are `other`'s."""

from dataclasses import dataclass

from micronilm.home.appliances import Appliance, Home
from micronilm.service.alerts.words import appliance_in, sentence
from micronilm.service.station import Station
from micronilm.service.today import midnight_s


@dataclass
class Part:
    name: str
    id: int | None = None  # of an appliance
    watts: int | None = None  # None while it is not metered, or the mains is not known
    wh: int | None = None
    running: bool = False
    editable: bool = False
    is_named: bool = False
    confidence: int = 0  # per cent, while its name is only a guess
    description: str = ""


def parts_of(station: Station, *, is_known: bool) -> list[Part]:
    """What is metered, and then what is known of but is not in the model."""
    view, home = station.view, station.owner.home
    parts: dict[str, Part] = {}
    for place, (account, watts) in enumerate(zip(view.keys, view.watts, strict=True)):
        one = home.having(account=account)
        part = _part_for(one, home) if one else Part(account)
        part.wh, part.watts, part.running = 0, watts if is_known else None, view.runs.is_running(place) and is_known
        parts[part.name] = part
    for account, wh in station.metering.ledger.saved_wh.items():
        part = parts[account if account == "always_on" and account in parts else "other"]
        one = home.having(account=account)
        whole = home.whole(one) if wh and one and not home.is_rejected(one) else None
        if whole and (whole.label in parts or whole.is_recognised or home.is_named(whole)):
            part = parts.setdefault(whole.label, _part_for(whole, home))
        part.wh = (part.wh or 0) + wh
    for one in home.listed():
        parts.setdefault(one.label, _part_for(one, home))
    return sorted(parts.values(), key=lambda part: (part.wh is None, not part.editable))


def runs_today(station: Station) -> list[dict[str, object]]:
    """Newest first, with any that went on past midnight."""
    home, since_s = station.owner.home, midnight_s(station.diary.now_s(), station.zone)
    listed: list[dict[str, object]] = []
    for run in sorted(station.diary.told.runs, key=lambda run: -run.since_s):
        one = home.having(account=run.account)
        if one and not (home.is_rejected(one) or run.is_withdrawn) and (run.until_s > since_s or not run.is_over):
            whole, until_s = home.whole(one), run.until_s if run.is_over else None
            listed.append(
                {"id": whole.identity, "name": whole.label, "since_s": run.since_s, "until_s": until_s, "wh": run.wh}
            )
    return listed


def alerts_now(station: Station) -> list[dict[str, object]]:
    home, listed = station.owner.home, list[dict[str, object]]()
    for alert in station.diary.standing_alerts():
        identity = whole.identity if (whole := appliance_in(alert, home)) else None
        listed.append({"alert": alert.alert, "id": identity, "since_s": alert.since_s, "words": sentence(alert, home)})
    return listed


def put_away(home: Home) -> list[dict[str, object]]:
    """What the owner has merged or rejected, and can take back."""
    return [
        {"id": one.identity, "name": one.label, "part_of": home.whole(one).label if one.part_of else None}
        for one in home.put_away()
    ]


def _part_for(one: Appliance, home: Home) -> Part:
    is_named = home.is_vouched_for(one)
    guess = 0 if home.is_named(one) else one.confidence
    return Part(
        one.label, one.identity, editable=True, is_named=is_named, confidence=guess, description=one.description
    )
