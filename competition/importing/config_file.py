"""A parsed competition.toml, with access to the files that it references."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import tomlkit
from pydantic import BaseModel, ValidationError

from competition.importing import language_patterns, schema, toml_errors
from competition.importing.file_sources import CONFIG_FILENAME, FileSource, normalize_relative_path
from competition.importing.toml_errors import KeyPath
from scoring import Refused, Source
from scoring.errors import quote_text
from scoring.files import unpack_source
from scoring.packing import pack_files

MAX_CONFIG_BYTES = 256 << 10
DEEP_KEY_PATTERN = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){30}""")
"""A dotted key with 30 parts. tomllib takes quadratic time and memory in the number of parts."""
NESTING_MESSAGE = "is nested too deeply to be a competition's file."


class SettingError(Refused):
    """An error in competition.toml. A form shows each of its `reasons` at the field of that key path."""

    reasons: dict[KeyPath, str]


@dataclass(frozen=True)
class FileReference:
    """A file name, and the setting that gives it."""

    name: str
    key_path: KeyPath
    allows_directory: bool = False

    @property
    def is_external(self) -> bool:
        """Whether the site must store the file under another path. Only a load from disk can reference such a file."""
        return normalize_relative_path(self.name) in (None, CONFIG_FILENAME)

    @property
    def stored_path(self) -> str:
        """The file's path in the site's copy of the directory."""
        if not self.is_external:
            return str(normalize_relative_path(self.name))
        name_hash = hashlib.sha256(os.fsencode(self.name)).hexdigest()[:8]
        basename = re.sub(r"[^\w.-]", "_", PurePath(self.name).name)[-100:]
        return f"files/{name_hash}/{basename}"


