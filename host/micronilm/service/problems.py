"""The service's view, which also logs each problem."""

import logging
from collections.abc import Callable

from metering.view import View

_log = logging.getLogger(__name__)


class LoggedView(View):
    def __init__(self, node: str, quantity: str) -> None:
        super().__init__(node, quantity)
        self.is_watched = True  # a replay passes too quickly for that, so it tells of each problem once, at its end
        self.labels: Callable[[], list[str]] = list  # of the accounts that grow
        self._standing: dict[object, str] = {}
        self._told: set[str] = set()
        self._met: dict[str, None] = {}  # and not told, in order

    def complain(self, problem: str, source: object) -> None:
        super().complain(problem, source)
        if problem:
            self._standing[source] = problem
        else:
            self._standing.pop(source, None)

    def arrange(self, keys: list[str], names: list[str], appliances: int, ids: list[str] | None = None) -> None:
        super().arrange(keys, self.labels(), appliances, ids)

    def tell(self) -> None:
        """A problem that has been put right since the last call is never told."""
        self._met |= {problem: None for problem in self._standing.values() if problem not in self._told}
        if self.is_watched:
            for problem in self._met:
                _log.warning("Problem: %s", problem)
            if self._told and not self._standing:
                _log.info("All is well again")
            self._told, self._met = set(self._standing.values()), {}
