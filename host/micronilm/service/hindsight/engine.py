"""The model, as `serve` runs it: its answer is shown at once, and booked only when the recogniser has been over it."""

from collections import deque
from collections.abc import Callable, Sequence

from metering.model_engine import ModelEngine
from metering.view import View
from micronilm.home.appliances import Appliance, Home
from micronilm.models.methods import Origin
from micronilm.models.model_file import ModelFile
from micronilm.service.hindsight.looking import Lookout
from micronilm.service.hindsight.sources import kinds_of
from nilmcore.model.decoder import Decoder
from nilmcore.periods import share_out

_HELD_S = 55 * 60
_HELD_UNDER_PANELS_S = 35 * 60  # whose estimate has taken up to 20 minutes already


class Reviewed(ModelEngine):
    advice = "the home will be learned again"

    def __init__(self, model: ModelFile, view: View, lookout: Lookout, note_parts: Callable[[], None]) -> None:
        super().__init__(Decoder(model.core))
        self._origins, self._view, self._lookout, self._note_parts = model.origins, view, lookout, note_parts
        self._kinds: dict[int, list[str]] = {}  # by part, if the recogniser answers for it
        self._held: deque[tuple[int, list[int]]] = deque()  # each the middle of a period, and the first answer
        self._minute_s, self._shares = 0, dict[int, float]()

    @property
    def held_s(self) -> tuple[int, int]:
        return (self._held[0][0], self._held[-1][0] + self.period_s) if self._held else (0, 0)

    def follow(self, home: Home, wholes: Sequence[Appliance]) -> dict[str, list[str]]:
        """Given whose each part is. Returns the kinds of the accounts that the recogniser answers for."""
        answered: dict[str, list[str]] = {}
        self._kinds = {}
        for part, (whole, origin) in enumerate(zip(wholes, self._origins.values(), strict=True)):
            if origin in (Origin.RECOGNISER, Origin.OWNER) and (kinds := kinds_of(home, whole)):
                self._kinds[part] = [] if whole.account in answered else kinds  # two parts that are merged
                answered[whole.account] = kinds
        return answered

    def step(self, mean_w: int, minute_of_day: int) -> Sequence[int] | None:
        if parts := super().step(mean_w, minute_of_day):
            self._held.append(((self._view.unix_s or 0) - self.delay_s - self.period_s // 2, [*parts]))
        held_s = _HELD_UNDER_PANELS_S if self._lookout.sun.panels else _HELD_S
        if len(self._held) * self.period_s > held_s * bool(self._kinds):
            return self._reviewed(*self._held.popleft())
        return None

    def drain(self) -> Sequence[int] | None:
        if not self._held:
            return super().drain()
        self._note_parts()  # or the journal would spread all that waits evenly over its minutes
        return self._reviewed(*self._held.popleft())

    def _reviewed(self, unix_s: int, first_w: list[int]) -> Sequence[int]:
        """What the model alone knows of keeps its answer. The rest share what that leaves."""
        if self._kinds and not 0 <= unix_s - self._minute_s < 60:
            self._minute_s = unix_s // 60 * 60
            self._shares = self._shares_in(self._minute_s)
        if not (self._kinds and self._shares):
            return first_w
        mains_w, count = sum(first_w), self.appliances
        own_w = [0 if part in self._kinds else watts for part, watts in enumerate(first_w[:count])]
        wanted_w, given_w = [round(self._shares.get(part, 0) * mains_w) for part in range(count + 1)], [0] * count
        left_w = share_out(wanted_w, count, mains_w - sum(own_w), given_w)
        always_on_w = min(wanted_w[count], left_w)
        return [*map(sum, zip(own_w, given_w, strict=True)), always_on_w, left_w - always_on_w]

    def _shares_in(self, minute_s: int) -> dict[int, float]:
        """Of the home's use, by part, with what is always on. There are none if the recogniser has not seen it."""
        look = self._lookout.look_back_at(minute_s + 60)
        if not look or minute_s not in look.starts_s:
            return {}
        at = look.starts_s.searchsorted(minute_s)
        watts = {part: look.watts_of(kinds)[at] for part, kinds in self._kinds.items()}
        watts[self.appliances] = look.always_on_w[at]
        return {part: float(part_w / max(look.estimate.use_w[at], 1)) for part, part_w in watts.items()}
