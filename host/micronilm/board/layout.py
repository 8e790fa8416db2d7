"""Where things live on a board's flash.

A deploy fills the slot that is not in use and then renames a new main.py over the old one, so the board
always boots a whole release. Totals and calibration lie outside the slots.
"""

BOOT_FILE = "main.py"
SLOTS = ("slot_a", "slot_b")
SETTINGS = "settings.json"
MODEL = "model.nilm"


def boot_script(slot: str) -> str:
    return f'import sys\n\nsys.path.insert(0, "{slot}")\nimport meter.main\n\nmeter.main.run("{slot}")\n'


def active_slot(script: str) -> str | None:
    """The slot that a board's main.py starts, or None if the file is not ours."""
    return next((slot for slot in SLOTS if f'meter.main.run("{slot}")' in script), None)
