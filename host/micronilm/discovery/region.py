"""Which name map names a home's finds."""

from micronilm.discovery.labels import LabelMap
from nilmcore.discovery.learner import Learner
from nilmcore.discovery.traits import EITHER_REGION


def map_for(learner: Learner, maps: dict[str, LabelMap]) -> LabelMap:
    """The one map that was given. With a choice of regions, the suggester judges by the home's finds as they come."""
    return next(iter(maps.values())) if len(maps) == 1 else LabelMap((), EITHER_REGION)
