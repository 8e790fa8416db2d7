"""Builds a model twice: a pilot without some rows, to choose settings on those, and then the real one from all."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.models.batch import BatchAlwaysOn, Ints, decoded
from micronilm.models.changes import usual_limits
from micronilm.models.closeness import ON_WATTS
from micronilm.models.compiler.hmm import Sections
from micronilm.models.compiler.labels import Label
from micronilm.models.compiler.run_rules import blank_run_rules, run_rules
from micronilm.models.compiler.trees.boosting import TREE_BYTES
from micronilm.models.compiler.trees.examples import draw_examples
from micronilm.models.compiler.trees.features import tracker_sections
from micronilm.models.compiler.trees.forests import Plan, grow_forests
from micronilm.models.compiler.trees.recording import Recording, clean_recording
from micronilm.models.compiler.trees.rules import Rules
from micronilm.models.compiler.trees.states import States, count_hmm, find_cuts, presence_gains
from micronilm.models.compiler.trees.validation import Trial, held_out_rows
from micronilm.models.model_file import NOT_SCORED, ModelFile
from micronilm.progress import progress
from micronilm.table.frames import appliance_names
from nilmcore.model.loader import Model
from nilmformats.container import build_container, file_bytes

_log = logging.getLogger(__name__)

_SEED = 0
_EXAMPLES = 300_000
_EXAMPLES_A_MINUTE = 16  # a short recording has only so much to teach
_PILOT_SHARE = 0.12
_FEWEST_ROWS_TO_VALIDATE = 200
_OFTEN_MISSED = 0.3  # misassigned energy on the held-out rows
_FEWEST_TREES_TO_BE_SURE = 50  # for each appliance; with fewer, what is there would often be in doubt
_MOST_TREES = 1500  # for the host, which has no limit on memory

# A board's budget is for the file and for the heap that decoding and booking take; see tools/heap.
_DECODER_BYTES = 5500
_APPLIANCE_BYTES = 300
_LOOK_AHEAD_BYTES = 3000
_FOREST_SECTION_BYTES = 58  # the headings of the forests' six sections, and TOFF's last item
_LEVEL_BYTES = 14  # TOFF, BIAS and STEP
_LEAST_SWING_W = 4  # a lamp changes by more, and a standby load by less


def compile_trees(
    table: pd.DataFrame, labels: Sequence[Label], period_s: int, delay: int, head: Sections, most_bytes: float
) -> ModelFile:
    """A model with the sections in `head`, of at most `most_bytes`, that looks `delay` readings ahead."""
    recording = clean_recording(table, labels, period_s)
    for name, part_w in zip(appliance_names(table), recording.parts_w, strict=True):
        known_w = part_w[~np.isnan(part_w)]
        if len(known_w) and known_w.max() <= ON_WATTS and np.ptp(known_w) < _LEAST_SWING_W:
            _log.warning("%s never ran in the recording, so the model cannot know it when it does.", name)
    most_bytes -= _DECODER_BYTES + _APPLIANCE_BYTES * len(recording.parts_w)
    most_bytes -= _LOOK_AHEAD_BYTES + 2 * delay if delay else 0
    rules = Rules.usual(len(recording.parts_w))
    plans = _first_plans(recording)
    head = head | blank_run_rules(len(plans)) | {b"HELD": np.full(2 * len(plans), NOT_SCORED, np.uint16)}
    with progress("Compiling", 2 + 2 * _PILOT_SHARE) as advance:
        builder = _Builder(head, delay, most_bytes, advance)
        if len(recording) >= _FEWEST_ROWS_TO_VALIDATE:
            held = held_out_rows(recording)
            teaching = recording.only(~held)
            trial = Trial(builder.sections(teaching, _first_plans(teaching), _PILOT_SHARE), recording.only(held))
            rules = trial.choose_rules()
            plans = trial.revise(plans, rules)
            head[b"HELD"] = trial.scores(rules)
        sections = rules.applied_to(builder.sections(recording, plans, 1))
        model = ModelFile(build_container(sections)).core
        watts = decoded(model, recording.minutes, recording.mains_w, recording.follows_gap, len(plans))
        sections |= run_rules(model, table["time"].to_numpy(np.int64), recording, watts)
        sections |= _watch_section(model, recording, watts, errors=sections[b"HELD"][::2])
        return ModelFile(build_container(sections))


def _watch_section(model: Model, recording: Recording, watts: Ints, errors: NDArray[np.uint16]) -> Sections:
    """What is usual is what this very model books, mistakes and all."""
    _, other_w = BatchAlwaysOn(model).split(recording.mains_w, watts)
    often_missed = np.flatnonzero((errors >= 1000 * _OFTEN_MISSED) & (errors != NOT_SCORED)).tolist()
    limits = usual_limits(watts, other_w, recording.period_s, often_missed)
    return {} if limits is None else {b"WTCH": limits}


def _first_plans(recording: Recording) -> list[Plan]:
    return [Plan(States.between(find_cuts(part_w), part_w)) for part_w in recording.parts_w]


@dataclass(frozen=True)
class _Builder:
    head: Sections
    delay: int
    most_bytes: float
    advance: Callable[[float], None]

    def sections(self, recording: Recording, plans: Sequence[Plan], effort: float) -> Sections:
        """All but the rules, from `effort` of the usual number of examples."""
        random = np.random.default_rng(_SEED)
        trackers = tracker_sections(recording, self.delay)
        states = [plan.states for plan in plans]
        sections = self.head | count_hmm(recording, states) | presence_gains(recording, states) | trackers
        fixed_bytes = file_bytes(Rules.usual(len(plans)).applied_to(sections))
        fixed_bytes += _FOREST_SECTION_BYTES + _LEVEL_BYTES * len(sections[b"PEAK"])
        trees = int(min((self.most_bytes - fixed_bytes) / TREE_BYTES, _MOST_TREES))
        if trees < _FEWEST_TREES_TO_BE_SURE * len(plans):
            del sections[b"SEEN"]
        minutes = len(recording) * min(recording.period_s / 60, 1)
        count = max(round(effort * min(_EXAMPLES, _EXAMPLES_A_MINUTE * minutes)), 1000)
        examples = draw_examples(recording, trackers, self.delay, count, random)
        self.advance(effort)
        forests = grow_forests(examples, plans, trees, random)
        self.advance(effort)
        return sections | forests
