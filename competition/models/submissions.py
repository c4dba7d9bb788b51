from fractions import Fraction
from functools import cached_property
from typing import Any

from django.db import models
from django.urls import reverse

from competition.models.competitions import Phase, TestSet
from competition.models.gold import Gold
from competition.models.jobs import Job, Status
from competition.models.teams import Team
from scoring.report import ScoreSummary


class Role(models.TextChoices):
    PRIMARY = "primary"
    CONTRASTIVE = "contrastive"


class Submission(Job):
    """One upload's entry for one test set, and the job that scores it."""

    RUNNING_STATUS = Status.SCORING

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    team = models.ForeignKey(Team, models.PROTECT, related_name="submissions", db_index=False)
    test_set = models.ForeignKey(TestSet, models.PROTECT, related_name="submissions")
    phase = models.ForeignKey(Phase, models.PROTECT, related_name="submissions")
    parent = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        related_name="derived_submissions",
        help_text="For a derived submission, the submission whose upload it reuses.",
    )
    received_at = models.DateTimeField()
    round_robin_position = models.BigIntegerField(
        default=0, help_text="Its round in the queue, which serves teams in rotation."
    )
    check_only = models.BooleanField(default=False)
    idempotency_key = models.CharField(
        max_length=64, blank=True, db_default="", default="", help_text="The SHA-256 of the Idempotency-Key header."
    )

    file = models.CharField(max_length=64, help_text="The storage key of the unmodified upload.")
    file_size = models.BigIntegerField(default=0, help_text="In bytes, for the limit on retained files.")
    file_deleted = models.BooleanField(default=False, help_text="The limit on retained files has deleted the upload.")
    filename = models.CharField(max_length=255)
    member = models.TextField(blank=True, help_text="The path of the scored file, if the upload is an archive.")
    repacked_file = models.CharField(
        max_length=64,
        blank=True,
        db_default="",
        default="",
        help_text="The storage key of a zip of the matched members of a tar archive of several languages.",
    )
    ignored_members = models.TextField(blank=True, help_text="The archive's members that match no language.")
    system = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    conditions = models.JSONField(default=dict)
    paper_url = models.CharField(max_length=500, blank=True, db_default="", default="")
    code_url = models.CharField(max_length=500, blank=True, db_default="", default="")

    error_message = models.TextField(blank=True, help_text="Why it was rejected.")
    warnings = models.JSONField(default=list)
    program_output = models.TextField(
        blank=True, default="", db_default="", help_text="A scoring program's output on the sample."
    )
    hidden_program_output = models.TextField(
        blank=True, default="", db_default="", help_text="Its failure on hidden gold, for organizers only."
    )
    rejected_by_program = models.BooleanField(default=False, db_default=False)
    rejection_costs_quota = models.BooleanField(
        default=False, db_default=False, help_text="The team had no free rejection by the program left."
    )
    waived = models.BooleanField(default=False, help_text="It failed, and the reveal may go ahead without it.")
    withdrawn = models.BooleanField(default=False)
    role = models.CharField(max_length=11, choices=Role, blank=True, help_text="The role that its team chose.")
    role_is_inherited = models.BooleanField(
        default=False, db_default=False, help_text="The team chose the role for the parent, not for this submission."
    )
    requested_role = models.CharField(
        max_length=11,
        choices=Role,
        blank=True,
        db_default="",
        default="",
        help_text="The role that it takes once it is scored, so that a rejected file displaces no entry.",
    )
    # `services.entries` derives these two, so that a leaderboard reads a row for each entry, not for each submission.
    entry = models.CharField(max_length=11, choices=Role, blank=True, help_text="Its role in the official results.")
    live_entry = models.CharField(
        max_length=11, choices=Role, blank=True, help_text="Its role on the live leaderboard."
    )

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["team", "test_set"]),
            models.Index(fields=["team", "received_at"]),
            models.Index(fields=["status", "queue_name", "round_robin_position", "id"]),
            models.Index(fields=["test_set", "entry"]),
            models.Index(fields=["test_set", "live_entry"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["team", "test_set"], condition=models.Q(role="primary"), name="one_primary"
            ),
            models.UniqueConstraint(fields=["parent", "test_set"], name="one_follower_per_test_set"),
        ]

    def __str__(self) -> str:
        return f"Submission {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])

    def get_upload_url(self) -> str:
        """Return the URL of the page that shows the outcome of its whole upload."""
        return reverse("upload", args=[self.pk]) if self.has_other_languages else self.get_absolute_url()

    @property
    def has_explicit_role(self) -> bool:
        return bool(self.role) and not self.role_is_inherited

    @property
    def chosen_role(self) -> str:
        """The role that its team chose, including one that takes effect once it is scored."""
        if self.check_only or self.status == Status.REJECTED:
            return self.role
        return self.role or self.requested_role

    @property
    def effective_role(self) -> str:
        """The role that it has as an entry, by the team's choice or by the default rule. Empty if it is no entry."""
        return self.live_entry if self.phase.post_evaluation else self.entry

    @property
    def all_warnings(self) -> list[str]:
        warnings = list(self.warnings)
        if self.ignored_members:
            warnings.append(f"These files of the archive were not used: {self.ignored_members}.")
        return warnings

    @cached_property
    def has_other_languages(self) -> bool:
        """Whether its upload holds several languages."""
        return self.get_upload_siblings().filter(parent=None).count() > 1

    def get_upload_siblings(self) -> models.QuerySet[Submission]:
        """Return all submissions from the same upload, including this one."""
        return Submission.objects.filter(team=self.team_id, received_at=self.received_at, file=self.file)

    def get_with_derived(self) -> models.QuerySet[Submission]:
        """Return this submission and its derived submissions."""
        return Submission.objects.filter(models.Q(pk=self.pk) | models.Q(parent=self))


class Result(models.Model):
    """A submission's score against one version of gold. It holds hidden scores: show it through `visibility`."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="results")
    gold = models.ForeignKey(Gold, models.PROTECT, related_name="results")
    totals = models.JSONField(help_text="For each subset that has items, the output of `serialize_totals`.")
    items = models.CharField(max_length=64, help_text="The storage key of the item table.")
    intervals = models.JSONField(default=dict, help_text="Of the ranking metric, by subset, once it is an entry.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["submission", "gold"], name="one_result_per_gold")]

    def __str__(self) -> str:
        return f"Result {self.pk}"


def serialize_totals(totals: ScoreSummary) -> dict[str, Any]:
    """Convert `totals` to JSON data, with each value an exact fraction such as "4/7".

    Pairs are stored in lists, because PostgreSQL does not preserve the order of an object's keys.
    """
    values = [[name, None if value is None else str(value)] for name, value in totals.values.items()]
    return {"counts": list(totals.counts.items()), "values": values}


def deserialize_totals(stored: dict[str, Any], metric_name: str = "") -> ScoreSummary:
    """Invert `serialize_totals`. With `metric_name`, the values of other metrics are skipped."""
    stored_values = [(name, value) for name, value in stored["values"] if metric_name in ("", name)]
    values = {name: None if value is None else Fraction(value) for name, value in stored_values}
    return ScoreSummary(dict(stored["counts"]), values)
