"""Takes the name that was typed into a find's text entity."""

import sys

from metering.home_assistant.subjects import LONGEST_STATE

if sys.implementation.name != "micropython":
    from metering.books import Metering


def take_name(metering: "Metering", topic: bytes, name: bytes) -> "tuple[str, str] | None":
    """Returns the find's subject and the reason, if the name is refused."""
    view = metering.view
    for find in view.finds:
        subject = f"find-{find.identity}"
        if topic == f"micronilm/{view.node}/{subject}/set".encode():
            try:
                metering.name_find(find.identity, name.decode().strip())
            except UnicodeError:
                return subject, "Not named: that is not UTF-8 text, or is far too long"
            except ValueError as error:
                return subject, f"Not named: {error}"[:LONGEST_STATE]
            break
    return None
