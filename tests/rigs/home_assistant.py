"""Home Assistant's own core in a subprocess, driven as its frontend drives it: over the websocket API, with a token."""

import itertools
import json
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from websockets.sync.client import connect

from rigs.broker import PASSWORD, USER
from tools.home_assistant import install

_CORE = Path(install.__file__).with_name("core.py")
_PATIENCE_S = 120
_ROWS_AT_ONCE = 300  # the time that the recorder takes to store a batch grows with its square


class HomeAssistantCore:
    """A context manager. Entering it again restarts Home Assistant, with its registries, history and tokens.

    `url` and `token` let other programs in. With a `broker` from rigs.broker, the MQTT integration is set up.
    """

    def __init__(self, folder, broker=None, automations=()):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        folder.mkdir(exist_ok=True)
        mqtt = broker and {"broker": "127.0.0.1", "port": broker.port, "username": USER, "password": PASSWORD}
        self.url = f"http://127.0.0.1:{port}"
        self._options = {"folder": str(folder), "port": port, "mqtt": mqtt and mqtt | {"protocol": "5"}}
        self._options["automations"] = automations
        self._log = folder / "warnings.log"
        self._ids = itertools.count(1)

    def __enter__(self):
        command = [install.find_python(), "-I", _CORE, json.dumps(self._options)]
        pipe = subprocess.PIPE
        with ExitStack() as stack:
            log = stack.enter_context(self._log.open("a"))
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True)
            stack.callback(self._stop, process)
            self.token = process.stdout.readline().strip()
            assert self.token, "Home Assistant did not start"
            address = self.url.replace("http", "ws") + "/api/websocket"
            self._socket = stack.enter_context(connect(address, max_size=None, proxy=None))
            assert self._receive()["type"] == "auth_required"
            self._socket.send(json.dumps({"type": "auth", "access_token": self.token}))
            assert self._receive()["type"] == "auth_ok"
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def ask(self, command, **fields):
        """The result of any websocket command that answers once, such as "energy/validate"."""
        self._socket.send(json.dumps({"id": next(self._ids), "type": command, **fields}))
        reply = self._receive()
        assert reply["success"], reply["error"]
        return reply["result"]

    def act(self, action, entity_id, **data):
        """As in act("text.set_value", "text.find_1_name", value="kettle")."""
        domain, service = action.split(".")
        self.ask("call_service", domain=domain, service=service, service_data={"entity_id": entity_id, **data})

    def entities(self):
        """Each one's `state` and `attributes`, by entity id."""
        return {entity["entity_id"]: entity for entity in self.ask("get_states")}

    def state(self, entity_id):
        return self.entities().get(entity_id, {}).get("state")

    def history(self, entity_id, since="2000-01-01T00:00:00Z"):
        """What the recorder holds, as (unix_s, state)."""
        rows = self.ask("history/history_during_period", start_time=since, entity_ids=[entity_id], no_attributes=True)
        return [(row["lu"], row["s"]) for row in rows.get(entity_id, [])]

    def record(self, entity_id, readings, **attributes):
        """Gives an entity a past: `readings` are (unix_s, state), oldest first. A repeated state is not recorded."""
        rows = [(float(unix_s), str(state)) for unix_s, state in readings]
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            batch = rows[first : first + _ROWS_AT_ONCE]
            self.ask("rig/record", entity_id=entity_id, readings=batch, attributes=attributes)

    def compile_statistics(self, since_s=None):
        """Does now what the recorder does after each five minutes, for those from `since_s` to the present one."""
        self.ask("rig/compile_statistics", since_s=int(since_s or time.time()))

    def warnings(self):
        """All that it has logged, at the level of a warning or above."""
        return self._log.read_text()

    def _receive(self):
        return json.loads(self._socket.recv(_PATIENCE_S))

    def _stop(self, process):
        try:
            process.communicate(timeout=_PATIENCE_S)
        finally:
            process.kill()
            print(self.warnings())  # shown if the test fails
