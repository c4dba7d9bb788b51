"""Organizers' forms for announcements, extensions and reopening."""

from datetime import MAXYEAR, MINYEAR, datetime
from typing import Any

from django import forms

from competition.forms.base import BaseForm
from competition.forms.setup_fields import ZonedTimeField
from competition.models import Extension, Phase
from competition.services.administration import MAX_ANNOUNCEMENT_LENGTH

MAX_EXTRA_UPLOADS = 10**6


class AnnouncementForm(BaseForm):
    text = forms.CharField(
        label="A new one for the front page, in Markdown",
        max_length=MAX_ANNOUNCEMENT_LENGTH,
        strip=False,
        widget=forms.Textarea({"rows": 4}),
    )


class ReopenForm(BaseForm):
    """The last phase's new deadline. Without a date, the phase keeps its own."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["closes"] = ZonedTimeField("New deadline", initial=None, is_deadline=True, required=False)

    def clean_closes(self) -> datetime | None:
        closes = self.cleaned_data["closes"]
        if closes and not MINYEAR < closes.year < MAXYEAR:  # Converting it to UTC could overflow.
            raise forms.ValidationError("The year is out of range.")
        return closes


class ExtensionForm(BaseForm):
    """Edits a team's extension of one phase. It starts with the current values, and an empty field keeps its value."""

    closes = forms.DateTimeField(
        label="The team's deadline, in UTC",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
    )
    uploads = forms.IntegerField(
        label="Extra uploads for each language, in total", required=False, min_value=0, max_value=MAX_EXTRA_UPLOADS
    )

    def __init__(self, *args: Any, phase: Phase, extension: Extension | None, **kwargs: Any) -> None:
        initial = {"closes": extension.closes, "uploads": extension.uploads} if extension else {"uploads": 0}
        super().__init__(*args, initial=initial, auto_id=f"phase_{phase.pk}_%s", **kwargs)
        self.phase = phase
        self.extension = extension
