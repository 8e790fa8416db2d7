"""What the journal's mark keeps of the runs and the alerts (formats/service.md). Appliances go by their accounts."""

from typing import Any

from pydantic import BaseModel

STOPPED, LEFT_ON, BASE_LOAD = "stopped", "left_on", "base_load"
ALERTS = "mains"  # the account, which no appliance can have, whose event topic carries them


class Run(BaseModel):
    account: str
    since_s: int
    until_s: int = 0  # when it last drew power
    wh: int = 0
    is_over: bool = False
    is_told: bool = False  # its start, so its finish will be
    is_withdrawn: bool = False  # it is over, and was never confirmed
    kinds: list[str] = []  # if it is the recogniser's to decide. They know it again after a merge or an undo


class Alert(BaseModel):
    alert: str
    account: str
    since_s: int
    until_s: int | None = None  # when it cleared
    words: str  # that follow the appliance's name
    bar: float  # what it was judged by: a fridge's usual duty, the longest run in seconds, or the watts that clear it


class Told(BaseModel):
    runs: list[Run] = []  # of the last three days, oldest first
    alerts: list[Alert] = []  # oldest first
    unsent: list[tuple[str, dict[str, Any]]] = []  # events that wait for the broker
