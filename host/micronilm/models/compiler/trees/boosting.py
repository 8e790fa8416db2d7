"""Grows forests with LightGBM, and turns them into the board's complete trees. No other file knows the library."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from nilmcore.model.trees.forest import LEAF_ZERO, SPLITS, ZERO

try:
    import lightgbm
except OSError as error:
    raise MicronilmError(
        "LightGBM cannot find the OpenMP library; install it with `brew install libomp` on macOS "
        "or `apt install libgomp1` on Debian and Ubuntu"
    ) from error

TREE_BYTES = 3 * SPLITS + SPLITS + 1
_DEPTH = 4
_NEVER = 65535  # a cut that nothing exceeds

# Features are binned here, finely near zero and in steps of 6% beyond, since quantiles would lump the rare high ones.
_VALUES = np.arange(65536) - ZERO
_BINS = np.rint(np.sign(_VALUES) * 16 * np.log1p(np.abs(_VALUES) / 30) + _VALUES.clip(-4, 4)).astype(np.float32)

_SETTINGS = {
    "verbose": -1,
    "num_threads": 1,  # forests grow side by side instead, so the bytes do not depend on the number of cores
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "enable_bundle": False,
    "is_enable_sparse": False,
    "use_missing": False,
    "boost_from_average": False,
    "max_depth": _DEPTH,
    "num_leaves": SPLITS + 1,
    "feature_fraction": 0.33,
    "lambda_l2": 5,
    "min_data_in_leaf": 10,
    "min_sum_hessian_in_leaf": 1,
    "max_delta_step": 2,
    "fair_c": 0.5,
}
_ROWS_TO_FIND_BINS = 15_000
_CLASSIFIER_PACE = 1.5  # the learning rate is this over the root of the number of trees
_REGRESSOR_PACE = 0.95
_FASTEST_RATE = 0.6  # times max_delta_step, this keeps a leaf within a byte


@dataclass(frozen=True)
class Forest:
    """Each array has a row for each tree."""

    bias: int
    tested: NDArray[np.uint8]
    cuts: NDArray[np.uint16]
    leaves: NDArray[np.uint8]


@dataclass(frozen=True)
class Lesson:
    """What one forest is to learn: true or false, or a real number, at some of the examples."""

    rows: NDArray[np.int64]
    labels: NDArray[Any]
    weights: NDArray[np.float64]
    trees: int
    hidden: tuple[int, ...] = ()  # features that it may not test


class _Binned(lightgbm.Sequence):
    """LightGBM takes floats, and so is given a few rows at a time."""

    def __init__(self, features: NDArray[np.uint16]) -> None:
        self._features = features

    def __getitem__(self, rows: int | slice | list[int]) -> NDArray[np.float32]:
        return np.asarray(_BINS[self._features[rows]])

    def __len__(self) -> int:
        return len(self._features)


class Booster:
    """Bins the examples once for all forests."""

    def __init__(self, features: NDArray[np.uint16]) -> None:
        self._features = features.shape[1]
        sample = lightgbm.Dataset(_BINS[features[:: 1 + len(features) // _ROWS_TO_FIND_BINS]], params=_SETTINGS)
        labels = np.zeros(len(features))
        self._examples = lightgbm.Dataset(_Binned(features), labels, reference=sample, params=_SETTINGS).construct()

    def classifier(self, lesson: Lesson) -> Forest:
        """Its score is log-odds in 64ths of a bit."""
        true, false = (lesson.weights[lesson.labels == label].sum() + 1e-3 for label in (True, False))
        trees = lesson.trees if 0 < lesson.labels.sum() < len(lesson.labels) else 0
        return self._grow(lesson, trees, "binary", _CLASSIFIER_PACE, np.log(true / false), 64 / np.log(2))

    def regressor(self, lesson: Lesson) -> Forest:
        """Its score is about the median label, in 64ths."""
        return self._grow(lesson, lesson.trees if len(lesson.rows) else 0, "fair", _REGRESSOR_PACE, 0, 64)

    def _grow(self, lesson: Lesson, trees: int, objective: str, pace: float, start: float, scale: float) -> Forest:
        grown = []
        if trees:
            examples = self._examples.subset(lesson.rows.tolist()).construct()
            examples.set_label(lesson.labels).set_weight(lesson.weights).set_init_score(
                np.full(len(lesson.rows), start)
            )
            settings = _SETTINGS | {
                "objective": objective,
                "learning_rate": min(_FASTEST_RATE, pace / trees**0.5),
                "feature_contri": [float(feature not in lesson.hidden) for feature in range(self._features)],
            }
            grown = [
                tree["tree_structure"] for tree in lightgbm.train(settings, examples, trees).dump_model()["tree_info"]
            ]
        grown = [root for root in grown if "threshold" in root]
        forest = Forest(
            ZERO + round(start * scale),
            np.zeros((len(grown), SPLITS), np.uint8),
            np.full((len(grown), SPLITS), _NEVER, np.uint16),
            np.full((len(grown), SPLITS + 1), LEAF_ZERO, np.uint8),
        )
        for tree, root in enumerate(grown):
            _lay_out(root, forest, tree, 0, scale)
        return forest


def _lay_out(node: dict[str, Any], forest: Forest, tree: int, place: int, scale: float) -> None:
    """Copy a node to `place` in a complete tree. An early leaf slides down the left, under cuts never passed."""
    if place >= SPLITS:
        forest.leaves[tree, place - SPLITS] = LEAF_ZERO + round(node["leaf_value"] * scale)
    elif "threshold" not in node:
        _lay_out(node, forest, tree, 2 * place + 1, scale)
    else:
        forest.tested[tree, place] = node["split_feature"]
        forest.cuts[tree, place] = np.searchsorted(_BINS, np.float32(node["threshold"]), side="right") - 1
        _lay_out(node["left_child"], forest, tree, 2 * place + 1, scale)
        _lay_out(node["right_child"], forest, tree, 2 * place + 2, scale)
