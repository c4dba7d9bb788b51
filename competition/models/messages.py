"""Texts that belong to a competition: pages, announcements and the audit log."""

from django.db import models

from competition.models.competitions import Competition


class Page(models.Model):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="pages")
    slug = models.SlugField()
    title = models.CharField(max_length=100)
    text = models.TextField(help_text="Markdown.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.title


class Announcement(models.Model):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="announcements")
    at = models.DateTimeField(auto_now_add=True)
    text = models.TextField(help_text="Markdown.")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Announcement {self.pk}"


class AuditEvent(models.Model):
    """A line of the audit log."""

    competition = models.ForeignKey(
        Competition, models.CASCADE, null=True, related_name="events", help_text="Null in the site's own log."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=150)
    message = models.TextField()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.actor}: {self.message}"
