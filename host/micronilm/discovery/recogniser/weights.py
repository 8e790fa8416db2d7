"""The file of weights: the shipped one, or one that `train` made."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np

from micronilm.discovery.recogniser.confidence import clue_count
from micronilm.discovery.recogniser.features import Floats
from micronilm.discovery.recogniser.network import shapes
from micronilm.discovery.recogniser.scales import SCALES, Scale
from micronilm.errors import MicronilmError
from micronilm.files import WEIGHTS_MARK, Kind, replacing
from micronilm.home.kinds import ON_W

SHIPPED = Path(__file__).with_name("weights.npz")
VARIABLE = "MICRONILM_WEIGHTS"
MOST_KINDS = 32
_VERSION = 1
_MOST_BYTES = 64 << 20


@dataclass(frozen=True)
class Weights:
    on_w: Mapping[str, float]  # the network's outputs in order, each with the watts above which it counts as on
    networks: Mapping[Scale, Mapping[str, Floats]]
    slopes: Mapping[Scale, Floats]  # of the confidence, one for each clue

    @property
    def kinds(self) -> list[str]:
        return list(self.on_w)

    def save(self, path: str | PathLike[str]) -> None:
        refuse_the_shipped(Path(path))
        arrays = {f"{scale.name}/{name}": array for scale in SCALES for name, array in self.networks[scale].items()}
        arrays = {name: array.astype(np.float16) for name, array in arrays.items()}
        arrays |= {f"{scale.name}/slopes": self.slopes[scale] for scale in SCALES}
        head = {
            WEIGHTS_MARK: np.array(_VERSION),
            "kinds": np.array(self.kinds),
            "on_w": np.array([*self.on_w.values()]),
        }
        with replacing(Path(path), Kind.WEIGHTS) as scratch, scratch.open("wb") as stream:
            np.savez_compressed(stream, allow_pickle=False, **head, **arrays)


def refuse_the_shipped(output: Path) -> None:
    if output.exists() and output.samefile(SHIPPED):
        raise MicronilmError(f"{output} holds the weights that ship with micronilm; choose another file")


def chosen_weights(path: str | PathLike[str] | None = None) -> Weights:
    """From this file, or else the one that the environment names, or else the shipped one."""
    if path is None and (named := os.environ.get(VARIABLE)):
        if not Path(named).is_file():
            raise MicronilmError(f"{VARIABLE} names {named}, which is no file; correct it, or unset it")
        path = named
    return _shipped() if path is None else _loaded(Path(path))


@cache
def _shipped() -> Weights:
    return _loaded(SHIPPED)


def _loaded(path: Path) -> Weights:
    try:
        with zipfile.ZipFile(path) as archive, np.load(path) as stored:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise ValueError("too large")
            if stored[WEIGHTS_MARK] > _VERSION:
                raise MicronilmError(f"{path} was made by a newer version; upgrade micronilm")
            return _checked(stored)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise MicronilmError(f"{path} is damaged, or holds no weights; give a file from `micronilm train`") from error


def _checked(stored: Mapping[str, Floats]) -> Weights:
    on_w = dict(zip(stored["kinds"].tolist(), stored["on_w"].tolist(), strict=True))
    if list(on_w)[: len(ON_W)] != list(ON_W):
        raise ValueError("other kinds")

    def array(scale: Scale, name: str, shape: tuple[int, ...]) -> Floats:
        values = stored[f"{scale.name}/{name}"].astype(np.float32)
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(name)
        return values

    networks: dict[Scale, dict[str, Floats]] = {scale: {} for scale in SCALES}
    for scale, network in networks.items():
        for name, shape in shapes(scale, len(on_w)):
            network |= {name: array(scale, name, shape), name + ".bias": array(scale, name + ".bias", shape[:1])}
    return Weights(on_w, networks, {scale: array(scale, "slopes", (clue_count(scale),)) for scale in SCALES})
