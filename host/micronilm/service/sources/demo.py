"""A simulated home, with a week behind it, played at its own pace."""

import asyncio

from micronilm.service.feed import Feed
from micronilm.service.history import MAINS, History
from micronilm.service.readings.series import PLAIN
from micronilm.table.units import DAY_S

_PAST_DAYS = 7
_DAYS = 14  # and then it repeats
_PERIOD_S = 5


class Demo:
    def __init__(self, feed: Feed) -> None:
        from micronilm.households.homes import simulate_home

        self._feed = feed
        self._watts: list[int] = simulate_home(_DAYS, _PERIOD_S)["mains"].tolist()

    def store_the_past(self, history: History) -> None:
        now_s = self._feed.clock.unix_s()
        for unix_s in range(now_s - _PAST_DAYS * DAY_S, now_s, _PERIOD_S):
            history.add(MAINS, unix_s, _PERIOD_S, self._watts_at(unix_s))
        history.save()

    async def play(self) -> None:
        while True:
            self._feed.hear(PLAIN, self._watts_at(self._feed.clock.unix_s()))
            await asyncio.sleep(1)

    def _watts_at(self, unix_s: int) -> int:
        return self._watts[unix_s // _PERIOD_S % len(self._watts)]
