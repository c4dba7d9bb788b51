"""The schema of competition.toml. The set-up forms are generated from it, with its titles and descriptions."""

import posixpath
from datetime import MAXYEAR, MINYEAR, datetime
from enum import Enum, auto
from itertools import pairwise
from math import isclose
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from competition.importing.toml_errors import DATE_HINT
from competition.models import LANGUAGE_CODE_PATTERN

LANGUAGE_PLACEHOLDER = "{language}"
MAX_PLACEHOLDERS = 4


class Marker(Enum):
    """What a form must know about a setting beyond its type. Validation ignores it."""

    PATH = auto()
    LONG_TEXT = auto()
    DEADLINE = auto()


FilePath = Annotated[str, Marker.PATH]
Slug = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=50)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^\P{Cc}*$")]
Share = Annotated[float, Field(ge=0, le=1)]
LanguageCode = Annotated[str, StringConstraints(pattern=f"^{LANGUAGE_CODE_PATTERN}$", max_length=50)]


def _reject_number(value: object) -> object:
    """Reject a value such as 20270220, which pydantic would read as a Unix timestamp in 1970."""
    if str(value).replace(".", "").isdecimal():
        raise ValueError(DATE_HINT)
    return value


def _validate_year(time: datetime) -> datetime:
    """Reject the calendar's first and last year, in which a time may not exist in another zone."""
    if not MINYEAR < time.year < MAXYEAR:
        raise ValueError(f"give a year from {MINYEAR + 1} to {MAXYEAR - 1}")
    return time


Time = Annotated[AwareDatetime, BeforeValidator(_reject_number), AfterValidator(_validate_year)]


def _is_post_evaluation_name(name: str) -> bool:
    return "".join(filter(str.isalpha, name.lower())) == "postevaluation"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Phase(Section):
    model_config = ConfigDict(title="phase")

    name: Name
    opens: Time
    closes: Annotated[Time, Marker.DEADLINE]
    max_submissions: int = Field(ge=1, le=10**9, description="For each team, track and language.")
    max_daily: int | None = Field(None, ge=1, le=10**9, description="The same limit for each day in UTC, if any.")
    blind: bool = Field(False, description="Show no public scores until the reveal.")
    # A phase of that name would otherwise alter the official leaderboards.
    post_evaluation: bool = Field(
        default_factory=lambda values: _is_post_evaluation_name(values.get("name", "")),
        title="Post-evaluation",
        description="After the reveal, on separate leaderboards. It is the default for a phase of that name.",
    )

    @model_validator(mode="after")
    def _validate_phase(self) -> Self:
        if self.closes <= self.opens:
            raise ValueError("the phase closes before it opens. Correct one of the two dates")
        if self.blind and self.post_evaluation:
            raise ValueError("a post-evaluation phase follows the reveal, so it cannot be blind. Remove one of the two")
        return self


class Split(Section):
    sample: Share = Field(0, description="Published with its gold.")
    public: Share = Field(0, description="Scored on the live leaderboard.")
    final: Share = Field(0, description="Decides the winners.")

    @model_validator(mode="after")
    def _validate_total(self) -> Self:
        total = self.sample + self.public + self.final
        if not isclose(total, 1, abs_tol=1e-6):
            raise ValueError(f"the shares add up to {total:g}. Make them add up to 1")
        return self


class SubsetLists(Section):
    sample: FilePath | None = None
    public: FilePath | None = None
    final: FilePath | None = None


class ExtraFile(Section):
    """An item of `files`: a path, or a table that also gives the file's own release date."""

    model_config = ConfigDict(title="download")

    path: FilePath
    release: Time | None = Field(None, description="Without a date, it is released when the first phase opens.")

    @model_validator(mode="before")
    @classmethod
    def _accept_path(cls, value: object) -> object:
        if not isinstance(value, str | dict):
            raise ValueError('give a path in quotes, or { path = "train.txt", release = 2027-01-01T00:00:00Z }')
        return {"path": value} if isinstance(value, str) else value


class Dataset(Section):
    model_config = ConfigDict(title="phase's data")

    gold: FilePath
    input: FilePath | None = Field(None, description="What participants download. By default, what gold implies.")
    files: list[ExtraFile] = Field([], title="Further downloads", description="Such as training data.")
    split: Split | None = Field(None, title="Split by shares", description="Fractions that add up to 1.")
    subsets: SubsetLists | None = Field(
        None, title="Split by lists", description="Files with one word, or one item number from 1, on each line."
    )
    options: dict[str, Any] = Field({}, title="Task options", description="They override the track's.")

    @model_validator(mode="after")
    def _require_split_or_subsets(self) -> Self:
        if (self.split is None) == (self.subsets is None):
            raise ValueError("give either split, such as { sample = 0.1, public = 0.3, final = 0.6 }, or subsets")
        return self


