from django.conf import settings
from django.db import models
from django.utils import timezone

from competition.models.competitions import Competition
from competition.models.jobs import EmailStatus, Job


class OutgoingEmail(Job):
    """An email that has not been delivered to the mail server yet."""

    RUNNING_STATUS = EmailStatus.SENDING

    status = models.CharField(max_length=10, choices=EmailStatus, default=EmailStatus.QUEUED, db_index=True)
    competition = models.ForeignKey(
        Competition, models.CASCADE, null=True, related_name="+", help_text="Null for mail about an account."
    )
    recipient = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    address = models.TextField(blank=True, help_text="If empty, the recipient's current address is used.")
    subject = models.TextField()
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    error_message = models.TextField(blank=True, help_text="Why the last attempt failed.")

    def __str__(self) -> str:
        return f"Email {self.pk}"
