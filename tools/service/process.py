"""Runs `micronilm serve` on a free port of this computer, and talks to it as its page does."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Self

from micronilm.service.state import read_token
from micronilm.service.web.login import link_for

STDIN = "[source]\nstdin = true\n"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def cpu_s(pid: int, *, of_jobs: bool = False) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[13:15] if of_jobs else fields[11:13])) / os.sysconf("SC_CLK_TCK")


def start_mosquitto(folder: Path, port: int) -> "subprocess.Popen[bytes]":
    (folder / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    broker = subprocess.Popen(["mosquitto", "-c", folder / "mosquitto.conf"], stderr=subprocess.DEVNULL)
    while broker.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            break
        time.sleep(0.1)
    return broker


def through_broker(port: int) -> str:
    """Settings for a meter on the topic `meter`."""
    return f'[source]\ntopic = "meter"\n[mqtt]\nhost = "127.0.0.1"\nport = {port}'


class Served:
    """A context manager, which can be entered again for a restart. `settings` is TOML with no [web], or None for
    the set-up page.
    """

    def __init__(self, folder: Path, settings: str | None = STDIN, *flags: object) -> None:
        self.port, self.state = free_port(), folder / "state"
        self.url = f"http://127.0.0.1:{self.port}/"
        self._config, self._log = folder / "serve.toml", folder / "serve.log"
        if settings is not None:
            self.configure(settings)
        flags = (
            *(("--port", self.port) if settings is None else ("--config", self._config)),
            "--state",
            self.state,
            *flags,
        )
        self.command = [sys.executable, "-m", "micronilm", "serve", *map(str, flags)]

    def configure(self, settings: str) -> None:
        self._config.write_text(f'timezone = "UTC"\n{settings}\n[web]\nport = {self.port}\n', "utf-8")

    def __enter__(self) -> Self:
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self.command, bufsize=0, stdin=subprocess.PIPE, stdout=log, stderr=log)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self) -> str:
        return self._log.read_text("utf-8")

    @property
    def link(self) -> str:
        return link_for(self.state)

    def wait_for_the_link(self) -> str:
        while "The page is at" not in self.log:
            assert self.process.poll() is None, self.log
            time.sleep(0.1)
        return self.link

    def write(self, lines: Iterable[object]) -> None:
        assert self.process.stdin
        for line in lines:
            self.process.stdin.write(f"{line}\n".encode())

    def finish(self) -> int:
        """Ends its input, and returns its exit code."""
        self.process.communicate(timeout=900)
        self.process.stdin = None
        return self.process.returncode

    def ask(self, path: str, body: object = None, **headers: str) -> tuple[int, str]:
        headers = {"Authorization": f"Bearer {read_token(self.state)}"} | headers
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            if body is None:
                connection.request("GET", path, headers=headers)
            else:
                connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"} | headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def say(self, word: str, **body: object) -> None:
        status, text = self.ask(f"/{word}", body)
        assert status == 200, text

    def until(self, holds: Callable[[dict[str, Any]], object] = bool, timeout_s: float = 900) -> dict[str, Any]:
        """What the page is told, with its `parts` by name, once that satisfies `holds`."""
        deadline, now = time.monotonic() + timeout_s, None
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, HTTPException):
                if (answer := self.ask("/now"))[0] in (HTTPStatus.UNAUTHORIZED, HTTPStatus.CONFLICT):
                    time.sleep(0.1)  # the token was being made, or the meter set up
                    continue
                now = dict(json.loads(answer[1]))
                now["parts"] = {part["name"]: part for part in now["parts"]}
                if holds(now):
                    return now
            time.sleep(0.1)
        raise AssertionError(f"it never happened; the page had {now}, and the log:\n{self.log}")
