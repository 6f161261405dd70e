"""What a check has found so far."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from releve.warehouse.errors import StudyError


@dataclass
class Findings:
    understood: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[StudyError] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [str(error) for error in self.errors]

    def say(self, line: str) -> None:
        self.understood.append(line)

    def run(self, check: Callable[..., None], *subject: Any) -> bool:
        """Run one check and keep its problem, so that a user learns of all at once. Returns whether it passed."""
        try:
            check(self, *subject)
        except StudyError as error:
            if str(error) not in self.problems:
                self.errors.append(error)
            return False
        return True

    def raise_problems(self) -> None:
        if self.problems:
            raise StudyError("\n\n".join(self.problems))
