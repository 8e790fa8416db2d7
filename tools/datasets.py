"""Where the real recordings are. Their licences keep them out of the repository."""

import os
from pathlib import Path

DATA = Path(os.environ.get("MICRONILM_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")


def recording(name: str) -> Path:
    """The table called, for example, `houses/redd1`."""
    path = DATA / f"{name}.csv.gz"
    if not path.is_file():
        raise SystemExit(f"{path} is missing; set MICRONILM_DATA to the folder of recordings")
    return path
