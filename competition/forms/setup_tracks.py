"""The set-up forms of a track and of its languages. Options come from the model that the track's task declares."""

import re
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import HttpRequest

import scoring
from competition.forms.setup import get_task_choices, omit_fields, select_fields
from competition.forms.setup_base import SettingsForm
from competition.forms.setup_nodes import Table, Value
from competition.forms.setup_schema import Choices, Setting, build_children
from competition.importing import schema
from competition.importing.config_file import ConfigFile
from competition.importing.toml_editing import Assign, Delete, Edit, Rename
from competition.importing.toml_errors import KeyPath
from competition.models import LANGUAGE_CODE_PATTERN
from scoring.task import Task

DEFAULT_SPLIT = {"sample": 0.1, "public": 0.3, "final": 0.6}
WHOLE_FILE_SPLIT = {"final": 1}


@dataclass(frozen=True)
class TrackSettings:
    """A track of `config`, or at the index after the last one, a track that is being added."""

    config: ConfigFile
    index: int
    values: dict[str, Any]
    """Its table, as competition.toml declares it."""

    @property
    def key_path(self) -> KeyPath:
        return ("tracks", self.index)

    @property
    def task(self) -> type[Task[Any]]:
        return scoring.find_task(self.values["task"])

    @property
    def file_option_names(self) -> list[str]:
        return list(self.task.option_type.get_file_options())

    @property
    def has_pattern(self) -> bool:
        return "language_pattern" in self.values

    @property
    def languages(self) -> dict[str, schema.Language]:
        """Its languages by code, with those that its pattern matches."""
        tracks = self.config.competition.tracks
        return tracks[self.index].languages if self.index < len(tracks) else {}

    def get_declared_language(self, code: str) -> dict[str, Any]:
        return self.values.get("languages", {}).get(code, {})

    def get_default_split(self) -> dict[str, float]:
        """Return the split for new gold: the first language's that has a final subset, or one that suits the task."""
        for language in self.languages.values():
            if language.split and language.split.final:
                return language.split.model_dump(exclude_defaults=True)
        is_whole_file = self.task.accepts_directories(self.values.get("options", {}))
        return dict(WHOLE_FILE_SPLIT if is_whole_file else DEFAULT_SPLIT)


def build_language_code_field(**kwargs: Any) -> forms.RegexField:
    message = "A code takes only letters, digits, - and _, with dots between them."
    pattern = re.compile(rf"\A{LANGUAGE_CODE_PATTERN}\Z")
    return forms.RegexField(
        pattern, label="Language code", max_length=50, strip=True, error_messages={"invalid": message}, **kwargs
    )


class SplitInput(Table):
    """The shares of a split that a form writes to several languages."""

    def __init__(self, form: SettingsForm, label: str, shares: dict[str, float]) -> None:
        children = build_children(form, Setting("split", "", None, shares), schema.Split.model_fields, {})
        super().__init__(form, label, children, "Fractions that add up to 1.")

    def assign_to(self, key_path: KeyPath) -> Assign:
        self.form.nodes_by_key_path[key_path] = self
        shares = {key: self.form.cleaned_data[f"split.{key}"] for key in self.nodes_by_key}
        return Assign(key_path, {key: share for key, share in shares.items() if share})


