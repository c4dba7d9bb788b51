"""Forms that upload or edit a competition's files."""

from collections.abc import Collection
from typing import Any

from django import forms

from competition import text
from competition.forms.base import BaseForm
from competition.importing.bundles import extract_bundle
from competition.importing.file_sources import CONFIG_FILENAME, MAX_PATH_LENGTH


class BundleForm(BaseForm):
    """Uploads all the files of a new competition."""

    file = forms.FileField(
        label="The competition's directory, as a zip or tar archive",
        help_text=f"It holds {CONFIG_FILENAME}, or a bundle's competition.yaml.",
    )

    def read_files(self, existing_paths: Collection[str] = ()) -> dict[str, bytes]:
        """Return the uploaded files by path. `existing_paths` is as in `extract_bundle`."""
        file = self.cleaned_data["file"]
        return extract_bundle(text.normalize_text(file.name), file.read(), existing_paths)


class FileUploadForm(BundleForm):
    """Uploads one file to a path, or several in an archive."""

    path = forms.CharField(
        required=False,
        max_length=MAX_PATH_LENGTH,
        help_text="Where the file goes, such as fin/gold.txt. Leave it empty for an archive of several files.",
    )
    file = forms.FileField()
    field_order = ["path", "file"]

    def read_files(self, existing_paths: Collection[str] = ()) -> dict[str, bytes]:
        if path := self.cleaned_data["path"]:
            return {path: self.cleaned_data["file"].read()}
        return super().read_files(existing_paths)


class CorrectionForm(FileUploadForm):
    """Proposes new versions of the files at `paths`."""

    reason = forms.CharField(
        max_length=text.MAX_DESCRIPTION_LENGTH, help_text="Everyone will read it, so name no hidden item."
    )

    def __init__(self, *args: Any, paths: Collection[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = {path: path for path in paths if not path.endswith(".md")}
        choices[""] = "Several, in an archive with the same paths"
        self.fields["path"] = forms.ChoiceField(label="The file to replace", choices=choices, required=False)
        gold_paths = [path for path in choices if "gold" in path]
        self.initial["path"] = (gold_paths or list(choices))[0]


class TextFileForm(BaseForm):
    """Edits a text file. `version` is the hash of the content that the editor was opened with."""

    version = forms.CharField(widget=forms.HiddenInput, required=False)
    text = forms.CharField(strip=False, widget=forms.Textarea({"rows": 28, "class": "code", "spellcheck": "false"}))

    def get_content(self) -> bytes:
        """Return the text with LF line ends, as browsers send CRLF."""
        return self.cleaned_data["text"].replace("\r\n", "\n").encode()
