"""The errors that users are meant to read."""


class PinstripeError(Exception):
    """Stops the command. Its message is one line that names the cause."""


class ConflictError(PinstripeError):
    """Someone else, or a run, has changed what a reviewer was looking at."""


class PhotoError(Exception):
    """One photo cannot be used. The run counts it under `reason` and goes on."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
