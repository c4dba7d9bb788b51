"""The schema of an archive's manifest, which lists its files and the gold behind each leaderboard."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StringConstraints

from competition.exports.schemas import BaseSchema, Number
from competition.overall import ALL_LANGUAGES, OverallRules, RowKind
from scoring.metrics import MetricFormat

MANIFEST_PATH = "manifest.json"
SPREADSHEET_CSV_SUFFIX = "spreadsheet.csv"
"""The suffix of the copy of each CSV export that has a byte-order mark. Archives of release 0.1.0 have none."""

STORED_KEYS = {
    "decides_winners": "decides",
    "gold_versions": "versions",
    "leaderboards": "boards",
    "metric_formats": "figures",
    "public_stem": "public",
    "scoring_inputs": "evidence",
}
"""The key in the file, for each field that has another name. Existing archives depend on these keys."""

ArchivePath = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_./-]*$", max_length=400)]


class ManifestSchema(BaseSchema):
    model_config = ConfigDict(
        alias_generator=lambda name: STORED_KEYS.get(name, name), validate_by_name=True, serialize_by_alias=True
    )


class ScoringInputs(ManifestSchema):
    """What scoring needs besides gold and its subsets."""

    input: ArchivePath | None
    """None if the input is derived from gold."""
    options: dict[str, Any]
    option_files: dict[str, ArchivePath]


class GoldVersion(ManifestSchema):
    """One version of a test set's gold."""

    language: str
    """The language's display name."""
    number: int
    task: str
    metric_formats: list[MetricFormat]
    ranked_by: list[str] = Field(min_length=1)
    columns: list[str] = Field(min_length=1)
    salt: str
    gold_hash: str
    subsets_hash: str
    gold: ArchivePath | None
    subsets: ArchivePath | None
    scoring_inputs: ScoringInputs | None
    """None in an archive without gold."""


class TableListing(ManifestSchema):
    stem: ArchivePath
    """The path of its exports, without the suffix."""
    pages: list[ArchivePath] = Field(min_length=1)


class LeaderboardListing(TableListing):
    version: ArchivePath
    """A key of `Manifest.gold_versions`."""
    public_stem: ArchivePath | None
    """For a final leaderboard, the stem of the public one of the same release."""
    decides_winners: bool
    empty_values: dict[str, Number | None] = {}
    """The score of an empty file, for overall standings."""


class MatrixListing(TableListing):
    leaderboards: list[ArchivePath] = Field(min_length=1)
    """The stem of each language's leaderboard, including the languages outside `group`."""
    overall: OverallRules | None = None
    metric: str = ""
    """Empty for the default."""
    group: str = ALL_LANGUAGES
    by: RowKind = "team"


class Manifest(ManifestSchema):
    format: Literal[1] = 1
    title: str
    made_with: str
    gold_versions: dict[ArchivePath, GoldVersion]
    leaderboards: list[LeaderboardListing] = Field(min_length=1)
    matrices: list[MatrixListing]
    entries: dict[int, ArchivePath]
    """The scored file of each entry, by submission ID."""
    files: dict[ArchivePath, str]
    """The SHA-256 of every other file."""
