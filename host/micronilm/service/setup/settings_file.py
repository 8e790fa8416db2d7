"""The settings that the page writes, and that people may still edit."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from micronilm.service.config import Config, config_of, load_config, read_document
from micronilm.service.state import SETTINGS, State

_HEADING = "# The set-up page of `micronilm serve` wrote this. After editing it, start the service again.\n"


@dataclass(frozen=True)
class SettingsFile:
    folder: Path
    given: Mapping[str, Any] = field(default_factory=dict)  # by flags or an add-on; they overrule it
    names: Mapping[str, str] = field(default_factory=dict)  # what an add-on calls those

    @property
    def path(self) -> Path:
        return self.folder / SETTINGS

    def document(self) -> dict[str, Any]:
        return read_document(self.path) if self.path.exists() else {}

    def config(self) -> Config:
        return (
            load_config(self.path, self.given, self.names) if self.path.exists() else config_of(self.given, self.names)
        )

    def write(self, document: Mapping[str, Any], state: State) -> None:
        """A file that was edited is kept beside it, since its comments would be lost."""
        state.write(SETTINGS, (_HEADING + "\n".join(_lines(document)) + "\n").encode())


def _lines(table: Mapping[str, Any], *within: str) -> Iterator[str]:
    for key, value in table.items():
        if not isinstance(value, dict):
            yield f"{_key(key)} = {_value(value)}"
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield f"\n[{'.'.join(map(_key, (*within, key)))}]"
            yield from _lines(value, *within, key)


def _key(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else _value(key)


def _value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {_value(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")  # the one letter that only TOML escapes
