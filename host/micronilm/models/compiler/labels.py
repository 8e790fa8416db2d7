"""All that is known of a home, as appliance columns. A plug outranks the owner, who outranks the recogniser."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from micronilm.discovery.api import Discovery, discover
from micronilm.errors import NothingToLearn
from micronilm.home.appliances import Appliance, Home
from micronilm.home.kinds import kind_called
from micronilm.home.names import meaning
from micronilm.models.methods import Origin
from micronilm.table.flows import supply_of
from micronilm.table.frames import appliance_names
from micronilm.wording import listed
from nilmcore.limits import MOST_APPLIANCES

_log = logging.getLogger(__name__)

_SAME_APPLIANCE = 0.5  # the correlation from which a find is what a plug measures, whatever the plug is called


@dataclass(frozen=True)
class Label:
    origin: Origin
    kind: str  # one of the recogniser's, or ""


def labelled(
    table: pd.DataFrame, home: Home | Discovery | None, *, fill: bool, timezone: str | None
) -> tuple[pd.DataFrame, list[Label]]:
    """The table with the columns that it lacked, and a label for each of its appliances in turn."""
    plugs = appliance_names(table)
    origin = Origin.RESULT if {"always_on", "other"} & {*table.columns} else Origin.PLUG
    labels = [Label(origin, kind_called(name)) for name in plugs]
    recognising = fill or not plugs
    if not recognising and not home:
        return table, labels
    found = home if isinstance(home, Discovery) else discover(supply_of(table), finds=home, timezone=timezone)
    found_w, metered = found.table.set_index("time").reindex(table["time"]).set_axis(table.index), table[plugs]
    room_w = (table["mains"] - metered.sum(axis=1)).clip(lower=0)
    assert found.home
    vouched = [one for one in found.finds if found.home.is_vouched_for(one)]
    recognised = [one for one in found.finds if recognising and one.is_recognised and one not in vouched]
    taken: dict[int, pd.Series[float]] = {}
    for one in vouched + recognised:
        watts = found_w[one.label]
        if plug := _plug_on(one, watts, metered):
            _log.info("The plug %r stands for what was found as %s.", plug, one.label)
        elif not watts.any():
            _log.warning("Left out %s, which was not found in these readings.", one.label)
        elif len(plugs) + len(taken) == MOST_APPLIANCES:
            _log.warning("Left out %s, as a model holds %d appliances at most.", one.label, MOST_APPLIANCES)
        else:
            taken[one.identity] = watts.clip(upper=room_w).astype(np.float32)
            room_w -= taken[one.identity].fillna(0)
    added = [one for one in found.finds if one.identity in taken]  # in an order that no name changes
    for one in added:
        kind = kind_called(one.label) or kind_called(one.kind)
        labels.append(Label(Origin.OWNER if one in vouched else Origin.RECOGNISER, kind))
    if not labels:
        raise NothingToLearn(
            "no appliance was recognised in the mains, which takes two days of readings at least; give a longer "
            "history, add plugs, or name what `micronilm discover --save` finds and give that file to --finds"
        )
    if not added:
        _log.info("Nothing was found to learn beside %s.", listed(plugs))
    return table.assign(**{one.short_label: taken[one.identity] for one in added}), labels


def _plug_on(one: Appliance, watts: "pd.Series[float]", metered: pd.DataFrame) -> str:
    """The plug that measures this find, or "". An owner who named two of a kind apart means two."""
    for plug, plug_w in metered.items():
        is_its_kind = not one.name and one.kind and kind_called(str(plug)) == one.kind
        is_namesake = meaning(str(plug)) in (meaning(one.label), meaning(one.short_label))
        with np.errstate(invalid="ignore", divide="ignore"):  # a plug that never moved correlates with nothing
            if is_its_kind or is_namesake or watts.corr(plug_w) > _SAME_APPLIANCE:
                return str(plug)
    return ""
