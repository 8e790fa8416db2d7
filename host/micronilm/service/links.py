"""Keeps up a link to a broker, to Home Assistant or to a board."""

import asyncio
import math
from abc import ABC, abstractmethod

from metering.view import View
from micronilm.errors import MicronilmError
from micronilm.service.state import Notes

_LONGEST_RETRY_S = 8


class Down(MicronilmError):
    """It may only be restarting."""


class Refused(Down):
    """It answered, and will not have our login."""


class Unwelcome(Refused):
    """And asking again could get this computer's address banned."""


class Link(ABC):
    """One that has never worked is set up wrongly, and stops the service. One that has is waited for."""

    def __init__(self, address: str, notes: Notes, view: View) -> None:
        self.settled = asyncio.Event()  # it is up, or is being waited for
        self.caught_up = asyncio.Event()  # the past that it has, if any, is stored as far as it can be
        self._address, self._notes, self._view = address, notes, view
        self._retry_s = 1

    @property
    def has_worked(self) -> bool:
        return self._address in self._notes.reached

    async def keep_up(self) -> None:
        while True:
            try:
                await self._converse()
            except Down as error:
                if not self.has_worked:
                    raise
                if isinstance(error, Refused) and not self.settled.is_set():
                    raise
                self._view.complain(str(error), self)
                self.settled.set()
                await asyncio.sleep(math.inf if isinstance(error, Unwelcome) else self._retry_s)
                self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)

    @abstractmethod
    async def _converse(self) -> None:
        """Connects, calls `_is_up`, and goes on until it raises Down."""

    def _is_up(self) -> None:
        if not self.has_worked:
            self._notes.reached.append(self._address)
        self._view.complain("", self)
        self._retry_s = 1
        self.settled.set()
