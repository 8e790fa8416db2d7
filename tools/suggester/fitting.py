"""Fits the suggester's three layers to the share of each find's energy that is each kind's, and rounds them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from nilmcore.discovery.habits import HABITS
from nilmcore.discovery.suggester import EVEN_SCORE, SHARED_UNITS, WEIGHT_SHIFT
from nilmcore.discovery.weights import KINDS
from tools.suggester.examples import REGION_TRAITS, Example
from tools.suggester.weights_file import ONE, Layer

_UNITS = (48, 32)
_WEIGHT_ONE = 1 << WEIGHT_SHIFT
_MOST_WEIGHT = 127 / _WEIGHT_ONE
_HOMES_A_STEP = 48
_STEPS = 12_000
# The simulator knows a pulse's size, which the first traits give, far better than the habits and clutter around it.
_SIZE_TRAITS = 6
_SIZE_NOISE, _OTHER_NOISE = 0.04, 0.17
_HABIT_TRAITS = slice(REGION_TRAITS.start - HABITS, REGION_TRAITS.start)
_NOTED_TRAIT = _HABIT_TRAITS.start - 1
_WITHOUT_HABITS = 0.04  # of finds, as if from an old file
_FAVOURED = [KINDS.index("car_charger"), KINDS.index("heat_pump")]  # simulated about twice as often as they are owned


class _Network(nn.Module):  # type: ignore[misc]
    def __init__(self, traits: int) -> None:
        super().__init__()
        sizes = ((traits, _UNITS[0]), (_UNITS[0] + SHARED_UNITS, _UNITS[1]), (_UNITS[1], len(KINDS)))
        self.layers = [nn.Linear(*size) for size in sizes]
        self.registered = nn.ModuleList(self.layers)

    def forward(self, traits: Tensor, homes: Tensor) -> Tensor:
        """A row for each find, and the number of its home in this step."""
        alone = self.layers[0](traits).clamp(0, 255 / ONE)
        shared = torch.zeros(_HOMES_A_STEP, SHARED_UNITS).scatter_reduce(
            0, homes[:, None].expand(-1, SHARED_UNITS), alone[:, :SHARED_UNITS], "amax"
        )
        hidden = self.layers[1](torch.cat([alone, shared[homes]], 1)).clamp(0, 255 / ONE)
        logits: Tensor = self.layers[2](hidden)
        return logits


def fit(examples: Sequence[Example], seed: int) -> tuple[list[Layer], bytes]:
    """The layers, and the habits that stand in for a find's own."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    homes = [home for home in examples if len(home.booked)]
    told = _padded([home.told for home in homes])
    present = _padded([np.ones_like(home.booked) for home in homes]) > 0
    # A fridge that runs while a heat pump does agrees with the heat pump's meter too, but is not switched with it.
    shares = _padded([(home.right + home.switched) / 2 / home.booked.clip(1e-9)[:, None] for home in homes])
    importance = _padded([home.booked for home in homes]).clamp(max=0.2).sqrt()
    importance *= torch.tensor([0.5 ** np.count_nonzero(home.true[_FAVOURED]) for home in homes])[:, None]
    importance, shares = importance[..., None] * ~shares.isnan(), shares.nan_to_num()
    centres, scales = told[present].mean(0).round(), told[present].std(0).clamp(ONE / 3, ONE)
    noise = torch.where(torch.arange(len(centres)) < _SIZE_TRAITS, _SIZE_NOISE, _OTHER_NOISE)
    network = _Network(len(centres))
    limits = (_MOST_WEIGHT * scales / ONE, _MOST_WEIGHT, _MOST_WEIGHT)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.012, total_steps=_STEPS)
    for _ in range(_STEPS):
        batch = torch.randint(len(homes), (_HOMES_A_STEP,))
        places, finds = present[batch].nonzero(as_tuple=True)
        rows = batch[places], finds
        traits = (_partly_unknown(told[rows], places, centres) - centres) / scales
        logits = network(traits + noise * torch.randn_like(traits), places)
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.binary_cross_entropy_with_logits(logits, shares[rows], importance[rows]))
        optimiser.step()
        schedule.step()
        for layer, limit in zip(network.layers, limits, strict=True):
            layer.weight.data.clamp_(-limit, limit)
    first, second, last = network.layers
    first.weight.data *= ONE / scales
    layers = [_rounded(first, centres, 0), _rounded(second, None, 0), _rounded(last, None, EVEN_SCORE)]
    return layers, bytes(centres[_HABIT_TRAITS].int().tolist())


def _partly_unknown(traits: Tensor, homes: Tensor, centres: Tensor) -> Tensor:
    """Every second home's region is not given, and a few finds have no habits."""
    traits[:, REGION_TRAITS] *= (homes % 2)[:, None]
    bare = (torch.rand(len(traits)) < _WITHOUT_HABITS).nonzero()[:, 0]
    traits[bare, _HABIT_TRAITS], traits[bare, _NOTED_TRAIT] = centres[_HABIT_TRAITS], 0
    return traits


def _padded(tables: Sequence[np.ndarray]) -> Tensor:
    return nn.utils.rnn.pad_sequence([torch.tensor(table, dtype=torch.float32) for table in tables], batch_first=True)


def _rounded(layer: nn.Linear, centres: Tensor | None, offset: int) -> Layer:
    weights = (layer.weight.data * _WEIGHT_ONE).round()
    biases = (layer.bias.data * ONE + offset + 0.5) * _WEIGHT_ONE  # the half makes the board's shift round
    if centres is not None:
        biases -= weights @ centres
    return bytes((weights + 128).int().flatten().tolist()), tuple(biases.round().int().tolist())
