"""Describe for the audit log what a load or a correction changes, from what to what."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from competition.importing import schema
from competition.importing.file_sources import CONFIG_FILENAME
from scoring.errors import quote_text

MAX_VALUE_LENGTH = 200
SECTION_NAME_KEYS = {"phases": "name", "tracks": "slug"}


def describe_setting_changes(old: schema.Competition, new: schema.Competition) -> list[str]:
    """Return a phrase for each changed setting, such as "changed phases.test.max_daily from 3 to 5"."""
    return _describe_differences("", _index_sections(old), _index_sections(new))


def describe_file_changes(old_keys: Mapping[str, str], new_keys: Mapping[str, str]) -> list[str]:
    """Return a phrase for each added, replaced or removed file but competition.toml. Keys are by path."""
    changes = []
    for path in sorted((old_keys.keys() | new_keys.keys()) - {CONFIG_FILENAME}):
        if path not in old_keys:
            changes.append(f"added {path}")
        elif path not in new_keys:
            changes.append(f"removed {path}")
        elif old_keys[path] != new_keys[path]:
            changes.append(f"replaced {path} (SHA-256 from {old_keys[path][:8]} to {new_keys[path][:8]})")
    return changes


def _index_sections(competition: schema.Competition) -> dict[str, Any]:
    """Return the settings, with phases and tracks by name in place of their lists."""
    settings = competition.model_dump()
    for section, name_key in SECTION_NAME_KEYS.items():
        settings[section] = {entry.pop(name_key): entry for entry in settings[section]}
    return settings


def _describe_differences(name: str, old: Any, new: Any) -> list[str]:
    if old == new:
        return []
    if isinstance(old, dict) and isinstance(new, dict):
        changes = []
        for key in old | new:
            changes += _describe_differences(f"{name}.{key}" if name else key, old.get(key), new.get(key))
        return changes
    if old is None:
        return [f"added {name} = {_format_value(new)}"]
    if new is None:
        return [f"removed {name} = {_format_value(old)}"]
    return [f"changed {name} from {_format_value(old)} to {_format_value(new)}"]


def _format_value(value: Any) -> str:
    match value:
        case bool():
            return str(value).lower()
        case datetime():
            return value.isoformat()
        case str():
            return quote_text(value, MAX_VALUE_LENGTH)
        case {"path": path, "release": None}:
            return _format_value(path)
        case list():
            return f"[{', '.join(map(_format_value, value))}]"
        case dict():
            pairs = [f"{key} = {_format_value(item)}" for key, item in value.items() if item not in (None, {}, [])]
            return f"{{ {', '.join(pairs)} }}"
    return str(value)
