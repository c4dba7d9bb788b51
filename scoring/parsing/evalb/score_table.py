"""The rows of evalb's report, by either set of rules."""

from collections.abc import Callable
from dataclasses import dataclass

from scoring.report import Evidence
from scoring.text.ranges import Array

# The values of the column "status".
VALID = 0
ERROR = 1
SKIP = 2

COUNT_COLUMNS = ("matched", "gold", "predicted", "crossing", "words", "correct_tags")
COLUMNS = ("length", "status", *COUNT_COLUMNS)


@dataclass(frozen=True)
class ScoreTable:
    columns: dict[str, Array]
    """The COLUMNS, with a row for each sentence."""
    is_included: Array
    """Which rows count towards the totals."""
    build_evidence: Callable[[int], Evidence]
    messages: list[str]
    """The lines for standard error."""
    is_aborted: bool = False
    """Whether evalb's rules stopped at the line after the last row."""

    def __len__(self) -> int:
        return len(self.is_included)

    def sum_column(self, name: str, rows: Array | bool = True) -> int:
        """Return the total of the included sentences that the mask `rows` selects."""
        return int(self.columns[name].sum(where=self.is_included & rows))
