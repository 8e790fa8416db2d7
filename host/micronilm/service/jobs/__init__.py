"""The heavy work. Each job has a process of its own, so it stalls no reading and gives all its memory back.

This module, which starts them, imports nothing heavy. A job writes only to the history and to the work folder.
"""

import asyncio
import os
import sys
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from micronilm.errors import MicronilmError
from micronilm.service.config import BoardAddress, Prices
from micronilm.service.state import WORK
from micronilm.service.today import Reported
from micronilm.service.told import Alert


class Job(BaseModel):
    task: Literal["check prices", "import", "learn", "report", "send"]
    state: Path
    parts: dict[str, int] = {}  # by its name in the model that is in use, each appliance's number
    now_s: int | None = None  # unless the readings may be of any time
    quantity: str = "real"
    timezone: str | None = None
    region: str | None = None
    prices: Prices = Prices()
    folder: Path = Path()  # of the settings
    plugs: dict[str, str] = {}  # by its series in the history, the column that each is learned as
    table: Path | None = None  # to import
    board: BoardAddress | None = None  # to send to
    is_for_a_board: bool = False  # so the model must fit one
    alerts: list[Alert] = []  # for the report
    renames: dict[str, str] = {}  # of its totals
    is_awaited: bool = True  # otherwise it gives way to all else on the computer
    tally_from_s: int | None = None  # if the report is to revise the tally
    owner_spoke: bool = False
    home_changed: bool = False


class Answer(BaseModel):
    failed: bool = False
    words: str = ""
    has_model: bool = False  # a better one is in the work folder, with its home
    quantity: str | None = None  # of what was imported
    today: Reported = Reported()


async def do(job: Job) -> Answer:
    """Raises MicronilmError if it fails. Cancelling it ends the process."""
    pipe = asyncio.subprocess.PIPE
    command = sys.executable, "-P", "-m", __name__
    # So that a job that is killed litters nowhere else. A send can run beside a compile, which empties that folder.
    environment = os.environ | ({} if job.task == "send" else {"TMPDIR": str(job.state / WORK)})
    # In a session of its own, so that Ctrl-C reaches only us.
    process = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True
    )
    assert process.stdin and process.stdout
    try:
        process.stdin.write(job.model_dump_json().encode() + b"\n")
        line = await process.stdout.readline()
    finally:
        process.stdin.close()  # at which it ends itself
        await process.wait()
    if not line:
        raise MicronilmError("its process ended early, perhaps for lack of memory")
    answer = Answer.model_validate_json(line)
    if answer.failed:
        raise MicronilmError(answer.words)
    return answer
