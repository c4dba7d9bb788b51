"""Change values in the text of competition.toml, and retain its comments and layout."""

import copy
import re
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, InlineTable, Item

from competition.importing.file_sources import CONFIG_FILENAME
from competition.importing.toml_errors import KeyPath, contains_key_path
from scoring import Refused
from scoring.errors import quote_text

HEADING_PATTERN = re.compile(
    r"conditions|phases(/\*)?|tracks(/\*(/overall|/languages(/[^/]+(/phases(/[^/]+)?)?)?)?)?",
)
"""The key paths, with * for an index, at which a new table gets a [heading]. Other tables are written inline."""

COMMENT_MARKER = "#\ue000"
COMMENTS_ABOVE_HEADING = re.compile(r"(?<=\n\n)((?:#.*\n)++)(\[.*\n)")
MARKED_COMMENTS_BELOW_HEADING = re.compile(rf"^(\[.*\n)((?:{COMMENT_MARKER}.*\n)++)", re.MULTILINE)


@dataclass(frozen=True)
class Assign:
    """Sets a value, and creates its missing parents. The index after a list's last item appends to it."""

    key_path: KeyPath
    value: Any


@dataclass(frozen=True)
class Delete:
    key_path: KeyPath


@dataclass(frozen=True)
class Rename:
    key_path: KeyPath
    new_key: str


type Edit = Assign | Delete | Rename
type Converter = Callable[[Any, KeyPath, Any], Any]
"""Returns the item to store, given a value, its key path and its container."""


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    """Return the TOML `text` after `edits`, in order. Raise `Refused` unless it then has the intended values."""
    if not edits:
        return text
    expected_values = tomllib.loads(text)
    for edit in edits:
        _apply_edit(expected_values, edit, lambda value, key_path, container: copy.deepcopy(value))

    # tomlkit gives a wrong heading to a new table below dotted keys, so the second attempt writes tables inline.
    for uses_headings in (True, False):
        with suppress(TOMLKitError, ValueError):
            new_text = _edit_text(text.replace("\r\n", "\n"), edits, uses_headings)
            if _remove_empty_containers(tomllib.loads(new_text)) == _remove_empty_containers(expected_values):
                return new_text
    raise Refused(f"This change cannot be written into the layout of {CONFIG_FILENAME}. Make it in the text editor.")


def _edit_text(text: str, edits: Sequence[Edit], uses_headings: bool) -> str:
    marked_text = _attach_comments(text)
    document = tomlkit.parse(marked_text)
    for edit in edits:
        _apply_edit(document, edit, partial(_convert_to_item, uses_headings=uses_headings))
    return _detach_comments(_separate_new_tables(marked_text, document.as_string()))


def _apply_edit(root: Any, edit: Edit, convert: Converter) -> None:
    container = root
    depth = 0
    while depth < len(edit.key_path) - 1 and contains_key_path(container, (edit.key_path[depth],)):
        container = container[edit.key_path[depth]]
        depth += 1
    key = edit.key_path[depth]

    match edit:
        case Delete():
            del container[key]
        case Rename(new_key=new_key):
            if new_key in container:
                raise Refused(f"{quote_text(new_key)} is in use. Choose another name, or rename one at a time.")
            item = convert(container[key], edit.key_path, container)
            del container[key]
            container[new_key] = item
        case Assign(value=value):
            for missing_key in reversed(edit.key_path[depth + 1 :]):
                value = [value] if isinstance(missing_key, int) else {missing_key: value}
            item = convert(value, edit.key_path[: depth + 1], container)
            if isinstance(key, int) and key == len(container):
                container.append(item)
            else:
                container[key] = item


def _convert_to_item(value: Any, key_path: KeyPath, container: Any, uses_headings: bool) -> Any:
    """Return `value` as a tomlkit item, in the style of the manual's examples."""
    if uses_headings and isinstance(value, Item):
        return value
    path_text = "/".join("*" if isinstance(key, int) else key for key in key_path)
    allows_heading = uses_headings and not isinstance(container, InlineTable | Array)
    has_heading = isinstance(container, AoT) or (allows_heading and HEADING_PATTERN.fullmatch(path_text))
    if isinstance(value, dict):
        table = tomlkit.table() if has_heading else tomlkit.inline_table()
        for key, child in value.items():
            table[key] = _convert_to_item(child, (*key_path, key), table, uses_headings)
        return table
    if isinstance(value, list):
        array: Any = tomlkit.aot() if has_heading and value else tomlkit.array()
        for index, child in enumerate(value):
            array.append(_convert_to_item(child, (*key_path, index), array, uses_headings))
        return array
    return value


def _separate_new_tables(old_text: str, new_text: str) -> str:
    """Return `new_text` with one blank line above each heading whose preceding lines have changed."""
    old_pairs = set(pairwise(old_text.split("\n")))
    has_double_blank_lines = ("", "") in old_pairs
    lines: list[str] = []
    for line in new_text.strip("\n").split("\n"):
        if line.startswith("[") and lines:
            if lines[-1] and (lines[-1], line) not in old_pairs:
                lines.append("")
            elif lines[-2:] == ["", ""] and not has_double_blank_lines:
                lines.pop()
        lines.append(line)
    return "\n".join(lines) + "\n"


def _attach_comments(text: str) -> str:
    """Move the comments above each heading below it. tomlkit would treat them as the end of the previous table."""

    def move_comments(match: re.Match[str]) -> str:
        return match[2] + re.sub(r"^#", COMMENT_MARKER, match[1], flags=re.MULTILINE)

    return COMMENTS_ABOVE_HEADING.sub(move_comments, text)


def _detach_comments(text: str) -> str:
    return MARKED_COMMENTS_BELOW_HEADING.sub(r"\2\1", text).replace(COMMENT_MARKER, "#")


def _remove_empty_containers(value: Any) -> Any:
    """Return `value` without empty tables and lists, which dotted keys and [[headings]] cannot express."""
    if isinstance(value, list):
        return [_remove_empty_containers(item) for item in value]
    if isinstance(value, dict):
        children = {key: _remove_empty_containers(child) for key, child in value.items()}
        return {key: child for key, child in children.items() if child not in ({}, [])}
    return value
