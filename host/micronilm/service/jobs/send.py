"""Gives a board the model in use."""

from contextlib import suppress

from micronilm.board.deploy import send_model
from micronilm.board.link import BoardRefusal, Console
from micronilm.service.jobs import Answer, Job
from micronilm.service.state import MODEL


def send(job: Job) -> Answer:
    assert job.board
    route = job.board.route()
    if job.renames:  # first, or each would start a new total with new entities
        with route.console() as console:
            rename_all(console, job.renames)
    send_model(job.state / MODEL, route)
    return Answer()


def rename_all(console: Console, names: dict[str, str]) -> None:
    """A name may be free only once another has moved. One that the board never takes starts a new total."""
    waiting = dict(names)
    for _ in names:
        for name, new_name in list(waiting.items()):
            with suppress(BoardRefusal):
                console.ask(f"rename {name} -> {new_name}")
                del waiting[name]
