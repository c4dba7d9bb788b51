from datetime import datetime
from typing import Any

from django import forms
from django.conf import settings

from competition import text
from competition.forms.base import BaseForm
from competition.models import Competition, Role, Submission
from competition.services.entry_links import MAX_URL_LENGTH, LinkScope
from competition.services.quotas import Quota
from competition.services.submissions import Upload

CONDITION_PREFIX = "condition-"
URL_WIDGET = forms.URLInput({"placeholder": "https://"})


class DescriptionForm(BaseForm):
    """A team's description of its system, with a field for each condition that the competition declares."""

    system = forms.CharField(label="System name", max_length=text.MAX_NAME_LENGTH, required=False)
    description = forms.CharField(
        max_length=text.MAX_DESCRIPTION_LENGTH, required=False, widget=forms.Textarea({"rows": 2})
    )

    def __init__(self, competition: Competition, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.condition_names = [name for name, _ in competition.conditions]
        for name, choices in competition.conditions:
            self.fields[CONDITION_PREFIX + name] = forms.ChoiceField(
                label=name.replace("_", " ").capitalize(),
                choices={"": "Not stated"} | {choice: choice for choice in choices},
                required=False,
            )

    @staticmethod
    def get_initial_data(submission: Submission) -> dict[str, str]:
        initial = {"system": submission.system, "description": submission.description}
        for name, choice in submission.conditions.items():
            initial[CONDITION_PREFIX + name] = choice
        return initial

    def get_conditions(self) -> dict[str, str]:
        return {name: self.cleaned_data[CONDITION_PREFIX + name] for name in self.condition_names}


class LinksForm(BaseForm):
    """The URLs of an entry's paper and code, and the submissions that they apply to."""

    paper_url = forms.CharField(label="Paper URL", max_length=MAX_URL_LENGTH, required=False, widget=URL_WIDGET)
    code_url = forms.CharField(label="Code URL", max_length=MAX_URL_LENGTH, required=False, widget=URL_WIDGET)

    def __init__(self, submission: Submission, *args: Any) -> None:
        super().__init__(*args, initial={"paper_url": submission.paper_url, "code_url": submission.code_url})
        scopes = {LinkScope.UPLOAD: "Every language of this upload"} if submission.has_other_languages else {}
        scopes[LinkScope.SUBMISSION] = "This submission"
        scopes[LinkScope.TEAM] = "All of our team's submissions"
        self.fields["scope"] = forms.ChoiceField(
            label="Apply to",
            choices=scopes,
            help_text="Leaderboards show the links. They stay editable after the reveal.",
        )


class UploadForm(DescriptionForm):
    """A file for one of the test sets for which the team has `quotas`."""

    file = forms.FileField(allow_empty_file=True)

    def __init__(self, competition: Competition, quotas: list[Quota], *args: Any, **kwargs: Any) -> None:
        super().__init__(competition, *args, **kwargs)
        test_sets = [quota.test_set for quota in quotas]
        phases = {quota.window.phase.name: quota.window.phase.name for quota in quotas}
        tracks = {test_set.track.slug: test_set.track.title for test_set in test_sets}
        languages = {test_set.language: test_set.name for test_set in test_sets}
        self.fields["phase"] = self._build_phase_field(phases)
        self.fields["track"] = forms.ChoiceField(choices=tracks)
        self.fields["language"] = forms.ChoiceField(choices=languages | {"": "Several, in one archive"}, required=False)
        if len(languages) > 1:
            self.fields["only_chosen_language"] = forms.BooleanField(
                label="If the archive holds several languages, use only the chosen one", required=False
            )
        if any(not quota.window.phase.post_evaluation for quota in quotas):
            roles = {"": "Decide later", Role.PRIMARY.value: "Primary: it takes our rank"}
            if competition.max_contrastive:
                roles[Role.CONTRASTIVE.value] = "Contrastive: shown without a rank"
            self.fields["role"] = forms.ChoiceField(choices=roles, required=False)
        self.fields["check_only"] = forms.BooleanField(
            label="Only check the file, which costs no upload", required=False
        )
        self.order_fields(["phase", "track", "language", "file", "only_chosen_language"])

        first_language = test_sets[0].language
        self.initial.setdefault("language", first_language)
        self.fields["file"].widget.attrs["data-limit"] = settings.MAX_UPLOAD
        self.fields["file"].help_text = (
            "Choose or drop a file: UTF-8 text, plain or as .gz or .zip, "
            f"of up to {settings.MAX_UPLOAD >> 20} MB when unpacked. "
            f"A zip or tar archive of files named by language, like {first_language}.txt, enters all its languages."
        )
        self.fields["system"].help_text = "Shown on the leaderboard. The default is the file's name."

    def _build_phase_field(self, phases: dict[str, str]) -> forms.ChoiceField:
        """Return a field that is hidden if there is no choice. It is still sent, in case its phase closes meanwhile."""
        latest_phase = next(iter(phases))
        has_choice = len(phases) > 1 or self.data.get("phase", latest_phase) != latest_phase
        return forms.ChoiceField(
            choices=phases,
            initial=latest_phase,
            required=False,
            widget=forms.Select if has_choice else forms.HiddenInput,
            error_messages={"invalid_choice": "The phase %(value)s has closed. Send the file again to enter this one."},
        )

    def build_upload(self, received_at: datetime) -> Upload:
        file = self.cleaned_data["file"]
        role = self.cleaned_data.get("role")
        return Upload(
            filename=file.name,
            data=file.read(),
            track=self.cleaned_data["track"],
            language=self.cleaned_data["language"],
            detect_languages=not self.cleaned_data.get("only_chosen_language"),
            role=Role(role) if role else None,
            system=self.cleaned_data["system"],
            description=self.cleaned_data["description"],
            conditions=self.get_conditions(),
            check_only=self.cleaned_data["check_only"],
            phase=self.cleaned_data["phase"],
            received_at=received_at,
        )
