from django.db import models


class IdempotencyRecord(models.Model):
    """One submission of a form, and its response. `competition.idempotency` describes the mechanism."""

    key = models.CharField(max_length=64, unique=True, help_text="An HMAC of the request's URL and content.")
    encrypted_response = models.TextField(blank=True, help_text="Empty while the first request is in progress.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return f"Idempotency record {self.pk}"
