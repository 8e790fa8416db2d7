"""Runs a simulated board through a table, as fast as it goes."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from micronilm.errors import MicronilmError
from micronilm.simulator.feeds import DEFAULT_HEAP_KIB, Feed
from micronilm.simulator.flash import active_slot, trial_waits
from micronilm.simulator.process import Rig

_LONGEST_WAVEFORM_RUN_S = 2 * 86_400


def play(
    house: pd.DataFrame,
    flash: Path,
    *,
    feed: Feed | None = None,
    speed: float = 0,
    heap_kib: int = DEFAULT_HEAP_KIB,
    flaws: dict[str, float] | None = None,
) -> Iterator[bytes]:
    """The lines that the board in `flash` prints. The last holds its final, saved totals. `flaws` are the ADC's."""
    with tempfile.TemporaryDirectory() as scratch:
        rig = Rig(Path(scratch), house, heap_kib)
        feed = feed or (Feed.WATTS if rig.row_ends_s[-1] > _LONGEST_WAVEFORM_RUN_S else Feed.WAVEFORMS)
        lived_s = 0
        while (row := int(rig.row_ends_s.searchsorted(lived_s, "right"))) < len(house):
            slot, was_on_trial = active_slot(flash), trial_waits(flash)
            takes_shortcuts = not was_on_trial and (flash / str(slot) / "nilmcore").is_dir()  # `deploy`'s is linked
            options = {"slot": slot if takes_shortcuts else None, "feed": feed, "speed": speed, "flaws": flaws or {}}
            options |= {"first_row": row, "unix_s": int(house["time"].iloc[row])}
            command = [*rig.interpreter, *rig.boot_arguments(flash, options)]
            pipe = subprocess.PIPE
            with subprocess.Popen(command, cwd=flash, env=rig.environment, stdin=pipe, stdout=pipe) as board:
                assert board.stdout
                try:
                    for line in board.stdout:
                        lived_s += b'"reading"' in line
                        yield line
                except BaseException:
                    board.kill()
                    raise
            if not board.returncode:
                return
            if not (was_on_trial or trial_waits(flash)):  # an update through the broker restarts it twice
                raise MicronilmError("the firmware stopped before the table's end; its last lines say why")
