"""Sends the model in use to the board that it was learned from, when the owner asks."""

import asyncio
import hashlib
import logging

from micronilm.errors import MicronilmError
from micronilm.service import jobs
from micronilm.service.sources.board import Board
from micronilm.service.state import BOARD, MODEL, State
from micronilm.service.station import Station

_log = logging.getLogger(__name__)


class Sending:
    """It can take minutes, which a phone's request would not outlast. So the page asks, and then watches `status`."""

    def __init__(self, board: Board, state: State, station: Station) -> None:
        self._board, self._state, self._station = board, state, station
        self._asked = asyncio.Event()
        self._failure = ""

    def is_offered(self) -> bool:
        return self._station.view.mode == "model" and not (self._asked.is_set() or self._station.model_is_too_large)

    def status(self) -> str:
        if self._asked.is_set():
            return "Sending. The board restarts and tries the model, which takes a few minutes…"
        if self._failure or not self._state.notes.sent_digest or not self.is_offered():
            return self._failure
        is_current = self._state.notes.sent_digest == self._model_digest()
        return "The board has this model." if is_current else "This model is newer than the board's."

    def ask(self) -> None:
        if self._station.view.mode != "model":
            raise MicronilmError("there is no model yet; wait until the appliances have been learned")
        self._asked.set()

    async def keep_sending(self) -> None:
        while True:
            await self._asked.wait()
            try:
                async with self._board.lent():
                    await self._send()
                self._failure = ""
            except (MicronilmError, OSError) as error:
                self._failure = f"Could not send the model: {error}"
            _log.info("%s", self._failure or "The board has the model")
            self._asked.clear()

    async def _send(self) -> None:
        owner, digest, parts = self._station.owner, self._model_digest(), self._station.routing.identities
        names, sent = {number: name for name, number in parts.items()}, owner.home.headings.get(BOARD, {})
        renames = {old: names[number] for old, number in sent.items() if names.get(number, old) != old}
        await jobs.do(jobs.Job(task="send", state=self._state.path, board=self._board.address, renames=renames))
        owner.home.remember(BOARD, {old: number for old, number in sent.items() if number not in names} | parts)
        owner.touch()
        self._state.notes.sent_digest = digest
        self._station.save()

    def _model_digest(self) -> str:
        return hashlib.sha256((self._state.path / MODEL).read_bytes()).hexdigest()
