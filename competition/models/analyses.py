"""Data that workers derive from results, so that no request has to. All of it can be computed again."""

from django.db import models

from competition.models.competitions import TestSet
from competition.models.gold import Subset
from competition.models.jobs import AnalysisStatus, Job
from competition.models.submissions import Result


class AnalysisJob(Job):
    RUNNING_STATUS = AnalysisStatus.RUNNING
    RETRIES_AFTER_FAILURE = True

    status = models.CharField(max_length=10, choices=AnalysisStatus, default=AnalysisStatus.QUEUED, db_index=True)

    class Meta:
        abstract = True


class StatisticsJob(AnalysisJob):
    """A request to update the statistics of a test set's leaderboards. It is deleted when it is done."""

    test_set = models.ForeignKey(TestSet, models.CASCADE, related_name="statistics_jobs")
    overall = models.BooleanField(default=False, db_default=False, help_text="It also covers the track's standings.")

    def __str__(self) -> str:
        return f"Statistics job {self.pk}"


class LeaderboardStatistics(models.Model):
    """The rank ranges and the plot of a leaderboard, which depend on all of its entries."""

    test_set = models.ForeignKey(TestSet, models.CASCADE, related_name="statistics")
    digest = models.CharField(max_length=64, unique=True, help_text="The digest of the leaderboard.")
    rank_ranges = models.JSONField(help_text="For each ranked submission: its id, best rank, worst rank and group.")
    plot = models.TextField(blank=True, help_text="SVG.")

    def __str__(self) -> str:
        return f"Leaderboard statistics {self.pk}"


class ErrorAnalysis(AnalysisJob):
    """The items of `result` with their evidence, or the comparison of `result` with `other`."""

    result = models.ForeignKey(Result, models.CASCADE, related_name="error_analyses")
    other = models.ForeignKey(Result, models.CASCADE, null=True, related_name="+")
    subset = models.CharField(max_length=10, choices=Subset)
    itemized = models.BooleanField(default=True, help_text="If false, it holds no data about individual items.")
    file = models.CharField(max_length=64, blank=True, help_text="The storage key of the output.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["result", "other", "subset", "itemized"], name="one_review_per_pair"),
            models.UniqueConstraint(fields=["result", "subset"], condition=models.Q(other=None), name="one_review"),
        ]

    def __str__(self) -> str:
        return f"Error analysis {self.pk}"


class CategoryScores(AnalysisJob):
    """The scores of `result` by category. They reveal gold: see `visibility.validate_category_access`."""

    result = models.ForeignKey(Result, models.CASCADE, related_name="category_scores")
    subset = models.CharField(max_length=10, choices=Subset)
    breakdowns = models.JSONField(default=list, help_text="For each breakdown: its title, metrics and categories.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["result", "subset"], name="one_category_job_per_subset")]

    def __str__(self) -> str:
        return f"Category scores {self.pk}"
