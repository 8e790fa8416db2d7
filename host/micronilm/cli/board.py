"""`flash`, `deploy` and `calibrate`."""

from typing import Annotated

import typer

Port = Annotated[
    str | None,
    typer.Option("--port", metavar="PORT", help="The board's serial port. Found by itself if there is only one."),
]
