"""The base class of the forms that edit competition.toml."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.text import capfirst
from pydantic.fields import FieldInfo

from competition import storage, text
from competition.exceptions import NotAllowed
from competition.forms.base import BaseForm
from competition.forms.setup_nodes import Collection, Node, Table
from competition.forms.setup_schema import Setting, build_children
from competition.importing.config_file import ConfigFile, SettingError
from competition.importing.file_references import is_shared_path
from competition.importing.split_files import SPLIT_FILENAMES
from competition.importing.toml_editing import Edit
from competition.importing.toml_errors import KeyPath
from scoring import Refused
from scoring.errors import format_examples

MAX_FILENAME_LENGTH = 80
CONFLICT_MESSAGE = (
    "Someone has changed these settings since you opened the page, so nothing was saved. "
    "Your input is still below. Open the page in a new tab, and enter it there."
)


class SettingsForm(BaseForm):
    """Edits some settings of `config`, which is None for a new competition.

    A page may have several forms. Each is bound only if the request's button has the form's `action`.
    """

    action = "save"
    version = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, request: HttpRequest, config: ConfigFile | None) -> None:
        is_bound = request.POST.get("action") == self.action
        super().__init__(
            request.POST if is_bound else None, request.FILES if is_bound else None, auto_id=f"{self.action}-%s"
        )
        self._config = config
        self.stored_keys = config.file_source.stored_keys if config else {}
        self.annotation_overrides: dict[str, Any] = {}
        """Replaces the annotations of the schema's keys that depend on the site or the task."""
        self.inherits_options = False
        self.language_code: str | None = None
        """The one language that the form is about. An error about any other names its language."""
        self.upload_directory = ""
        self.uploads: dict[str, bytes] = {}
        self.nodes: list[Node] = []
        """The top nodes, in the order of the page."""
        self.collections: list[Collection] = []
        self.nodes_by_key_path: dict[KeyPath, Node] = {}
        self._nodes_by_upload_path: dict[str, Node] = {}
        self._tables_by_key_path: dict[KeyPath, Table] = {}
        self.initial["version"] = ""

    def add_table(
        self,
        key_path: KeyPath,
        model_fields: Mapping[str, FieldInfo],
        values: Mapping[str, Any],
        is_inherited: bool = False,
    ) -> Table:
        """Generate the fields for `model_fields` of the table at `key_path`, which now holds `values`."""
        parent = Setting("", "", None, values, is_inherited=is_inherited)
        table = Table(self, "", build_children(self, parent, model_fields, self.annotation_overrides))
        self._tables_by_key_path[key_path] = table
        self.nodes.append(table)
        self.add_to_version([values.get(key) for key in model_fields])
        return table

    def add_to_version(self, values: Any) -> None:
        """Reject the form if `values` differ from those that its page showed. Other settings may change meanwhile."""
        self.initial["version"] = hashlib.sha256(repr((self.initial["version"], values)).encode()).hexdigest()[:16]

    def clean(self) -> None:
        if self.cleaned_data.get("version") != self.initial["version"]:
            raise forms.ValidationError(CONFLICT_MESSAGE)
        if not self.errors:
            for collection in self.collections:
                collection.validate_keys()

    def is_valid(self) -> bool:
        return super().is_valid() and not any(_has_errors(node) for node in self.nodes)

    def collect_edits(self) -> list[Edit]:
        """Return the edits of the valid form, and put the files that they name in `uploads`."""
        edits = []
        for key_path, table in self._tables_by_key_path.items():
            edits += table.collect_edits(key_path)
        return edits

    def add_upload(
        self, node: Node, filename: str, data: bytes, directory: str | None = None, replaced_path: str | None = None
    ) -> str:
        """Add a file to `uploads`, and return its path.

        It overwrites only `replaced_path`, and only if no other setting names that file.
        """
        if self._config and replaced_path and is_shared_path(self._config, replaced_path):
            replaced_path = None
        filename = re.sub(r"[^\w .()+-]", "_", text.normalize_text(filename))[-MAX_FILENAME_LENGTH:].lstrip(". ")
        directory_path = PurePosixPath(self.upload_directory if directory is None else directory)
        path = str(directory_path / (filename or "file"))
        number = 1
        while not self._is_path_free(path, data, replaced_path):
            number += 1
            path = str(directory_path / str(number) / (filename or "file"))  # Downloads retain the file's name.
        self.uploads[path] = data
        self._nodes_by_upload_path[path] = node
        return path

    def _is_path_free(self, path: str, data: bytes, replaced_path: str | None) -> bool:
        if path in SPLIT_FILENAMES:
            return False
        if path in self.uploads:
            return self.uploads[path] == data
        return path == replaced_path or self.stored_keys.get(path) in (None, storage.compute_key(data))

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Show a `Refused` raised in the block at the field that it concerns, or else above the form."""
        with super().report_errors():
            try:
                yield
            except SettingError as error:
                self._add_setting_errors(error.reasons)
            except NotAllowed:
                raise
            except Refused as error:
                if error.file not in self._nodes_by_upload_path:
                    raise
                self._nodes_by_upload_path[error.file].add_error(str(error))

    def _add_setting_errors(self, reasons: Mapping[KeyPath, str]) -> None:
        """Add each reason once to its node, with the languages that it applies to."""
        codes_by_error: dict[tuple[Node | None, str], list[str | int]] = {}
        for key_path, reason in reasons.items():
            codes = codes_by_error.setdefault((self._find_node(key_path), reason), [])
            if len(key_path) > 3 and key_path[2] == "languages" and key_path[3] != self.language_code:
                codes.append(key_path[3])
        for (node, reason), codes in codes_by_error.items():
            message = f"For {format_examples(codes, len(codes))}: {reason}" if codes else capfirst(reason)
            if node:
                node.add_error(message)
            else:
                self.add_error(None, message)

    def _find_node(self, key_path: KeyPath) -> Node | None:
        """Return the node of `key_path`, or else of its nearest parent below the top table."""
        while key_path:
            if key_path in self.nodes_by_key_path:
                return self.nodes_by_key_path[key_path]
            key_path = key_path[:-1]
        return None


def _has_errors(node: Node) -> bool:
    return bool(node.errors) or any(map(_has_errors, node.children))
