"""The parts of a set-up form. They form a tree like that of the settings, and turn changed fields into edits.

A node adds its fields to the form when it is constructed. organizer/setup_node.html renders it by its `kind`.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.html import escape

from competition.forms.setup_fields import PathField, TextField, ZonedTimeField
from competition.importing.toml_editing import Assign, Delete, Edit, Rename
from competition.importing.toml_errors import KeyPath
lazy from competition.forms.setup_base import SettingsForm


class Node:
    kind: ClassVar[str]

    def __init__(self, form: SettingsForm, children: Sequence[Node] = ()) -> None:
        self.form = form
        self.children = children
        self.errors: list[str] = []

    def add_error(self, message: str) -> None:
        self.errors.append(message)

    @property
    def has_errors_or_changes(self) -> bool:
        """Whether it holds an error or unsaved input, and so must not be collapsed."""
        return bool(self.errors) or any(child.has_errors_or_changes for child in self.children)

    def collect_edits(self, key_path: KeyPath) -> list[Edit]:
        """Return the edits of the valid form, given where the node's value will be. Errors there are shown here."""
        raise NotImplementedError


class Value(Node):
    """One field. `declared_value` is None if competition.toml lacks the key."""

    kind = "value"

    def __init__(self, form: SettingsForm, name: str, field: forms.Field, declared_value: Any = None) -> None:
        super().__init__(form)
        self.name = name
        self.declared_value = declared_value
        field.help_text = escape(field.help_text)  # Django treats it as HTML, and a plug-in's may hold "<blank>".
        form.fields[name] = field

    @property
    def field(self) -> forms.BoundField:
        return self.form[self.name]

    @property
    def value(self) -> Any:
        return self.form.cleaned_data[self.name]

    @property
    def css_class(self) -> str:
        match self.field.field:
            case ZonedTimeField():
                return "zoned-time"
            case PathField():
                return "path"
            case forms.IntegerField():
                return "short"
        return ""

    @property
    def markdown_path(self) -> str | None:
        """The path of the Markdown file that the setting names, for a link to the editor."""
        is_markdown = isinstance(self.field.field, PathField) and str(self.declared_value).endswith(".md")
        return self.declared_value if is_markdown else None

    @property
    def is_changed(self) -> bool:
        if isinstance(self.field.field, forms.BooleanField):
            return self.value != bool(self.field.initial)
        if isinstance(self.value, datetime) and isinstance(self.declared_value, datetime):
            return self.value.isoformat(timespec="seconds") != self.declared_value.isoformat(timespec="seconds")
        if self.value in (None, []):
            return self.declared_value not in (None, "", [])
        return bool(self.value != self.declared_value)

    @property
    def has_errors_or_changes(self) -> bool:
        return self.form.is_bound and (self.name in self.form.errors or self.is_changed)

    def add_error(self, message: str) -> None:
        self.form.add_error(self.name, message)

    def collect_edits(self, key_path: KeyPath) -> list[Edit]:
        self.form.nodes_by_key_path[key_path] = self
        if not self.is_changed:
            return []
        value = self.value
        if isinstance(value, UploadedFile):
            value = self.form.add_upload(self, value.name or "", value.read(), replaced_path=self.declared_value)
        return [Delete(key_path) if value is None else Assign(key_path, value)]


class Table(Node):
    kind = "table"

    def __init__(self, form: SettingsForm, label: str, nodes_by_key: dict[str, Node], help_text: str = "") -> None:
        super().__init__(form, list(nodes_by_key.values()))
        self.label = label
        self.help_text = help_text
        self.nodes_by_key = nodes_by_key
        self.is_collapsed = False
        self.switch: Value | None = None

    def add_switch(self, name: str, is_on: bool) -> None:
        """Make the table optional: a checkbox decides whether it exists."""
        self.switch = Value(self.form, name, forms.BooleanField(label=self.label, required=False, initial=is_on))

    def collect_edits(self, key_path: KeyPath) -> list[Edit]:
        self.form.nodes_by_key_path[key_path] = self
        edits: list[Edit] = []
        if self.switch and not self.switch.value:
            return [Delete(key_path)] if self.switch.is_changed else []
        if self.switch and self.switch.is_changed:
            edits.append(Assign(key_path, {}))
        for key, node in self.nodes_by_key.items():
            edits += node.collect_edits((*key_path, key))
        return edits


class Row(Node):
    """An item of a list, or with `is_keyed` of a dict. The blank row that adds an item has the `key` None.

    `expanded_value` is the table that the item stands for, if it is written as a string.
    """

    kind = "row"

    def __init__(
        self, form: SettingsForm, name: str, node: Node, key: str | int | None, is_keyed: bool, expanded_value: Any
    ) -> None:
        self.node = node
        self.key = key
        self.expanded_value = expanded_value
        self.key_input = None
        self.remove_input = None
        if is_keyed:
            self.key_input = Value(form, f"{name}:key", TextField(label="Name", required=False, initial=key), key)
        if key is not None:
            self.remove_input = Value(form, f"{name}:remove", forms.BooleanField(label="Remove", required=False))
        super().__init__(form, [child for child in (self.key_input, node, self.remove_input) if child])

    def collect_edits(self, key_path: KeyPath) -> list[Edit]:
        """`key_path` ends with the row's new index. A keyed row uses its key instead."""
        old_path = (*key_path[:-1], str(self.key)) if self.key_input else key_path
        if self.remove_input and self.remove_input.value:
            return [Delete(old_path)]
        if self.key is None and not self.has_errors_or_changes:
            return []

        edits: list[Edit] = []
        if self.key_input:
            new_key = self.key_input.value
            key_path = (*key_path[:-1], new_key)
            self.form.nodes_by_key_path[(*key_path, "[key]")] = self.key_input
            if self.key is not None and new_key != self.key:
                edits.append(Rename(old_path, new_key))
        value_edits = self.node.collect_edits(key_path)
        if value_edits and self.expanded_value:
            edits.append(Assign(key_path, self.expanded_value))
        return edits + value_edits


class Collection(Node):
    """A list or a dict: a row for each item, and then a blank one. `noun` names one item."""

    kind = "collection"

    def __init__(self, form: SettingsForm, label: str, rows: list[Row], help_text: str, noun: str) -> None:
        super().__init__(form, rows)
        self.label = label
        self.help_text = help_text
        self.noun = noun
        self.rows = rows
        form.collections.append(self)

    def validate_keys(self) -> None:
        """Add an error to each keyed row that cannot be written. Its name must be new, and a new row needs a value."""
        used_keys = {row.key for row in self.rows}
        for row in self.rows:
            is_removed = row.remove_input and row.remove_input.value
            if not row.key_input or is_removed or not row.has_errors_or_changes:
                continue
            key = row.key_input.value
            if key is None:
                row.key_input.add_error("Give it a name.")
            elif key != row.key and key in used_keys:
                row.key_input.add_error("This name is in use. Choose another.")
            elif row.key is None and not row.node.has_errors_or_changes:
                row.node.add_error("Fill this in too, or clear the name.")
            used_keys.add(key)

    def collect_edits(self, key_path: KeyPath) -> list[Edit]:
        self.form.nodes_by_key_path[key_path] = self
        edits = []
        index = 0
        for row in self.rows:
            row_edits = row.collect_edits((*key_path, index))
            edits += row_edits
            if Delete((*key_path, index)) not in row_edits:
                index += 1
        return edits
