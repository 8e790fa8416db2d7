"""Works out which subjects must be announced and which removed, from a stored roll of those that have entities.

Asking the broker for the discovery messages that it retains would bring them all at once, which is more than a board's
radio can spare. formats/roll.md has the file.
"""

import sys
from binascii import crc32

from metering.home_assistant.subjects import DISABLED, code_of, subject_for, subjects

if sys.implementation.name != "micropython":
    from collections.abc import Iterator

    from metering._host import Storage
    from metering.ledger import Ledger
    from metering.view import View
    from nilmcore._host import const

ROLL_PATH = "announced.txt"
_HEADING = b"#1\n"
_LONGEST_LINE_BYTES = const(64)
_SUBJECT_LETTERS = b"abcdefghijklmnopqrstuvwxyz0123456789_-"
_MINOR_PERCENT = const(2)  # of the home's energy


def survey(view: "View", marks: "dict[int, int]", owed: "list[int]") -> bool:
    """Bring `marks` up to date, and add the subjects that changed to `owed`. True if any has changed or gone.

    By the code of each subject, `marks` has the code of its title and entities, and whether it is disabled.
    """
    before = marks.copy()
    marks.clear()
    minor: list[str] = []
    for find, account_id in zip(view.finds, view.ids):
        if not find.name and not find.confidence and find.percent <= _MINOR_PERCENT:
            minor += subject_for(account_id), f"find-{find.identity}"
    for subject, title, state in subjects(view):
        code = code_of(subject)
        mark = before.get(code, -1)
        marks[code] = code_of(title + "+" * ("event" in state)) | (subject in minor) & mark  # once enabled, it stays so
        if marks[code] != mark and code not in owed:
            owed.append(code)
    return marks != before


def stale_subjects(ledger: "Ledger", marks: "dict[int, int]") -> "list[str]":
    """Those on the roll that are gone, or are to be enabled, for which Home Assistant must make them again."""
    stale = []
    for line in _stored_lines(ledger.storage, _likely_lines(ledger)):
        subject = line.strip(b"!\n")
        if subject and not subject.strip(_SUBJECT_LETTERS):
            mark = marks.get(code_of(subject.decode()))
            if mark is None or (line.startswith(b"!") and not mark & DISABLED):
                stale.append(subject.decode())
    return stale


def record(storage: "Storage", view: "View", marks: "dict[int, int]") -> None:
    """Call it once the stale subjects have been removed, and before new ones are announced."""
    if _checksum(_stored_lines(storage, iter(()))) != _checksum(_lines(view, marks)):
        try:
            storage.replace(ROLL_PATH, _HEADING, *_lines(view, marks))
        except OSError:
            pass  # the same are then removed again, which does no harm


def _lines(view: "View", marks: "dict[int, int]") -> "Iterator[bytes]":
    for subject, _, _ in subjects(view):
        yield ("!" * (marks[code_of(subject)] & DISABLED) + subject + "\n").encode()


def _stored_lines(storage: "Storage", otherwise: "Iterator[bytes]") -> "Iterator[bytes]":
    try:
        if stream := storage.read(ROLL_PATH):
            with stream:
                if stream.readline(_LONGEST_LINE_BYTES) == _HEADING:
                    while line := stream.readline(_LONGEST_LINE_BYTES):
                        yield line
                    return
    except OSError:
        pass
    yield from otherwise


def _likely_lines(ledger: "Ledger") -> "Iterator[bytes]":
    """Without a roll, as after release 0.2.0 or a restore, the totals tell of the subjects that there have been."""
    for key in ledger.keys:
        account_id, source = ledger.pasts.get(key, (key, key))
        yield subject_for(account_id).encode()
        if source.startswith("find_"):
            yield b"find-" + source[5:].encode()


def _checksum(lines: "Iterator[bytes]") -> int:
    checksum = 0
    for line in lines:
        checksum = crc32(line, checksum)
    return checksum
