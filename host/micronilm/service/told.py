"""What the journal's mark keeps of the runs and the alerts (formats/service.md). Appliances go by their accounts."""

from typing import Any

from pydantic import BaseModel


class Run(BaseModel):
    account: str
    since_s: int
    until_s: int = 0  # when it last drew power
    wh: int = 0
    is_over: bool = False
    is_told: bool = False  # its start, so its finish will be


class Told(BaseModel):
    runs: list[Run] = []  # of the last two days, oldest first
    unsent: list[tuple[str, dict[str, Any]]] = []  # events that wait for the broker
