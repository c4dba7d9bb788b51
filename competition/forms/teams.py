from typing import Any

from django import forms

from competition import text
from competition.forms.base import BaseForm
from competition.models import Competition


class JoinTeamForm(BaseForm):
    """Joins an existing team. It asks to accept the terms, if the competition has any."""

    def __init__(self, competition: Competition, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if competition.terms:
            self.fields["terms"] = forms.BooleanField(label="I accept the terms")


class AffiliationForm(BaseForm):
    affiliation = forms.CharField(
        max_length=text.MAX_AFFILIATION_LENGTH,
        required=False,
        widget=forms.TextInput({"dir": "auto", "autocomplete": "organization"}),
        help_text="Optional. Leaderboards and their exports show it. It stays editable after the reveal.",
    )


class CreateTeamForm(JoinTeamForm, AffiliationForm):
    field_order = ["name", "affiliation"]

    name = forms.CharField(label="Team name", max_length=text.MAX_NAME_LENGTH, widget=forms.TextInput({"dir": "auto"}))
