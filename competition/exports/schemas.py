"""Schemas of the JSON that `serializers` writes, for the API's documentation and for verifying archives."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Number = Annotated[float, Field(gt=-1e300, lt=1e300)]
"""Bounded so that it stays finite as a percentage."""


class BaseSchema(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Score(BaseSchema):
    metrics: dict[str, Number | None]
    counts: dict[str, int | float] | None = None


class LeaderboardRow(Score):
    rank: int | None
    team: str
    system: str
    submission: int
    role: Literal["primary", "contrastive", "baseline", "disqualified"]
    description: str
    conditions: dict[str, str]
    affiliation: str | None = None
    """None only in archives of release 0.1.0, which have no links either."""
    paper_url: str = ""
    code_url: str = ""
    reason: str | None = None
    interval: tuple[Number, Number] | None = None
    rank_range: tuple[int, int] | None = None

    def __str__(self) -> str:
        return f"{self.team!r} (submission {self.submission})"


class TableHeader(BaseSchema):
    track: str
    subset: Literal["public", "final"]
    phase: str | None
    release: int | None


class Leaderboard(TableHeader):
    language: str
    signature: str
    ranked_by: list[str]
    rows: list[LeaderboardRow]
    unranked: list[str]


class MatrixRow(BaseSchema):
    team: str
    baseline: bool
    systems: list[str] | None = None
    affiliation: str | None = None
    paper_urls: list[str] = []
    code_urls: list[str] = []
    mean: Number | None
    rank: int | None = None
    interval: tuple[Number, Number] | None = None
    rank_range: tuple[int, int] | None = None
    languages: dict[str, LeaderboardRow]


class Matrix(TableHeader):
    metric: str
    group: str = "all"
    by: Literal["team", "system"] = "team"
    missing: Literal["zero", "exclude"] | None = None
    signatures: dict[str, str]
    rows: list[MatrixRow]
