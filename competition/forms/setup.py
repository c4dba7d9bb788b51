"""The set-up forms of a whole competition. Their fields come from `importing.schema`."""

from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from django import forms
from django.http import HttpRequest
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import scoring
from competition.forms.setup_base import SettingsForm
from competition.forms.setup_fields import TextField
from competition.forms.setup_nodes import Value
from competition.forms.setup_schema import Choices
from competition.importing import markdown_files, schema
from competition.importing.config_file import ConfigFile
from competition.importing.toml_editing import Assign, Delete, Edit, Rename
from competition.importing.toml_errors import KeyPath
from competition.models import Competition
from competition.services.setup import generate_slug

DEFAULT_PHASE_NAME = "evaluation"
DEFAULT_MAX_SUBMISSIONS = 20


class SetupSection(NamedTuple):
    title: str
    keys: tuple[str, ...]


SECTIONS = {
    "general": SetupSection("General", ()),
    "phases": SetupSection("Phases", ("phases",)),
    "registration": SetupSection("Registration and entries", ("registration", "max_contrastive", "conditions")),
    "pages": SetupSection("Pages", ("pages", "terms")),
}
"""The top-level keys by page. The general page has all the others, except `slug` and `tracks`."""


def select_fields(model: type[BaseModel], *keys: str) -> dict[str, FieldInfo]:
    return {key: model.model_fields[key] for key in keys}


def omit_fields(model: type[BaseModel], *keys: str) -> dict[str, FieldInfo]:
    return {key: info for key, info in model.model_fields.items() if key not in keys}


def get_task_choices() -> Choices:
    return Choices({name: f"{name}: {scoring.find_task(name).title}" for name in scoring.list_task_names()})


class DraftForm(SettingsForm):
    """Creates a draft with one phase, and one track that has no gold yet."""

    action = "create"

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request, None)
        self.annotation_overrides = {"task": get_task_choices()}
        self.add_table((), select_fields(schema.Competition, "title"), {})
        self.add_table(("tracks", 0), select_fields(schema.Track, "task"), {})
        self.add_table(("phases", 0), select_fields(schema.Phase, "opens", "closes"), {})
        self.fields["title"].required = True
        self.fields["task"].required = True
        self.initial["opens"] = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)

    def collect_edits(self) -> list[Edit]:
        used_slugs = set(Competition.objects.values_list("slug", flat=True))
        slug = generate_slug(self.cleaned_data["title"], used_slugs, "competition")
        track_slug = generate_slug(self.cleaned_data["task"], (), "track")
        return [
            Assign(("slug",), slug),
            Assign(("phases", 0, "name"), DEFAULT_PHASE_NAME),
            Assign(("tracks", 0, "slug"), track_slug),
            *super().collect_edits(),
            Assign(("phases", 0, "max_submissions"), DEFAULT_MAX_SUBMISSIONS),
        ]


class SectionForm(SettingsForm):
    """Edits the top-level settings of one of `SECTIONS`."""

    def __init__(self, request: HttpRequest, config: ConfigFile, section: SetupSection) -> None:
        super().__init__(request, config)
        self.config = config
        assigned_keys = [key for other_section in SECTIONS.values() for key in other_section.keys]
        general_fields = omit_fields(schema.Competition, "slug", "tracks", *assigned_keys)
        self.add_table((), select_fields(schema.Competition, *section.keys) or general_fields, config.declared_values)

    def collect_edits(self) -> list[Edit]:
        edits = super().collect_edits()
        for index, phase in enumerate(self.config.competition.phases):
            new_name = (self.cleaned_data.get(f"phases.{index}.name") or phase.name).strip()
            if self.cleaned_data.get(f"phases.{index}:remove"):
                edits += [Delete(key_path) for key_path in self._find_phase_data(phase.name)]
            elif new_name != phase.name:
                edits += [Rename(key_path, new_name) for key_path in self._find_phase_data(phase.name)]
        return edits

    def _find_phase_data(self, phase_name: str) -> list[KeyPath]:
        """Return the key paths of the phase's own data, which is keyed by its name."""
        languages: dict[KeyPath, dict[str, Any]] = {}
        for index, track in enumerate(self.config.declared_values["tracks"]):
            languages["tracks", index, "language_pattern"] = track.get("language_pattern", {})
            for code, language in track.get("languages", {}).items():
                languages["tracks", index, "languages", code] = language
        return [
            (*key_path, "phases", phase_name)
            for key_path, language in languages.items()
            if phase_name in language.get("phases", {})
        ]


class NewPageForm(SettingsForm):
    """Writes a Markdown file, and adds it as a page or as the terms."""

    action = "add-page"

    def __init__(self, request: HttpRequest, config: ConfigFile) -> None:
        super().__init__(request, config)
        self.page_paths = config.competition.pages
        title_field = forms.CharField(label="Title", max_length=markdown_files.MAX_TITLE_LENGTH)
        text_field = TextField(label="Text", help_text="In Markdown.", widget=forms.Textarea({"rows": 10}))
        terms_label = "These are the terms, which participants accept before they download data"
        self.title = Value(self, "title", title_field)
        self.text = Value(self, "text", text_field)
        self.is_terms = Value(self, "is_terms", forms.BooleanField(label=terms_label, required=False))
        self.nodes = [self.title, self.text, self.is_terms]

    def collect_edits(self) -> list[Edit]:
        used_stems = {PurePosixPath(path).stem.lower() for path in self.stored_keys}
        filename = f"{generate_slug(self.title.value, used_stems, 'page')}.md"
        path = self.add_upload(self.text, filename, f"# {self.title.value}\n\n{self.text.value}\n".encode())
        return [Assign(("terms",) if self.is_terms.value else ("pages", len(self.page_paths)), path)]
