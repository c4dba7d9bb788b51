"""The schemas of the API's requests and responses."""

from datetime import datetime
from typing import Literal

from ninja import Schema

from competition.exports.schemas import Score, TableHeader


class Submission(Schema):
    id: int
    status: Literal["queued", "scoring", "scored", "checked", "rejected", "failed"]
    stage: str | None
    team: str
    track: str
    language: str
    phase: str
    system: str
    description: str
    conditions: dict[str, str]
    paper_url: str
    code_url: str
    filename: str
    received_at: datetime
    check_only: bool
    follows: int | None
    role: Literal["primary", "contrastive"] | None
    entry: Literal["primary", "contrastive"] | None
    withdrawn: bool
    error: str | None
    warnings: list[str]
    signature: str | None
    scores: dict[str, Score]


class WithdrawnSubmission(Submission):
    also_withdrawn: list[int]


class SubmissionList(Schema):
    submissions: list[Submission]


class UploadChanges(Schema):
    role: Literal["primary", "contrastive"] | None = None
    paper_url: str | None = None
    code_url: str | None = None

    def get_urls(self) -> dict[str, str]:
        """Return the links that the request sets. Null, like an empty string, removes a link."""
        urls = self.model_dump(exclude_unset=True, include={"paper_url", "code_url"})
        return {name: url or "" for name, url in urls.items()}


class SubmissionChanges(UploadChanges):
    system: str = ""
    description: str = ""
    conditions: dict[str, str] = {}


class CategoryRow(Schema):
    rank: int | None
    team: str
    system: str
    role: Literal["primary", "contrastive", "baseline", "disqualified"]
    submission: int
    values: dict[str, float | None]


class CategoryTable(TableHeader):
    language: str
    signature: str
    breakdown: str
    breakdowns: list[str]
    metric: str
    metrics: list[str]
    categories: list[str]
    rows: list[CategoryRow]


class Quota(Schema):
    phase: str
    closes: datetime
    track: str
    language: str
    left: int
    left_today: int | None


class Token(Schema):
    id: int
    hint: str
    created_at: datetime


class TokenSecret(Schema):
    token: str


class TeamChanges(Schema):
    affiliation: str


class Team(Schema):
    name: str
    affiliation: str
    members: list[str]
    approved: bool
    invitation: str
    closed: str | None
    quotas: list[Quota]
    tokens: list[Token]


class Phase(Schema):
    name: str
    opens: datetime
    closes: datetime
    max_submissions: int
    max_daily: int | None
    blind: bool
    own_data: bool
    post_evaluation: bool


class Commitment(Schema):
    version: int
    since: datetime
    gold_hash: str
    subsets_hash: str
    salt: str | None
    reason: str


class TestSet(Schema):
    track: str
    language: str
    name: str
    task: str
    phase: str | None
    follows: str | None
    files: dict[str, str]
    scheduled_files: dict[str, datetime]
    commitments: list[Commitment]


class Page(Schema):
    slug: str
    title: str
    text: str


class Announcement(Schema):
    at: datetime
    text: str


class Release(Schema):
    number: int
    made_at: datetime
    reason: str


class CompetitionSummary(Schema):
    slug: str
    title: str
    summary: str
    revealed: bool


class Competition(CompetitionSummary):
    terms: str
    conditions: dict[str, list[str]]
    max_contrastive: int
    phases: list[Phase]
    test_sets: list[TestSet]
    pages: list[Page]
    announcements: list[Announcement]
    releases: list[Release]