class ConfigFile:
    def __init__(self, file_source: FileSource) -> None:
        source = file_source.read_file(file_source.config_filename)
        if source is None:
            raise Refused(f"There is no {CONFIG_FILENAME} in the directory. It describes the competition.")
        if len(source.data) > MAX_CONFIG_BYTES:
            raise source.refuse(f"is larger than the limit of {MAX_CONFIG_BYTES >> 10} kB for a competition's file.")
        self.file_source = file_source
        self.name = source.name
        self.text = source.decode()
        self.declared_values = self._parse_toml()
        self._expanded_languages: dict[int, dict[str, Any]] = {}
        """The languages of each track that has a `language_pattern`, by the track's index."""
        self.competition = self._validate_schema(schema.Competition, self._expand_language_patterns())
        self._sources_by_name: dict[str, Source] = {}
        self._directories_by_name: dict[str, dict[str, bytes]] = {}
        self._references: set[FileReference] = set()

    def read_raw_file(self, reference: FileReference) -> Source:
        """Return the referenced file without unpacking it. Each file is read once, and then kept in memory."""
        source = self._sources_by_name.get(reference.name) or self.file_source.read_file(reference.name)
        if reference.name in self._directories_by_name and not reference.allows_directory:
            source = None
        if source is None and reference.allows_directory:
            source = self._read_directory(reference.name)
        if source is None:
            hint = f"Paths start from the directory of {self.file_source.config_filename}."
            if "\\" in reference.name or not reference.name.isprintable():
                hint = "Write paths with /."
            raise self.build_error(f"there is no file {quote_text(reference.name, 255)}. {hint}", reference.key_path)
        self._sources_by_name[reference.name] = source
        self._references.add(reference)
        return source

    def _read_directory(self, name: str) -> Source | None:
        """Return a directory's files as one archive. The site's copy stores them singly, so each can be replaced."""
        files = self.file_source.read_directory(name)
        if not files:
            return None
        self._directories_by_name[name] = files
        return pack_files(name, files)

    def read_file(self, reference: FileReference) -> Source:
        """Return the referenced file, unpacked."""
        source = self.read_raw_file(reference)
        return unpack_source(source.name, source.data)

    def get_file_key(self, reference: FileReference) -> str:
        """Return the storage key of the referenced file, without reading it if it is stored already."""
        path = reference.stored_path
        if path in self.file_source.stored_keys and path not in self.file_source.uploads:
            return self.file_source.stored_keys[path]
        return self.read_raw_file(reference).digest

    def get_files_to_store(self) -> dict[str, bytes]:
        """Return the files that the site's copy lacks, by path. External files are moved into the directory."""
        files = dict(self.file_source.uploads)
        for reference in self._references:
            if directory_files := self._directories_by_name.get(reference.name):
                files |= {f"{reference.stored_path}/{path}": data for path, data in directory_files.items()}
            elif reference.stored_path not in self.file_source.stored_keys:
                files[reference.stored_path] = self._sources_by_name[reference.name].data
        files[CONFIG_FILENAME] = self._rewrite_external_paths().encode()
        return files

    def build_error(self, message: str, key_path: KeyPath) -> SettingError:
        """Return an error that gives and quotes the line of the setting at `key_path`."""
        if self._is_inherited_from_pattern(key_path):
            message = f"for the language {key_path[3]}, {message}"
            key_path = (*key_path[:2], "language_pattern", *key_path[4:])
        reasons = {key_path: message}
        line_number = toml_errors.find_line_number(self.text, key_path)
        if line_number:
            message = toml_errors.append_quoted_line(message, self._get_line(line_number))
        error = SettingError(message, self.name, line_number)
        error.reasons = reasons
        return error

    @contextmanager
    def locate_errors(self, key_path: KeyPath) -> Iterator[None]:
        """Attribute an error that names no file to the setting at `key_path`."""
        try:
            yield
        except Refused as error:
            if error.file:
                raise
            raise self.build_error(error.problem, key_path) from None

    def _is_inherited_from_pattern(self, key_path: KeyPath) -> bool:
        is_language_setting = len(key_path) > 3 and key_path[0] == "tracks" and key_path[2] == "languages"
        if not is_language_setting or key_path[1] not in self._expanded_languages:
            return False
        return not toml_errors.contains_key_path(self.declared_values, key_path)

    def _expand_language_patterns(self) -> dict[str, Any]:
        """Return the declared values, with each `language_pattern` replaced by the languages that it matches."""
        declared_tracks = self.declared_values.get("tracks")
        if not isinstance(declared_tracks, list):
            return self.declared_values
        tracks = []
        for index, track in enumerate(declared_tracks):
            if isinstance(track, dict) and "language_pattern" in track:
                self._validate_schema(schema.PatternTrack, track, ("tracks", index))
                track = dict(track)
                pattern = track.pop("language_pattern")
                with self.locate_errors(("tracks", index, "language_pattern", "gold")):
                    languages = language_patterns.expand_pattern(pattern, track.get("languages", {}), self.file_source)
                track["languages"] = languages
                self._expanded_languages[index] = languages
            tracks.append(track)
        return self.declared_values | {"tracks": tracks}

    def _get_line(self, line_number: int) -> str:
        lines = self.text.split("\n")
        return lines[min(line_number, len(lines)) - 1]

    def _rewrite_external_paths(self) -> str:
        external_references = [reference for reference in self._references if reference.is_external]
        if not external_references:
            return self.text
        document: Any = tomlkit.parse(self.text)
        # Stored paths follow no pattern, so a track with external files must list its languages.
        for index, languages in self._expanded_languages.items():
            if any(reference.key_path[:3] == ("tracks", index, "languages") for reference in external_references):
                track = document["tracks"][index]
                del track["language_pattern"]
                track.pop("languages", None)
                track["languages"] = languages
        for reference in external_references:
            container: Any = document
            for key in reference.key_path[:-1]:
                container = container[key]
            key = reference.key_path[-1]
            if isinstance(container[key], dict):  # An item of `files` with a release date.
                container[key]["path"] = reference.stored_path
            else:
                container[key] = reference.stored_path
        return document.as_string()

    def _parse_toml(self) -> dict[str, Any]:
        if deep_key := DEEP_KEY_PATTERN.search(self.text):
            raise Refused(NESTING_MESSAGE, self.name, self.text.count("\n", 0, deep_key.start()) + 1)
        try:
            return tomllib.loads(self.text)
        except RecursionError:
            raise Refused(NESTING_MESSAGE, self.name) from None
        except tomllib.TOMLDecodeError as error:
            message = toml_errors.describe_syntax_error(error, self._get_line(error.lineno))
            raise Refused(message, self.name, error.lineno) from None
        except ValueError:  # Python's limit on the digits of an integer, which tomllib does not catch.
            raise Refused("holds a number with thousands of digits. Correct it.", self.name) from None

    def _validate_schema[M: BaseModel](self, model: type[M], values: dict[str, Any], section_path: KeyPath = ()) -> M:
        try:
            return model.model_validate(values)
        except ValidationError as validation_error:
            errors = validation_error.errors()
        for error in errors:
            error["loc"] = (*section_path, *error["loc"])
        # A misspelt key is both unknown and missing, and the first error is the more useful.
        error = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
        message = toml_errors.describe_schema_error(error)
        if error["type"] == "missing" and len(error["loc"]) == 1:
            setting_error = SettingError(message, self.name)  # No line or section is at fault.
        else:
            setting_error = self.build_error(message, error["loc"])
        setting_error.reasons = {
            error["loc"]: f"{toml_errors.get_schema_hint(error)}."
            for error in errors
            if error["type"] != "default_factory_not_called"  # It only follows from another error.
        }
        raise setting_error
