"""Where things live on a board's flash.

A deploy fills the slot that is not in use and then renames a new main.py over the old one, so the board always boots
a whole release. Totals and calibration lie outside the slots. formats/release.md has the steps.
"""

BOOT_FILE = "main.py"
BOOT_FILE_IF_FAILED, BOOT_FILE_IF_PASSED = "main.back", "main.next"
BOOT_FILE_ON_TRIAL = "main.undo"  # what the first of those is called once the trial has begun
UNDONE = "undone.txt"
SLOTS = ("slot_a", "slot_b")
SETTINGS = "settings.json"
MODEL = "model.nilm"
CALIBRATION = "calibration.json"

# Nothing feeds the watchdog on trial, so even a release that runs on and never gives its verdict is undone.
LONGEST_TRIAL_S, LONGEST_REMOTE_TRIAL_S = 120, 300

# It relies on nothing in either release. If the chip restarts in the trial, it runs again, to say why and go back.
# A panic restarts a chip as `machine.reset` does, which the script itself calls only when it has finished.
_TRIAL_SCRIPT = """import os, sys, machine

def go_back(reason):
    try:
        with open("{undone}", "w") as stream:
            stream.write(reason)
    finally:
        os.rename("{undo}", "{boot}")

machine.WDT(timeout={watchdog_ms})
try:
    if "{undo}" in os.listdir():
        cause = machine.reset_cause()
        raise RuntimeError(
            "it hung" if cause == machine.WDT_RESET
            else "it crashed the chip with a panic" if cause == machine.HARD_RESET
            else "it lost power or was reset on trial"
        )
    os.rename("{back}", "{undo}")
    sys.path.insert(0, "{new}")
    import meter.trial

    meter.trial.run("{new}", "{old}", {came_remotely})
except KeyboardInterrupt:
    go_back("it was stopped on trial")
    raise
except Exception as error:
    sys.print_exception(error)
    try:
        go_back(str(error) if type(error) is RuntimeError else "it crashed with " + repr(error))
    finally:
        machine.reset()
machine.reset()
"""


def boot_script(slot: str) -> str:
    return f'import sys\n\nsys.path.insert(0, "{slot}")\nimport meter.main\n\nmeter.main.run("{slot}")\n'


def trial_script(new: str, old: str, came_remotely: bool) -> str:
    names = {"undone": UNDONE, "back": BOOT_FILE_IF_FAILED, "undo": BOOT_FILE_ON_TRIAL, "boot": BOOT_FILE}
    watchdog_ms = 1000 * (LONGEST_REMOTE_TRIAL_S if came_remotely else LONGEST_TRIAL_S)
    return _TRIAL_SCRIPT.format(new=new, old=old, came_remotely=came_remotely, watchdog_ms=watchdog_ms, **names)


def slot_to_try(script: str) -> str | None:
    """The slot whose trial a board's main.py begins, if it is such a script."""
    return next((slot for slot in SLOTS if f'meter.trial.run("{slot}"' in script), None)


def active_slot(script: str) -> str | None:
    """The slot that a board's main.py starts, or goes back to. None if the file is not ours."""
    if new := slot_to_try(script):
        return other_slot(new)
    return next((slot for slot in SLOTS if f'meter.main.run("{slot}")' in script), None)


def other_slot(slot: str | None) -> str:
    return SLOTS[slot == SLOTS[0]]
