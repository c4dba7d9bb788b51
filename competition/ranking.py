"""Entry selection and ranking. These functions see hidden scores, so views must go through `visibility`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, Self

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from competition.models import Gold, Phase, Result, Role, Subset
from competition.models.submissions import deserialize_totals, serialize_totals
from scoring.metrics import assign_ranks, build_sort_key
from scoring.report import ScoreSummary

BASELINE = "baseline"
DISQUALIFIED = "disqualified"
METADATA_FIELDS = ("affiliation", "paper_url", "code_url")
"""The fields of a `LeaderboardRow` that stay editable after a release, and that snapshots therefore omit."""


class Candidate(NamedTuple):
    """A scored submission, with what entry selection and ranking need to know about it."""

    role: str
    gold_id: int
    submission: int
    team_id: int
    team: str
    baseline: bool
    disqualified: str
    system: str
    description: str
    conditions: dict[str, str]
    phase_id: int
    blind: bool
    withdrawn: bool
    entry: str
    live_entry: str
    totals_json: str
    """Unparsed, which takes far less memory."""

    def get_totals(self, subset: Subset) -> ScoreSummary:
        return deserialize_totals(json.loads(self.totals_json)[subset])


@dataclass(frozen=True, eq=False)
class LeaderboardRow:
    """One entry on a leaderboard. `Snapshot.rows` stores these field names, so they cannot be renamed."""

    rank: int | None
    role: str
    """Only "primary" takes a rank. The others are "contrastive", "baseline" and "disqualified"."""
    team_id: int
    team: str
    system: str
    submission: int
    totals: ScoreSummary
    description: str = ""
    conditions: tuple[tuple[str, str], ...] = ()
    reason: str = ""
    """Why the team is disqualified."""
    interval: tuple[float, float] | None = None
    rank_range: tuple[int, int] | None = None
    group: int | None = None
    """Each entry of a group is significantly better than each entry of the next."""
    affiliation: str = ""
    paper_url: str = ""
    code_url: str = ""

    def serialize(self) -> dict[str, Any]:
        field_values = {name: value for name, value in vars(self).items() if name not in METADATA_FIELDS}
        return field_values | {"totals": serialize_totals(self.totals)}

    @classmethod
    def deserialize(cls, stored: dict[str, Any]) -> Self:
        field_values = dict(stored)
        field_values["totals"] = deserialize_totals(stored["totals"])
        field_values["conditions"] = tuple((name, choice) for name, choice in stored["conditions"])
        return cls(**field_values)


def _load_candidates(results: QuerySet[Result], role_field: str) -> list[Candidate]:
    """Load `results` ordered by team and time of receipt. `role_field` names the submission's field for `role`."""
    rows = results.order_by("submission__team_id", "submission__received_at", "submission_id").values_list(
        f"submission__{role_field}",
        "gold",
        "submission",
        "submission__team",
        "submission__team__name",
        "submission__team__baseline",
        "submission__team__disqualified",
        "submission__system",
        "submission__description",
        "submission__conditions",
        "submission__phase",
        "submission__phase__blind",
        "submission__withdrawn",
        "submission__entry",
        "submission__live_entry",
        Cast("totals", TextField()),
    )
    return [Candidate(*row) for row in rows]


def get_candidates(gold: Gold, team_id: int | None = None) -> list[Candidate]:
    """Return the scored submissions of one team or of all teams, with the roles that their teams chose."""
    results = Result.objects.filter(gold=gold)
    if team_id is not None:
        # The test set is redundant, but lets the database use the index on team and test set.
        results = results.filter(submission__team=team_id, submission__test_set=gold.test_set_id)
    return _load_candidates(results, "role")


def get_official_entries(gold: Gold) -> list[Candidate]:
    """Return the entries that the official results rank."""
    results = Result.objects.filter(gold=gold, submission__test_set=gold.test_set_id, submission__entry__in=Role.values)
    return _load_candidates(results, "entry")


