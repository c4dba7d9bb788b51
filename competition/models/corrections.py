import secrets

from django.db import models

from competition.models.competitions import Competition
from competition.models.final_runs import FinalRun
from competition.models.gold import Gold
from competition.models.jobs import Job, JobQuerySet, RescoringStatus
from competition.models.submissions import Submission


def generate_correction_version() -> str:
    return secrets.token_hex(16)


class Correction(models.Model):
    """New versions of gold, which come into force together, once every submission has a result against them."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="corrections")
    version = models.CharField(
        max_length=32, default=generate_correction_version, help_text="Identifies it in forms. An id may be reused."
    )
    reason = models.TextField()
    notes = models.JSONField(default=list, help_text="Warnings about the new files, for the organizers.")
    files = models.JSONField(help_text="The storage keys of the new files, by path.")
    approved = models.BooleanField(default=False, help_text="Whether to apply it as soon as it is ready.")
    applied = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["competition"], condition=models.Q(applied=False), name="one_pending")
        ]

    def __str__(self) -> str:
        return f"Correction {self.pk}"

    def get_rescorings(self) -> JobQuerySet[Rescoring]:
        return Rescoring.objects.filter(gold__correction=self)

    def get_unreadable_rescorings(self) -> models.QuerySet[Rescoring]:
        """Return the rescorings of uploads that a stricter reader now rejects, and that are scored as empty."""
        return self.get_rescorings().filter(status=RescoringStatus.SCORED).exclude(error_message="")

    def is_ready(self) -> bool:
        """Return whether every submission has a result against the new gold."""
        if self.get_rescorings().exclude(status=RescoringStatus.SCORED).exists():
            return False
        # A rescoring just before the reveal leaves the final scores to another job.
        final_runs = FinalRun.objects.filter(result__gold__correction=self, result__submission__withdrawn=False)
        return not final_runs.waiting().filter(result__submission__team__competition__release__isnull=False).exists()


class Rescoring(Job):
    """Scoring a submission against a proposed version of gold."""

    RUNNING_STATUS = RescoringStatus.SCORING

    status = models.CharField(max_length=10, choices=RescoringStatus, default=RescoringStatus.QUEUED, db_index=True)
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="+")
    gold = models.ForeignKey(Gold, models.CASCADE, related_name="+")
    error_message = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["submission", "gold"], name="one_rescoring_per_gold")]

    def __str__(self) -> str:
        return f"Rescoring {self.pk}"
