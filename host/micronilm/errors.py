"""The one family of faults that input or hardware causes. Anything else is a bug and keeps its traceback."""


class MicronilmError(Exception):
    """Its message names the cause and the next step."""


class NewerVersion(MicronilmError):
    """A stored file that is not damaged, and so must be left as it is."""

    def __init__(self, path: object) -> None:
        super().__init__(f"{path} was saved by a newer version; upgrade micronilm")


class NothingToLearn(MicronilmError):
    """No appliance has labels. What can be done about it depends on the command."""
