"""Training examples: the board's own features at sampled readings of each version of the recording."""

import io
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from micronilm.jit import compiled, widened
from micronilm.models.batch import Ints
from micronilm.models.compiler.hmm import Sections
from micronilm.models.compiler.trees.features import CLOCK_FEATURE
from micronilm.models.compiler.trees.recording import Floats, Mask, Recording
from micronilm.models.compiler.trees.versions import SWITCH_W, versions
from nilmcore.model.trees.forest import ZERO
from nilmcore.model.trees.loader import new_trackers
from nilmcore.model.trees.lookahead import describe_ahead, next_reading
from nilmcore.model.trees.step import describe, observe
from nilmcore.model.trees.tables import Trackers
from nilmcore.sections import read_sections
from nilmformats.container import build_container

_DAY_S = 86400
_DAYS_WANTED = 400
_ROWS_WANTED = 10_000_000
_LONGEST_STRETCH = 700_000  # rows that are copied at once
_FEWEST_COPIES = 4
_MOST_COPIES = 32
_CLOCKLESS_SHARE = 0.15


@dataclass(frozen=True)
class Examples:
    features: NDArray[np.uint16]  # (examples, features)
    parts_w: Floats  # (appliances, examples)
    load_w: Floats  # the mains above its usual low
    weights: NDArray[np.float64]  # the readings that each stands for


def draw_examples(
    recording: Recording, trackers: Sections, delay: int, count: int, random: np.random.Generator
) -> Examples:
    wanted_rows = min(_DAYS_WANTED * _DAY_S // recording.period_s, _ROWS_WANTED)
    copies = int(np.clip(wanted_rows // len(recording), _FEWEST_COPIES, _MOST_COPIES))
    sections = read_sections(io.BytesIO(build_container(trackers)))
    stretches = -(-len(recording) // _LONGEST_STRETCH)
    stretch_of = np.arange(len(recording), dtype=np.int32) * stretches // len(recording)
    drawn = [
        _sample(version, widened(new_trackers(sections, delay)), count / copies / stretches, random)
        for stretch in range(stretches)
        for version in islice(versions(recording.only(stretch_of == stretch), random), copies)
    ]
    features = np.concatenate([part.features for part in drawn])
    features[random.random(len(features)) < _CLOCKLESS_SHARE, CLOCK_FEATURE] = ZERO
    return Examples(
        features,
        np.hstack([part.parts_w for part in drawn]),
        np.concatenate([part.load_w for part in drawn]),
        np.concatenate([part.weights for part in drawn]) / copies,
    )


def chances(importance: NDArray[np.float64], count: float) -> NDArray[np.float64]:
    """Probabilities in proportion to `importance`, as far as 1 allows, that add up to nearly `count`."""
    for _ in range(3):
        importance = np.minimum(1, importance * (count / max(importance.sum(), 1e-9)))
    return importance


def _sample(recording: Recording, trackers: Trackers, count: float, random: np.random.Generator) -> Examples:
    """Readings are likelier to be drawn when much is on, a rare appliance runs, or the mains has just moved."""
    mains_w = recording.mains_w.astype(np.float32)
    load_w = (mains_w - np.percentile(mains_w[::7], 5)).clip(min=0)
    parts_w = np.nan_to_num(recording.parts_w)
    rarity = (parts_w / np.sqrt(parts_w.mean(axis=1, keepdims=True) + 1)).sum(axis=0)
    moved = maximum_filter1d(np.abs(np.diff(mains_w, prepend=0)) > SWITCH_W, 3, origin=1)
    importance = (60 + load_w.clip(max=2000) + 4 * rarity.clip(max=600)) * np.where(moved, trackers.minute**0.3, 1)
    chance = chances(importance, count)
    drawn = random.random(len(chance)) < chance
    features = np.empty((drawn.sum(), len(trackers.features)), np.uint16)
    _describe_rows(trackers, recording.mains_w, recording.minutes, drawn, features)
    return Examples(features, recording.parts_w[:, drawn], load_w[drawn], 1 / chance[drawn])


@compiled
def _describe_rows(trackers: Trackers, mains_w: Ints, minutes: Ints, drawn: Mask, features: NDArray[np.uint16]) -> None:
    fed = row = example = 0
    while example < len(features):
        reading_w = next_reading(trackers, mains_w[fed] if fed < len(mains_w) else -1)
        fed += 1
        if reading_w < 0:
            continue
        observe(trackers, reading_w, minutes[min(fed, len(minutes)) - 1], row == 0)
        if drawn[row]:
            describe(trackers)
            describe_ahead(trackers)
            for feature in range(len(trackers.features)):
                features[example, feature] = trackers.features[feature]
            example += 1
        row += 1
