"""The one family of faults that input or hardware causes. Anything else is a bug and keeps its traceback."""


class MicronilmError(Exception):
    """Its message names the cause and the next step."""
