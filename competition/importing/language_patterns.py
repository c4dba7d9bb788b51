"""Expand a track's `language_pattern` into one table of settings for each language."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from competition.importing.file_sources import FileSource
from competition.importing.schema import LANGUAGE_PLACEHOLDER
from competition.models import LANGUAGE_CODE_PATTERN
from scoring import Refused
from scoring.errors import quote_text

type Settings = dict[str, Any]
"""A TOML table, as tomllib returns it."""


def expand_pattern(pattern: Settings, overrides: dict[str, Settings], file_source: FileSource) -> dict[str, Settings]:
    """Return the settings of each language that matches `pattern`, by code, followed by the others in `overrides`."""
    gold_paths = _find_matches(pattern["gold"], file_source)
    declared_languages = {}
    for code in [*gold_paths, *overrides]:
        declared_languages[code] = _merge_settings(_substitute_code(pattern, code), overrides.get(code, {}))

    # "data/{language}.txt" also matches data/fin.train.txt, which is no language if it is one of the files of fin.
    referenced_paths = set()
    for code, settings in declared_languages.items():
        referenced_paths |= set(map(posixpath.normpath, _iterate_strings(settings))) - {gold_paths.get(code)}
    codes = [code for code in declared_languages if code in overrides or gold_paths[code] not in referenced_paths]
    for code in codes:
        if code in gold_paths and not re.fullmatch(LANGUAGE_CODE_PATTERN, code):
            raise Refused(
                f"{quote_text(gold_paths[code])} matches, but {quote_text(code)} cannot be a language code. "
                "Rename the file: a code takes only letters, digits, -, _ and dots."
            )

    available_settings = _select_available_settings(pattern, codes, file_source)
    return {code: _merge_settings(available_settings[code], overrides.get(code, {})) for code in codes}


def _find_matches(path_pattern: str, file_source: FileSource) -> dict[str, str]:
    """Return the path of each file that matches `path_pattern`, by code and in the order of the codes."""
    literals = posixpath.normpath(path_pattern).split(LANGUAGE_PLACEHOLDER)
    first_literal, *other_literals = map(re.escape, literals)
    # A name that starts with a dot is a hidden file, such as the ._fin.txt that macOS writes.
    expression = re.compile(f"{first_literal}(?P<code>[^/.][^/]*){'(?P=code)'.join(other_literals)}")
    matches = filter(None, map(expression.fullmatch, file_source.list_candidate_paths(literals)))
    paths = {match["code"]: match[0] for match in matches}
    if not paths:
        hint = f"Paths start from the directory of {file_source.config_filename}, and are written with /."
        raise Refused(f"no file matches {quote_text(path_pattern, 255)}. {hint}")
    return dict(sorted(paths.items()))


def _select_available_settings(pattern: Settings, codes: list[str], file_source: FileSource) -> dict[str, Settings]:
    """Return `pattern` for each code, without the `files` and the phases' data that the language does not have."""
    settings_by_code = {code: _substitute_code(pattern, code) for code in codes}
    for file_index, file in reversed(list(enumerate(pattern.get("files", [])))):
        path_pattern = file["path"] if isinstance(file, dict) else file
        for code in _find_codes_without_file(path_pattern, codes, file_source):
            del settings_by_code[code]["files"][file_index]
    for phase_name, dataset in pattern.get("phases", {}).items():
        codes_without_data = _find_codes_without_file(dataset["gold"], codes, file_source)
        codes_with_data = [code for code in codes if code not in codes_without_data]
        phase_settings = _select_available_settings(dataset, codes_with_data, file_source)
        for code in codes_with_data:
            settings_by_code[code]["phases"][phase_name] = phase_settings[code]
        for code in codes_without_data:
            del settings_by_code[code]["phases"][phase_name]
    return settings_by_code


def _find_codes_without_file(path_pattern: str, codes: list[str], file_source: FileSource) -> list[str]:
    """Return the codes that have no such file. If none has one, return no code, so that the load reports the path."""
    missing_codes = [code for code in codes if not file_source.has_file(_substitute_code(path_pattern, code))]
    return missing_codes if len(missing_codes) < len(codes) else []


def _substitute_code(value: Any, code: str) -> Any:
    """Return a deep copy of `value` with `code` in place of the placeholder."""
    match value:
        case str():
            return value.replace(LANGUAGE_PLACEHOLDER, code)
        case list():
            return [_substitute_code(item, code) for item in value]
        case dict():
            return {key: _substitute_code(item, code) for key, item in value.items()}
    return value


def _merge_settings(defaults: Settings, overrides: Settings) -> Settings:
    """Return `defaults` updated from `overrides`. Options merge by name, and so do the settings of a phase."""
    merged = dict(defaults)
    if "split" in overrides or "subsets" in overrides:
        merged.pop("split", None)
        merged.pop("subsets", None)
    merged |= overrides
    if isinstance(overrides.get("options"), dict):
        merged["options"] = defaults.get("options", {}) | overrides["options"]
    if isinstance(overrides.get("phases"), dict):
        phases = dict(defaults.get("phases", {}))
        for name, dataset in overrides["phases"].items():
            phases[name] = _merge_settings(phases.get(name, {}), dataset) if isinstance(dataset, dict) else dataset
        merged["phases"] = phases
    return merged


def _iterate_strings(settings: Settings) -> Iterator[str]:
    """Yield every string in `settings`, at any depth, which includes each path."""
    pending: list[Any] = [settings]
    while pending:
        match value := pending.pop():
            case str():
                yield value
            case list():
                pending += value
            case dict():
                pending += value.values()
