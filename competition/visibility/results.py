"""What a user who may see a submission learns about its result."""

from dataclasses import dataclass, field

from competition.exceptions import NotAllowed
from competition.models import Competition, Gold, Status, Submission, Subset, Team
from competition.models.submissions import deserialize_totals
from competition.visibility import rounding
from competition.visibility.permissions import AnyUser, get_download_restriction
from scoring.metrics import MetricFormat
from scoring.report import ScoreSummary

SUBSET_NAMES = Subset.values


@dataclass(frozen=True)
class Scores:
    """The visible scores of one submission."""

    signature: str | None = None
    by_subset: dict[str, ScoreSummary] = field(default_factory=dict)
    public_digits: int | None = None
    """The digits to which the public scores are rounded, or None if they are exact."""

    def format_value(self, subset: str, metric: MetricFormat) -> str:
        """Format the value of `metric` on `subset` with the precision that it has, or as a dash if there is none."""
        totals = self.by_subset.get(subset)
        value = totals.values.get(metric.name) if totals else None
        digits = self.public_digits if subset == Subset.PUBLIC else None
        return rounding.build_metric_format(metric, digits).format_value(value)


def get_scores(submission: Submission, metric_name: str = "") -> Scores:
    """Return the scores that the team of `submission` may see now. `metric_name` limits them to one metric."""
    if submission.status != Status.SCORED:
        return Scores()
    gold = submission.test_set.gold
    competition = submission.test_set.competition
    result = next((result for result in submission.results.all() if result.gold_id == gold.pk), None)
    if result is None:
        # It was scored against a correction that was applied after this request read the test set.
        return Scores()

    signature = get_signature(competition, gold)
    subsets = [subset for subset in SUBSET_NAMES if subset in result.totals]
    totals = {subset: deserialize_totals(result.totals[subset], metric_name) for subset in subsets}
    if final_scores_are_visible(submission):
        return Scores(signature, totals)
    visible_totals = {}
    if Subset.SAMPLE in totals:
        visible_totals[Subset.SAMPLE.value] = totals[Subset.SAMPLE]
    if Subset.PUBLIC in totals and not submission.phase.blind:
        visible_totals[Subset.PUBLIC.value] = rounding.round_public_totals(gold, totals[Subset.PUBLIC])
    return Scores(signature, visible_totals, rounding.get_public_digits(gold))


def final_scores_are_visible(submission: Submission) -> bool:
    """Return whether the team sees every subset's exact scores: after the reveal, or as the organizers of a draft."""
    competition = submission.test_set.competition
    return competition.revealed or (competition.draft and submission.team.is_trial)


def get_signature(competition: Competition, gold: Gold) -> str:
    """Return the scorer's signature, which includes the hashes of secret files only once gold is published."""
    return gold.signature if gold_is_published(competition) else gold.masked_signature


def gold_is_published(competition: Competition) -> bool:
    return competition.revealed and competition.publish_gold


def get_itemized_subsets(user: AnyUser, submission: Submission) -> list[Subset]:
    """Return the subsets that `user` may see item by item, because the user could download their gold."""
    competition = submission.test_set.competition
    if get_download_restriction(competition, user):
        return []
    return _get_scored_subsets(submission, include_hidden=gold_is_published(competition))


def get_comparable_subsets(submission: Submission) -> list[Subset]:
    """Return the subsets on which `submission` may be tested against another, because their counts are published."""
    return _get_scored_subsets(submission, include_hidden=submission.test_set.competition.revealed)


def _get_scored_subsets(submission: Submission, include_hidden: bool) -> list[Subset]:
    """Return the non-empty subsets of a scored submission, the most important first, if it has item counts."""
    if submission.status != Status.SCORED or not submission.test_set.gold.has_item_counts:
        return []
    subsets = [Subset.FINAL, Subset.PUBLIC, Subset.SAMPLE] if include_hidden else [Subset.SAMPLE]
    return [subset for subset in subsets if submission.test_set.gold.sizes[subset]]


def validate_category_access(competition: Competition, requester: AnyUser | Team) -> None:
    """Raise `NotAllowed` unless `requester` could download all gold, whose labels a table by category shows."""
    if not gold_is_published(competition):
        raise NotAllowed("Scores by category are shown only after the reveal, and only if gold is published.")
    if restriction := get_download_restriction(competition, requester):
        raise NotAllowed(restriction)
