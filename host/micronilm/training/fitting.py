"""Fits one network's weights, with PyTorch on one core."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from micronilm.discovery.recogniser.features import Floats, Shown
from micronilm.discovery.recogniser.network import FIRST_KIND, Arithmetic, Array, answer, shapes
from micronilm.discovery.recogniser.scales import MINUTES, QUARTERS, Scale
from micronilm.home.kinds import STRANGER
from micronilm.households.household import Recorded
from micronilm.training.examples import Example, Examples, Shares
from micronilm.training.recordings import Recording

_log = logging.getLogger(__name__)

Arrays = dict[str, Floats]

_WINDOWS_A_STEP = {MINUTES: 6, QUARTERS: 10}
_WARM_UP_STEPS = 100
_STEPS_A_REPORT = 500
_RARITY_POWER = 0.7  # a rare kind counts for more than its energy, but not for as much as a common one
_BLURRED = dict.fromkeys(("kettle", "microwave", "dishwasher", "washing_machine", "oven", "shower", "fridge"), 0.3)
# Every home has a fridge, and it hides among small things.
_EMPHASES = {
    MINUTES: {"fridge": 3, "water_heater": 1.3, "heat_pump": 1.5, STRANGER: 0.4},
    QUARTERS: {**_BLURRED, "heat_pump": 2, STRANGER: 0.5},
}
_USE_COST_A_WATT = {MINUTES: 0.012, QUARTERS: 0.03}
_SELDOM_ON = -3  # log odds
_GENTLE_RATES = (5e-4, 0.0)
_SHARES = {MINUTES: Shares(real=0.3, noise=0.05), QUARTERS: Shares(real=0.15, noise=0.03, look_alike=0.3)}


class _Torch(Arithmetic):
    maths = torch

    def dense(self, name: str, x: Array) -> Array:
        return functional.linear(x, self.weights[name], self.weights[name + ".bias"])

    def convolve(self, name: str, x: Array, dilation: int) -> Array:
        kernel = self.weights[name].unflatten(1, (1, 3, -1)).permute(0, 3, 1, 2)
        image = x[:, None].permute(0, 3, 1, 2)  # channels last, which is the layout that runs fast
        y = functional.conv2d(
            image, kernel, self.weights[name + ".bias"], padding=(0, dilation), dilation=(1, dilation)
        )
        return y.permute(0, 2, 3, 1).squeeze(1)

    def rectify(self, x: Array) -> Array:
        return x.relu()

    def softmax(self, x: Array) -> Array:
        return x.softmax(-1)

    def exact(self, x: Array) -> Array:
        return x.float()


class _Costs(NamedTuple):
    """By kind."""

    on_w: Array
    of_surprise: Array
    of_a_watt: Array


def untrained(scale: Scale, kinds: int, start: Mapping[str, Floats] | None = None) -> Arrays:
    """Random weights. With a `start` that knows fewer kinds, only those of the further kinds are."""
    random = np.random.default_rng(0)
    arrays = {}
    for name, (outputs, inputs) in shapes(scale, kinds):
        gain = 0.2 if name.endswith(("out", "up", "hints", "head")) else 1
        arrays[name] = random.normal(0, gain / inputs**0.5, (outputs, inputs)).astype(np.float32)
        arrays[name + ".bias"] = np.zeros(outputs, np.float32)
    arrays["head.bias"][FIRST_KIND::2] = _SELDOM_ON
    for name, known in (start or {}).items():
        arrays[name][tuple(map(slice, known.shape))] = known
    return arrays


def taught(
    start: Mapping[str, Floats],
    on_w: Mapping[str, float],
    scale: Scale,
    recordings: Sequence[Recording],
    recorded: Recorded,
    steps: int,
) -> Arrays:
    """A trained network goes on with real homes. Simulated ones stay in the mixture, so that they are not forgotten."""
    _log.info("Training on %s. Misassigned energy on fresh examples:", scale.name)
    examples = Examples(1, scale, list(on_w), recordings, recorded, _SHARES[scale])
    steps = steps if scale is MINUTES else -(-steps // 2)
    return trained(untrained(scale, len(on_w), start), on_w, examples, steps, _GENTLE_RATES)


def trained(
    start: Mapping[str, Floats],
    on_w: Mapping[str, float],
    examples: Examples,
    steps: int,
    rates: tuple[float, float],
    checkpoint: Path | None = None,
) -> Arrays:
    """The learning rate falls evenly from the first of `rates` to the second. A run goes on from its `checkpoint`."""
    torch.set_num_threads(1)
    weights = {name: torch.tensor(array, requires_grad=True) for name, array in start.items()}
    inner = {
        name for name, array in weights.items() if array.ndim == 2 and not name.endswith(("stem", "hints", "head"))
    }
    optimisers = (
        torch.optim.Muon([weights[name] for name in sorted(inner)], weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([array for name, array in weights.items() if name not in inner], weight_decay=0, fused=True),
    )
    costs = _costs(examples, on_w)
    precision = torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32
    tally_w = torch.zeros(2, len(on_w) + 1)
    first_step = _restored(checkpoint, weights, optimisers, examples) if checkpoint and checkpoint.exists() else 0
    for step in range(first_step, steps):
        rate = min(1, (step + 1) / _WARM_UP_STEPS) * np.interp(step, (0, steps), rates)
        window, *truth = examples.batch(_WINDOWS_A_STEP[examples.scale])
        batch = Example(Shown(*map(torch.from_numpy, window)), *map(torch.from_numpy, truth))
        loss, errors_w = _loss(weights, examples.scale, batch, costs, precision)
        loss.backward()
        if torch.nn.utils.clip_grad_norm_(weights.values(), 2.0).isfinite():
            tally_w += errors_w
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = float(rate)
                optimiser.step()
        for optimiser in optimisers:
            optimiser.zero_grad()
        if (step + 1) % _STEPS_A_REPORT == 0 or step + 1 == steps:
            figures = zip([*on_w, "solar"], (tally_w[0] / tally_w[1] / 2).tolist(), strict=True)
            _log.info("%6d  %s", step + 1, "  ".join(f"{kind} {figure:.3f}" for kind, figure in figures))
            tally_w.zero_()
            if checkpoint:
                states, unfinished = [one.state_dict() for one in optimisers], checkpoint.with_suffix(".part")
                torch.save((step + 1, weights, states, examples.dice.getstate()), unfinished)
                unfinished.replace(checkpoint)
    return {name: array.detach().numpy().copy() for name, array in weights.items()}


def _restored(
    checkpoint: Path, weights: Mapping[str, Array], optimisers: Sequence[torch.optim.Optimizer], examples: Examples
) -> int:
    """Returns the steps that were done."""
    steps, saved_weights, states, dice = torch.load(checkpoint, weights_only=False)
    for name, array in weights.items():
        array.data = saved_weights[name].data
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    examples.dice.setstate(dice)
    return int(steps)


def _costs(examples: Examples, on_w: Mapping[str, float]) -> _Costs:
    levels_w = np.array(list(on_w.values()), np.float32)
    sample = [examples.batch(10).least_w for _ in range(40)]
    on_share = np.mean([(watts > levels_w).mean(axis=(0, 1)) for watts in sample], axis=0).clip(1e-3)
    mean_w = np.mean([watts.mean(axis=(0, 1)) for watts in sample], axis=0).clip(2)
    emphasis = np.array([_EMPHASES[examples.scale].get(kind, 1) for kind in on_w])
    costs = 0.5 * emphasis / on_share**_RARITY_POWER, emphasis / 30 / (mean_w / 30) ** _RARITY_POWER
    return _Costs(*(torch.tensor(values, dtype=torch.float32) for values in (levels_w, *costs)))


def _loss(
    weights: Mapping[str, Array], scale: Scale, batch: Array, costs: _Costs, precision: Array
) -> tuple[Array, Array]:
    """Also the errors and the true totals, for each kind and for the solar power."""
    do = _Torch({name: array.to(precision) for name, array in weights.items()})
    window = batch.window._replace(features=batch.window.features.to(precision))
    found = answer(do, scale, window, batch.hints[:, None].to(precision), costs.on_w)
    is_on, is_read = (batch.least_w > costs.on_w).float(), batch.is_read[..., None]
    is_known = is_on + (batch.most_w <= costs.on_w)
    surprise = is_known * functional.binary_cross_entropy_with_logits(found.log_odds, is_on, reduction="none")
    # Without this, a kind that is hard to place learns to draw no watts, and never recovers.
    surprise = surprise + is_on * (found.if_on_w / batch.least_w.maximum(costs.on_w)).log().abs()
    error_w = is_read * ((batch.least_w - found.kinds_w).relu() + (found.kinds_w - batch.most_w).relu())
    use_error_w = batch.is_read * (found.use_w - batch.use_w).abs()
    sun_error_w = batch.is_read * (window.sun_w > 0) * (found.with_sun_w - batch.use_w).abs()
    size = (0.3 + batch.use_w.mean(1) / 1400).sqrt()  # so that the largest homes do not drown the rest
    watts_loss = (error_w.mean(1) * costs.of_a_watt).sum(1)
    watts_loss = watts_loss + _USE_COST_A_WATT[scale] * (use_error_w + 0.3 * sun_error_w).mean(1)
    misfit = (batch.is_read * ((found.total_w + 20) / (batch.use_w + 20)).log().abs()).mean()
    loss = (watts_loss / size).mean() + ((is_read * surprise).mean((0, 1)) * costs.of_surprise).sum() + misfit
    is_hidden = batch.is_read * (window.sun_w > 0)
    errors_w = torch.cat([error_w.sum((0, 1)), (is_hidden * use_error_w).sum()[None]])
    totals_w = torch.cat(
        [(is_read * batch.least_w).sum((0, 1)), (is_hidden * (batch.use_w - window.meter_w)).sum()[None]]
    )
    return loss, torch.stack([errors_w, totals_w]).detach()
