from django.db import models

from competition.models.competitions import Track


class OverallStatistics(models.Model):
    """The intervals and rank ranges of a track's overall standings, for all of its metrics and groups."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="overall_statistics")
    digest = models.CharField(max_length=64, unique=True, help_text="The digest of the entries and the rules.")
    rows = models.JSONField(help_text="Lists of a metric, a group, a competitor's key, an interval and a rank range.")

    def __str__(self) -> str:
        return f"Overall statistics {self.pk}"
