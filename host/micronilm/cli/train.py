"""`train`: weights of one's own for the recogniser."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from micronilm.cli.discover import WeightsFlag, kinds_in
from micronilm.cli.options import OutputFlag, ZoneFlag
from micronilm.files import Kind, check_output, refuse_to_overwrite
from micronilm.training import USUAL_STEPS

_log = logging.getLogger(__name__)


def train(
    tables: Annotated[list[Path], typer.Argument(metavar="TABLE...", help="Homes with sub-meters, named by kind.")],
    output: OutputFlag,
    add: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Learn this column as a new kind.")] = None,
    lacks: Annotated[list[str] | None, typer.Option(metavar="KIND", help="None of these homes has one.")] = None,
    weights: WeightsFlag = None,
    steps: Annotated[int, typer.Option(min=1, help="Each thousand takes about five minutes.")] = USUAL_STEPS,
    timezone: ZoneFlag = None,
) -> None:
    """Teach the recogniser your own recordings, for `discover --weights`."""
    from micronilm.discovery.recogniser.weights import refuse_the_shipped
    from micronilm.training import api

    refuse_the_shipped(output)
    refuse_to_overwrite(output, *tables, *filter(None, [weights]))
    check_output(output, Kind.WEIGHTS)
    trained = api.train(
        tables, add=kinds_in(add), lacks=kinds_in(lacks), weights=weights, steps=steps, timezone=timezone
    )
    trained.save(output)
    _log.info("Wrote %s. Score it only on homes that it has not seen.", output)
