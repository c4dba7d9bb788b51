from django.db import models

from competition.models.competitions import Competition
from competition.models.gold import Gold, Subset


class Release(models.Model):
    """A numbered publication of all leaderboards. It never changes."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="releases")
    number = models.PositiveIntegerField()
    made_at = models.DateTimeField(auto_now_add=True)
    reason = models.TextField(blank=True, help_text="Why it replaces the previous release.")
    overall = models.JSONField(null=True, help_text="By track slug, the `Track.overall` that ranks its snapshots.")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["competition", "number"], name="one_release_per_number")]

    def __str__(self) -> str:
        return f"Release {self.number}"


class Snapshot(models.Model):
    """One leaderboard of a release."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="snapshots")
    gold = models.ForeignKey(Gold, models.PROTECT, related_name="+")
    subset = models.CharField(max_length=10, choices=Subset)
    rows = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["release", "gold", "subset"], name="one_snapshot_per_board")]

    def __str__(self) -> str:
        return f"{self.release}: {self.gold}, {self.subset}"
