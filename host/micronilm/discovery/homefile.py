"""The file of finds: a head start for a board, and all else that is known of the home. Imports nothing heavy."""

import json
from array import array
from collections.abc import Iterable
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from micronilm.discovery.home import Column, Home, Mark, columns_of
from micronilm.discovery.labels import load_map
from micronilm.discovery.recogniser.kinds import kind_called
from micronilm.errors import MicronilmError, NewerVersion
from micronilm.files import Kind, check_output, replacing
from nilmcore.discovery import finds, saved
from nilmcore.discovery.learner import Learner
from nilmcore.sections import ModelError, read_sections
from nilmformats.container import build_container

_HOME = b"HOME"
_HOME_VERSION = 1


def blank_learner(region: str | PathLike[str] = "europe", period_s: int = 1, quantity: str = "real") -> Learner:
    """A learner that knows only its label map."""
    learner = Learner(period_s, quantity)
    learner.rules, learner.labels = load_map(region).tables()
    return learner


def learner_bytes(learner: Learner) -> bytes:
    return build_container(saved.sections(learner))


def load_home(path: str | PathLike[str]) -> Home:
    with open(path, "rb") as stream:
        try:
            sections = read_sections(stream)
            said = sections.pop(_HOME, None)
            learner = saved.load(sections)
        except ModelError as error:
            raise MicronilmError(f"{path}: {error}") from error
    if said is None:  # from a board, or from a release that stored only finds
        waiting = [
            Column(find.identity, find.suggestion, find.confidence, find.name, description=find.description)
            for find in finds.on_probation(learner)
        ]
        return Home(learner, columns_of(learner) + waiting)
    try:
        return _parsed(learner, said, path)
    except (ValueError, KeyError, TypeError) as error:
        raise MicronilmError(f"{path}: the file is damaged (HOME); copy it again, or make it again") from error


def _parsed(learner: Learner, said: "array[int]", path: str | PathLike[str]) -> Home:
    fields = json.loads(bytes(said))
    if fields["version"] > _HOME_VERSION:
        raise NewerVersion(path)
    home = Home(learner, [Column(**column) for column in fields["columns"]])
    home.declare(fields["has"], fields["lacks"])
    home.marks = [Mark(**mark) for mark in fields["marks"]]
    if not all(isinstance(column.kind, str) for column in home.columns):  # weights of one's own add kinds
        raise ValueError("no kind")
    return home


def write_home(path: str | PathLike[str], home: Home) -> None:
    """For a home that was read from this file. Any other goes through `save_home`."""
    said = {"version": _HOME_VERSION, "has": home.has, "lacks": home.lacks}
    said |= {"columns": [*map(asdict, home.columns)], "marks": [*map(asdict, home.marks)]}
    with replacing(Path(path), Kind.FINDS) as scratch:
        scratch.write_bytes(build_container({**saved.sections(home.learner), _HOME: json.dumps(said).encode()}))


def save_home(path: str | PathLike[str], home: Home) -> None:
    check_home_output(Path(path), home)
    write_home(path, home)


def check_home_output(path: Path, home: Home | None, declared: Iterable[str] = ()) -> None:
    """Refuses to replace another kind of file, or one in which the owner said something that `home` leaves out."""
    check_output(path, Kind.FINDS)
    kept = {(kind_called(kind),) for kind in declared} | (_said(home) if home else set())
    if path.is_file() and path.stat().st_size and _said(load_home(path)) - kept:
        raise MicronilmError(
            f"{path} holds names that you gave, or what you said of the home; "
            f"go on from it with `--finds {path}`, save to another file, or delete that one first"
        )


def _said(home: Home) -> set[object]:
    names = {column.name for column in home.columns if column.name}
    marks = {(mark.name, mark.since_s, mark.until_s) for mark in home.marks}
    return {*names, *marks, *((kind_called(kind),) for kind in (*home.has, *home.lacks))}