class TrackForm(SettingsForm):
    """Edits all of a track's settings but its languages."""

    def __init__(self, request: HttpRequest, track: TrackSettings, omitted_keys: tuple[str, ...] = ()) -> None:
        super().__init__(request, track.config)
        self.track = track
        self.upload_directory = track.values.get("slug", track.task.name)
        other_slugs = [
            other.slug for other in track.config.competition.tracks if other.slug != track.values.get("slug")
        ]
        self.annotation_overrides = {
            "task": get_task_choices(),
            "follows": Choices({slug: slug for slug in other_slugs}),
            "options": track.task.option_type,
        }
        self.inherits_options = "follows" in track.values
        if not other_slugs:
            omitted_keys += ("follows",)
        model_fields = omit_fields(schema.Track, "languages", *omitted_keys)
        if track.has_pattern:
            model_fields |= select_fields(schema.PatternTrack, "language_pattern")
        self.add_table(track.key_path, model_fields, track.values)

    def collect_edits(self) -> list[Edit]:
        edits = super().collect_edits()
        values = self.track.values
        if self.cleaned_data.get("task", values["task"]) != values["task"]:
            # The fields of options were those of the previous task.
            options_path = (*self.track.key_path, "options")
            edits = [edit for edit in edits if edit.key_path[:3] != options_path]
            if "options" in values:
                edits.append(Delete(options_path))
        for index, other in enumerate(self.track.config.competition.tracks):
            if other.follows and other.follows == values.get("slug") != self.cleaned_data["slug"]:
                edits.append(Assign(("tracks", index, "follows"), self.cleaned_data["slug"] or ""))
        return edits


class SplitForm(SettingsForm):
    """Gives one split to all the languages of a track that are split by shares."""

    action = "split"

    def __init__(self, request: HttpRequest, track: TrackSettings) -> None:
        super().__init__(request, track.config)
        tables = {(*track.key_path, "language_pattern"): track.values.get("language_pattern", {})}
        tables |= {(*track.key_path, "languages", code): track.get_declared_language(code) for code in track.languages}
        self.splits = {(*key_path, "split"): table["split"] for key_path, table in tables.items() if "split" in table}
        self.split = SplitInput(self, "", next(iter(self.splits.values()), track.get_default_split()))
        self.nodes = [self.split]
        self.add_to_version(list(self.splits.values()))

    def collect_edits(self) -> list[Edit]:
        return [self.split.assign_to(key_path) for key_path in self.splits]


class LanguageForm(SettingsForm):
    """Edits one language. In a track with a pattern, it edits what overrides the pattern."""

    def __init__(self, request: HttpRequest, track: TrackSettings, code: str) -> None:
        super().__init__(request, track.config)
        self.languages_path = (*track.key_path, "languages")
        self.other_codes = set(track.languages) - {code}
        self.code = code
        self.language_code = code
        self.upload_directory = f"{track.values['slug']}/{code}"
        self.annotation_overrides = {"options": track.task.option_type}
        self.inherits_options = True
        if not track.has_pattern:
            self.nodes.append(Value(self, "code", build_language_code_field(initial=code), code))
        model_fields = select_fields(schema.Language, "name") | schema.Language.model_fields
        values = track.get_declared_language(code)
        self.table = self.add_table((*self.languages_path, code), model_fields, values)

    def clean_code(self) -> str:
        if self.cleaned_data["code"] in self.other_codes:
            raise forms.ValidationError("The track has a language with this code already.")
        return self.cleaned_data["code"]

    def collect_edits(self) -> list[Edit]:
        new_code = self.cleaned_data.get("code", self.code)
        self.language_code = new_code
        edits: list[Edit] = []
        if new_code != self.code:
            edits.append(Rename((*self.languages_path, self.code), new_code))
        return edits + self.table.collect_edits((*self.languages_path, new_code))


class RemovalForm(SettingsForm):
    """Removes the track or language at `key_path`, whose table is `values`. Its files stay."""

    action = "remove"

    def __init__(self, request: HttpRequest, config: ConfigFile, key_path: KeyPath, values: dict[str, Any]) -> None:
        super().__init__(request, config)
        self.key_path = key_path
        self.is_only_track = key_path == ("tracks", 0) and len(config.competition.tracks) == 1
        self.add_to_version(values)

    def clean(self) -> None:
        super().clean()
        if self.is_only_track:
            raise forms.ValidationError("A competition needs a track. Add another one first.")

    def collect_edits(self) -> list[Edit]:
        return [Delete(self.key_path)]
