"""The errors that users see."""


class InputError(Exception):
    """A file or graph that cannot be checked. The message names the file and the cause."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
