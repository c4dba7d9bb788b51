"""The options of the `chunking` task, which `ChunkerEvaluator` shares."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from scoring.chunking.metrics import build_metrics
from scoring.errors import Refused
from scoring.options import Options

DEFAULT_MAX_DIFFERING = 0.25
MAX_NBEST = 10_000
LAST_COLUMN = -1
EVALUATION_METRICS = {
    "chunks": ("f_measure", "precision", "recall"),
    "nbest": ("mean_reciprocal_rank", "coverage"),
    "confidence": ("average_precision", "max_f_measure", "break_even"),
}
"""The main metrics of each evaluation, by its key in JSON Lines."""


class ChunkingOptions(Options):
    rank_by: str = Field(
        "f_measure", description="The metric that ranks, such as mean_reciprocal_rank or average_precision."
    )
    scheme: Literal["any", "IOB1", "IOB2", "IOBES", "BILOU", "BMES", "BMEWO"] = Field(
        "any", description="The tag scheme: IOB1, IOB2, IOBES, BILOU, BMES or BMEWO. A tag outside it is rejected."
    )
    strict: bool = Field(False, description="Drop chunks with an ill-formed tag, in gold too.")
    token_column: int = Field(1, ge=1, le=100, description="The column of the tokens, from 1.")
    tag_column: int = Field(LAST_COLUMN, ge=-100, le=100, description="The column of the tags, from 1; -1 is the last.")
    max_nbest: int = Field(64, ge=1, le=MAX_NBEST, description="How many chunkings of an n-best list are examined.")
    max_nbest_report: int = Field(8, ge=0, description="How many of them a case report shows.")
    max_candidates: int = Field(128, ge=1, le=10**6, description="How many scored chunks of a sentence count.")
    precision_at: tuple[Annotated[int, Field(ge=1, le=10**9)], ...] = Field(
        (5, 10, 25, 100, 500), max_length=20, description="The values of k for precision at k, separated by commas."
    )
    max_differing: float = Field(
        DEFAULT_MAX_DIFFERING,
        ge=0,
        le=1,
        description="The share of tokens that may differ from the input before a file is rejected.",
    )

    @field_validator("scheme", mode="before")
    @classmethod
    def _normalize_scheme(cls, name: Any) -> Any:
        return name.upper() if isinstance(name, str) and name != "any" else name

    @field_validator("precision_at", mode="before")
    @classmethod
    def _split_precision_at(cls, value: Any) -> Any:
        return str(value).split(",") if isinstance(value, str | int) else value

    @field_validator("tag_column")
    @classmethod
    def _validate_tag_column(cls, column: int, info: ValidationInfo) -> int:
        if column in (0, info.data.get("token_column")):
            raise ValueError("should differ from token_column, and count from 1, or from -1 for the last column")
        return column

    @model_validator(mode="after")
    def _validate_rank_by(self) -> Self:
        metric_names = [metric.name for metric in build_metrics(self.precision_at)]
        if self.rank_by not in metric_names:
            raise Refused(f"option 'rank_by': should be one of {', '.join(metric_names)}.")
        return self

    @property
    def ranked_evaluation(self) -> str:
        """The key of the evaluation that `rank_by` belongs to."""
        for key, metric_names in EVALUATION_METRICS.items():
            if self.rank_by in metric_names:
                return key
        return "confidence"

    def resolve_columns(self, width: int) -> tuple[int, int]:
        """Return the 0-based token and tag columns of a tagged file with `width` columns.

        A file that is too narrow for the options has the token first and the tag last.
        """
        token_column = self.token_column - 1
        tag_column = self.tag_column - 1 if self.tag_column > 0 else width + self.tag_column
        if token_column != tag_column and token_column < width and 0 <= tag_column < width:
            return token_column, tag_column
        return 0, width - 1