def get_live_entries(golds: Sequence[Gold], post_evaluation: Phase | None = None) -> dict[int, list[Candidate]]:
    """Return the entries of the live leaderboards, or of those of the phase `post_evaluation`, by the id of gold."""
    results = Result.objects.filter(
        gold__in=golds,
        submission__test_set__in=[gold.test_set_id for gold in golds],
        submission__live_entry__in=Role.values,
    )
    if post_evaluation:
        results = results.filter(submission__phase=post_evaluation)
    entries_by_gold: dict[int, list[Candidate]] = {gold.pk: [] for gold in golds}
    for entry in _load_candidates(results, "live_entry"):
        entries_by_gold[entry.gold_id].append(entry)
    return entries_by_gold


def select_entries(gold: Gold, candidates: Iterable[Candidate], subset: Subset = Subset.PUBLIC) -> list[Candidate]:
    """Return each team's contrastive entries and its primary one, which by default is its best on `subset`.

    `candidates` must be in the order that `get_candidates` returns.
    """
    entries = []
    active_candidates = (candidate for candidate in candidates if not candidate.withdrawn)
    for _, team_candidates in groupby(active_candidates, key=attrgetter("team_id")):
        primary_candidates = []
        for candidate in team_candidates:
            if candidate.role == Role.CONTRASTIVE:
                entries.append(candidate)
            else:
                primary_candidates.append(candidate)
        if primary_candidates:
            primary = _select_primary(gold, primary_candidates, subset)
            entries.append(primary._replace(role=Role.PRIMARY.value))
    return entries


def _select_primary(gold: Gold, candidates: Sequence[Candidate], subset: Subset) -> Candidate:
    """Return the team's choice, else its best visible score, else its latest. A hidden score never decides."""
    for candidate in candidates:
        if candidate.role == Role.PRIMARY:
            return candidate
    latest = candidates[-1]
    if latest.blind or not gold.sizes[subset]:
        return latest
    metrics = gold.ranking
    visible_candidates = [candidate for candidate in candidates if not candidate.blind]
    return min(visible_candidates, key=lambda candidate: build_sort_key(metrics, candidate.get_totals(subset).values))


def rank_entries(gold: Gold, entries: Iterable[Candidate], subset: Subset) -> list[LeaderboardRow]:
    """Return rows with the best first and the disqualified last. Exact ties share a rank and are ordered by name."""
    if not gold.sizes[subset]:
        return []
    metrics = gold.ranking
    rows = [_build_row(entry, subset) for entry in entries]
    score_keys = {row: build_sort_key(metrics, row.totals.values) for row in rows}

    def get_order_key(row: LeaderboardRow) -> tuple[Any, ...]:
        score_key = score_keys[row]
        is_undefined, first_value = score_key[0]
        is_disqualified = row.role == DISQUALIFIED
        tie_breaker = (row.role != Role.PRIMARY, row.team.casefold(), row.submission)
        # Floats that differ are in the order of their fractions, which are far slower to compare.
        return is_disqualified, is_undefined, float(first_value), score_key, tie_breaker

    rows.sort(key=get_order_key)
    ranks = iter(assign_ranks(score_keys[row] for row in rows if row.role == Role.PRIMARY))
    return [replace(row, rank=next(ranks)) if row.role == Role.PRIMARY else row for row in rows]


def _build_row(entry: Candidate, subset: Subset) -> LeaderboardRow:
    role = entry.role
    if entry.disqualified:
        role = DISQUALIFIED
    elif entry.baseline and role == Role.PRIMARY:
        role = BASELINE
    return LeaderboardRow(
        rank=None,
        role=role,
        team_id=entry.team_id,
        team=entry.team,
        system=entry.system,
        submission=entry.submission,
        totals=entry.get_totals(subset),
        description=entry.description,
        conditions=tuple(sorted(entry.conditions.items())),
        reason=entry.disqualified,
    )
