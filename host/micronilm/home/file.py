"""The home file: what a learner has learned, and all else that is known of the home (formats/home.md)."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from micronilm.errors import MicronilmError, NewerVersion
from micronilm.files import Kind, check_output, replacing
from micronilm.home.appliances import Appliance, Fate, Home, Mark
from micronilm.home.head_start import pin
from micronilm.home.kinds import kind_called
from nilmcore.discovery import finds, saved
from nilmcore.discovery.learner import Learner
from nilmcore.sections import ModelError, read_sections
from nilmformats.container import build_container

HOME_SECTION = b"HOME"
EARLIER = "earlier"  # the headings of results from before a home remembered each
_VERSION = 2


def load_home(path: str | PathLike[str]) -> Home:
    with open(path, "rb") as stream:
        try:
            return home_in(read_sections(stream), path)
        except ModelError as error:
            raise MicronilmError(f"{path}: {error}") from error


def home_in(sections: dict[bytes, Any], path: str | PathLike[str]) -> Home:
    said = sections.pop(HOME_SECTION, None)
    learner = saved.load(sections)
    try:
        fields = _of_finds(learner) if said is None else json.loads(bytes(said))
        if fields["version"] > _VERSION:
            raise NewerVersion(path)
        return _parsed(learner, fields) if fields["version"] == _VERSION else _of_version_1(learner, fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise MicronilmError(f"{path}: the file is damaged (HOME); copy it again, or make it again") from error


def _parsed(learner: Learner, fields: dict[str, Any]) -> Home:
    appliances = [Appliance(**one | {"fate": Fate(one["fate"])}) for one in fields["appliances"]]
    marks = [Mark(**mark) for mark in fields["marks"]]
    return Home(learner, appliances, fields["has"], fields["lacks"], marks, fields["headings"])


def _of_finds(learner: Learner) -> dict[str, Any]:
    """A board's file, or that of a release that stored only finds, as version 1 would have had it."""
    keys = "identity", "suggestion", "confidence", "name", "description"
    found = finds.listed(learner) + finds.on_probation(learner)
    columns = [{key: getattr(find, key) for key in keys} for find in found]
    return {"version": 1, "columns": columns, "has": [], "lacks": [], "marks": []}


def _of_version_1(learner: Learner, fields: dict[str, Any]) -> Home:
    """There a column had its find's number, and columns and marks of one name were one appliance."""
    home = Home(learner)
    headings: dict[str, int] = {}
    home.declare(fields["has"], fields["lacks"])
    for column in fields["columns"]:
        number, labels = column.pop("identity"), column.pop("earlier_labels", [])
        one = home.add(number, find=number * (number in (*learner.identities, *learner.memory.hidden)), **column)
        headings |= dict.fromkeys([*labels, one.unnamed_label, one.label], one.identity)
    home.join_namesakes()
    for part in home.put_away():
        part.name = ""
    for mark in fields["marks"]:
        home.marks.append(Mark(home.marked_as(mark["name"]).identity, mark["since_s"], mark["until_s"]))
    home.remember(EARLIER, headings)
    pin(learner, ())
    return home


def home_bytes(home: Home) -> bytes:
    said = {"version": _VERSION, "has": home.has, "lacks": home.lacks, "headings": home.headings}
    said |= {"appliances": [*map(asdict, home.appliances)], "marks": [*map(asdict, home.marks)]}
    return build_container({**saved.sections(home.learner), HOME_SECTION: json.dumps(said).encode()})


def write_home(path: str | PathLike[str], home: Home) -> None:
    """For a home that was read from this file. Any other goes through `save_home`."""
    with replacing(Path(path), Kind.FINDS) as scratch:
        scratch.write_bytes(home_bytes(home))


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
    """A kind stands for whatever was said of it, since `--has` and `--lacks` may change that."""
    kinds = {(kind_called(kind),) for kind in (*home.has, *home.lacked_kinds)}
    rejected = (one for one in home.appliances if one.fate == Fate.REJECTED and one.kind not in home.lacked_kinds)
    spoken_of = (*filter(home.is_named, home.appliances), *rejected)
    return {*kinds, *(one.name or one.identity for one in spoken_of), *((m.since_s, m.until_s) for m in home.marks)}
