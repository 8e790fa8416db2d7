"""A client of Home Assistant's websocket API."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

import aiohttp

from micronilm.service.config import HomeAssistant, tls_context
from micronilm.service.links import Down, Unwelcome
from micronilm.table.units import DAY_S, HOUR_S

RECORDED_S = 28 * DAY_S  # the most that is asked of a recorder; it keeps ten days, unless it is told otherwise

_PATIENCE_S = 15
_HEARTBEAT_S = 20
_LARGEST_MESSAGE_BYTES = 32 << 20


class Declined(Down):
    """Home Assistant would not do one thing that it was asked."""

    def __init__(self, command: str, error: dict[str, str]) -> None:
        self.code = error["code"]
        advice = "; give the token of an administrator" * (self.code == "unauthorized")
        super().__init__(f"Home Assistant declined {command}: {error['message']}{advice}")


class Connection:
    """For one thing at a time: a question and its answer, or one subscription's events."""

    def __init__(self, socket: "aiohttp.ClientWebSocketResponse[Any]") -> None:
        self._socket = socket
        self._ids = itertools.count(1)

    async def ask(self, command: str, **fields: object) -> Any:
        await self._socket.send_json({"id": next(self._ids), "type": command, **fields})
        reply = await self.receive()
        if not reply["success"]:
            raise Declined(command, reply["error"])
        return reply["result"]

    async def receive(self) -> Any:
        message = await self._socket.receive()
        if message.type != aiohttp.WSMsgType.TEXT:
            raise ConnectionError("the connection closed")
        return message.json()

    async def changes(self) -> dict[str, Any]:
        """The next after `subscribe_entities`, by entity. The first holds all that there are."""
        event = (await self.receive())["event"]
        states = event.get("a", {}) | {gone: {"s": "unavailable"} for gone in event.get("r", [])}
        return dict(states | {entity: change.get("+", {}) for entity, change in event.get("c", {}).items()})

    async def dashboard(self) -> dict[str, Any]:
        """The Energy dashboard's preferences. One that was never set up has none."""
        try:
            return dict(await self.ask("energy/get_prefs"))
        except Declined as error:
            if error.code not in ("not_found", "unknown_command"):
                raise
        return {"energy_sources": [], "device_consumption": []}

    async def recorded(self, entity: str, first_s: int, end_s: int, *, with_start: bool) -> list[Any]:
        """Its states with their attributes; if `with_start`, also the one that it had already."""
        rows = await self.ask(
            "history/history_during_period",
            start_time=iso_time(first_s - 0.001),  # both ends are left out
            end_time=iso_time(end_s),
            entity_ids=[entity],
            include_start_time_state=with_start,
            significant_changes_only=False,
        )
        return list(rows.get(entity, []))

    async def statistics(
        self,
        statistic: str,
        period_s: int,
        first_s: int,
        end_s: float,
        units: Mapping[str, str],
        types: Sequence[str] = ("change", "mean", "min", "max"),
    ) -> dict[int, Any]:
        """By when each hour or each five minutes begins. With no `units`, they are in the entity's present one."""
        rows = await self.ask(
            "recorder/statistics_during_period",
            start_time=iso_time(first_s),
            end_time=iso_time(end_s),
            statistic_ids=[statistic],
            period="hour" if period_s == HOUR_S else "5minute",
            units=units,
            types=types,
        )
        return {row["start"] // 1000: row for row in rows.get(statistic, [])}


def iso_time(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).isoformat()


def unit_in(attributes: dict[str, Any]) -> str:
    return str(attributes.get("unit_of_measurement") or "")


@asynccontextmanager
async def connected(settings: HomeAssistant, called: Callable[..., str]) -> AsyncIterator[Connection]:
    url = settings.url.rstrip("/")
    address = url if url.endswith("/websocket") else f"{url}/api/websocket"
    tls, timeout = tls_context(settings.ca_file), aiohttp.ClientTimeout(_PATIENCE_S)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout) as session,
            session.ws_connect(address, ssl=tls, heartbeat=_HEARTBEAT_S, max_msg_size=_LARGEST_MESSAGE_BYTES) as socket,
        ):
            connection = Connection(socket)
            async with asyncio.timeout(_PATIENCE_S):
                await connection.receive()
                await socket.send_json({"type": "auth", "access_token": settings.token})
                if (await connection.receive())["type"] != "auth_ok":
                    advice = f"renew {called('home_assistant.token')}, and try again"
                    raise Unwelcome(f"Home Assistant at {url} refused the token; {advice}")
            yield connection
    except aiohttp.ClientConnectorCertificateError:
        raise Down(f"the certificate of {url} is not trusted; check {called('home_assistant.ca_file')}") from None
    except aiohttp.WSServerHandshakeError:
        raise Down(f"{url} did not answer as Home Assistant; check {called('home_assistant.url')}") from None
    except (aiohttp.ClientError, OSError):
        raise Down(
            f"cannot reach Home Assistant at {url}; check that it runs, and {called('home_assistant.url')}"
        ) from None
