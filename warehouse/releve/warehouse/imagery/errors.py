"""The problem with imagery that need not stop a run."""

from pathlib import Path

from releve.warehouse.errors import StudyError


class UnusableImageryError(StudyError):
    """One file, or one year of a sensor, cannot be used. A run goes on with the other years."""

    def __init__(self, message: str, path: str | Path | None = None, partition: tuple[str, int] | None = None) -> None:
        super().__init__(message)
        self.path, self.partition = path, partition
