"""`inspect`: what a model file holds. Needs none of the numerical libraries."""

from dataclasses import dataclass
from math import prod

from micronilm.models.methods import Origin
from micronilm.models.model_file import NOT_SCORED, ModelFile, ModelSource, as_model
from micronilm.profiles import board_names, load_board

_INDISTINCT = 0.4  # misassigned energy; "always off" scores 0.5


@dataclass(frozen=True)
class HeldOut:
    """How an appliance did on rows that the compiler kept from its pilot model."""

    misassigned: float
    energy_ratio: float  # estimated over true

    @property
    def told_apart(self) -> bool:
        return self.misassigned < _INDISTINCT


@dataclass(frozen=True)
class Summary:
    method: str
    quantity: str
    period_s: int
    delay_s: int
    levels_w: dict[str, list[int]]  # by appliance
    origins: dict[str, Origin]  # of each appliance's labels
    held_out: dict[str, HeldOut]  # for the appliances that could be scored against a plug
    indistinct: list[str]  # the appliances whose labels, of any origin, the model could not follow
    super_states: int
    possible_super_states: int
    transitions: int
    file_bytes: int
    boards: list[str]  # those that it fits


def inspect(model: ModelSource) -> Summary:
    model = as_model(model)
    core = model.core
    first, watts = core.levels.first, core.levels.watts
    levels_w = {name: list(watts[first[index] : first[index + 1]]) for index, name in enumerate(core.names)}
    scores = _held_out(model)
    return Summary(
        method=core.method,
        quantity=core.quantity,
        period_s=core.period_s,
        delay_s=core.delay * core.period_s,
        levels_w=levels_w,
        origins=model.origins,
        held_out={name: score for name, score in scores.items() if model.origins[name].is_measured},
        indistinct=[name for name, score in scores.items() if not score.told_apart],
        super_states=core.hmm.states,
        possible_super_states=prod(map(len, levels_w.values())),
        transitions=len(core.hmm.sources),
        file_bytes=len(model.data),
        boards=[name for name in board_names() if len(model.data) <= load_board(name).model_bytes],
    )


def _held_out(model: ModelFile) -> dict[str, HeldOut]:
    if model.held_out is None:
        return {}
    scores = zip(model.core.names, model.held_out[::2], model.held_out[1::2], strict=True)
    return {name: HeldOut(error / 1000, ratio / 1000) for name, error, ratio in scores if error != NOT_SCORED}