class Language(Dataset):
    name: Name | None = Field(None, description="Shown in place of the code, such as Finnish.")
    phases: dict[str, Dataset] = Field(
        {}, title="Phases with their own data", description="Such a phase has its own leaderboards."
    )


class LanguagePattern(Language):
    @field_validator("gold")
    @classmethod
    def _require_placeholder(cls, path: str) -> str:
        if not 1 <= posixpath.normpath(path).count(LANGUAGE_PLACEHOLDER) <= MAX_PLACEHOLDERS:
            hint = f'as in "gold/{LANGUAGE_PLACEHOLDER}.txt", at most {MAX_PLACEHOLDERS} times'
            raise ValueError(f"write {LANGUAGE_PLACEHOLDER} where the path has the language's code, {hint}")
        return path


class PatternTrack(BaseModel):
    """The settings from which a track's languages are expanded, before `Track` validates the result."""

    language_pattern: LanguagePattern = Field(
        description=f"One language for each file that matches gold, where {LANGUAGE_PLACEHOLDER} stands for its code."
    )
    languages: dict[LanguageCode, dict[str, Any]] = {}


class Overall(Section):
    metrics: list[str] = Field([], description="Each has its own standings. By default, the one that ranks the track.")
    missing: Literal["zero", "exclude"] = Field(
        "zero", description="Whether a language without an entry scores as an empty file, or excludes the team."
    )
    groups: dict[Slug, Annotated[list[str], Field(min_length=1, title="Language codes")]] = Field(
        {}, description="Sets of languages with standings of their own."
    )


class Track(Section):
    slug: Slug = Field(description="The track's name in URLs: letters, digits, - and _.")
    title: Name | None = None
    task: str
    follows: Slug | None = Field(None, description="A track whose uploads and input this one reuses.")
    options: dict[str, Any] = Field({}, title="Task options")
    overall: Overall | None = Field(
        None, title="Overall standings", description="Rank the teams by their mean over the languages."
    )
    languages: dict[LanguageCode, Language] = {}
    """Only a draft's track may have none."""

    @field_validator("languages")
    @classmethod
    def _validate_languages(cls, languages: dict[str, Language]) -> dict[str, Language]:
        _require_unique_names("language", [code.lower() for code in languages])
        return languages


class Competition(Section):
    slug: Slug
    title: Annotated[Name, Field(max_length=200)]
    summary: Annotated[str, Marker.LONG_TEXT] = Field(
        "", pattern=r"^[^\x00]*$", description="A few sentences for the front page."
    )
    publish_gold: bool = Field(False, description="The reveal publishes all gold and secret files.")
    publish_submissions: bool = Field(
        False, description="The reveal opens the entries' pages, with their errors, to everyone."
    )
    registration: Literal["open", "approved"] = Field(
        "open", description="If it is approved, teams wait for an organizer before they download or submit."
    )
    pages: list[FilePath] = Field([], description="Markdown files. Each is a tab, titled by its first heading.")
    terms: FilePath | None = Field(
        None, description="A Markdown file to accept before downloading data, and again if it changes."
    )
    max_contrastive: int = Field(
        2, ge=0, le=1000, description="Unranked entries beside a team's primary one, on each leaderboard."
    )
    conditions: dict[Slug, Annotated[list[Name], Field(min_length=1, title="Choices")]] = Field(
        {}, description="Entries declare them, and leaderboards filter by them, such as data: open, constrained."
    )
    phases: list[Phase] = Field(min_length=1, description="They may not overlap.")
    tracks: list[Track] = Field(min_length=1)

    @field_validator("phases")
    @classmethod
    def _validate_phases(cls, phases: list[Phase]) -> list[Phase]:
        _require_unique_names("phase", [phase.name for phase in phases])
        for earlier, later in pairwise(sorted(phases, key=lambda phase: phase.opens)):
            if later.opens < earlier.closes:
                raise ValueError(f"{later.name!r} opens before {earlier.name!r} closes. Phases may not overlap")
            if earlier.post_evaluation and not later.post_evaluation:
                raise ValueError(f"{later.name!r} comes after a post-evaluation phase. Those must be the last")
        if all(phase.post_evaluation for phase in phases):
            raise ValueError("every phase is a post-evaluation phase. Add one that comes before the reveal")
        return phases

    @field_validator("tracks")
    @classmethod
    def _validate_tracks(cls, tracks: list[Track]) -> list[Track]:
        _require_unique_names("track", [track.slug for track in tracks])
        return tracks


def _require_unique_names(kind: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"there is more than one {kind} {name!r}. Rename or remove one")
