"""Explain an error in competition.toml: find its line, quote it, and give the fix in plain terms."""

import re
import tomllib
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from pydantic_core import ErrorDetails

from scoring.errors import quote_text

type KeyPath = tuple[str | int, ...]
"""The keys and list indexes that lead to a value."""

MAX_QUOTED_LENGTH = 120
MAX_REPARSED_CHARACTERS = 2 << 20
"""The total length of the prefixes that `find_line_number` may parse."""

DATE_HINT = "give the date, the time and its zone, as in 2027-02-20T23:59:59-12:00 (Anywhere on Earth) or …T00:00:00Z"
CURLY_QUOTES = frozenset("“”„‟‘’‚‛«»‹›″′＂")
STRING_OR_COMMENT = re.compile(r"""\"(?:[^"\\]|\\.)*+"|'[^']*+'|#.*""")

# The first pattern that matches the line, with its strings emptied and its comment removed, gives the hint.
SYNTAX_HINTS = [
    (r"^(//|;|%|--)|\s(//|;)", "start a comment with #"),
    (r"^(opens|closes)\s*=", DATE_HINT),
    (r"^[\w.-]+\s*:", "write = between a setting and its value, not a colon"),
    (r"=$", "give a value after the = sign, on the same line"),
    (r"(?i)=\s*(true|false|yes|no|on|off)$", "write true or false, in lower case"),
    (r"\d\s*%", "write a share as a fraction of 1, such as 0.3 for 30%"),
    (r"=\s*\d+[, ]\d", "write a number with a decimal point and no thousands separator, such as 0.3 or 1000"),
    (r"=\s*\.\d", "write a 0 before the decimal point, as in 0.3"),
    (r"""^[^"']*(""[^"']*)*["'][^"']*$""", 'close the text on the same line, or put """ around text of several lines'),
    (r"""[=\[]\s*""\s*\"""", "put a comma between the items of a list"),
    (r'""\w', 'write a quotation mark inside text as \\"'),
    (r"=\s*\[?\s*[^\W\d]", 'put text in straight quotes, as in title = "My task"'),
    (r"^\[[^=]*$", "write a section heading as [tracks.languages.eng] or [[tracks]], with no spaces in its name"),
    (r"^[^=\[]+\s[^=\s]+\s*=", "write the name of a setting without spaces, as in max_submissions"),
    (r"^[^=]*$", "write a setting as name = value, and check the brackets and commas on the lines above"),
]

SCHEMA_HINTS = {
    "missing": "this setting is required. Add it",
    "extra_forbidden": "there is no such setting here. Check its spelling, and the [section] that it stands under",
    "timezone_aware": DATE_HINT,
    "datetime_type": DATE_HINT,
    "datetime_parsing": DATE_HINT,
    "datetime_from_date_parsing": DATE_HINT,
    "string_type": 'give text in straight quotes, such as "2027"',
    "list_type": 'give a list, such as ["rules.md"]. Phases and tracks take double brackets: [[phases]], [[tracks]]',
    "model_type": "give a table, such as { public = 0.3, final = 0.7 }, or a [section] with single brackets",
    "dict_type": "give a table in { }, or a [section] with single brackets",
    "string_pattern_mismatch": "this holds a character that is not allowed. A slug or language code takes only "
    "letters, digits, - and _ (a code also dots between them), and a name stands on one line",
}


def append_quoted_line(message: str, line: str) -> str:
    if not line.strip():
        return message
    return f"{message} The line is {quote_text(line.strip(' \t'), MAX_QUOTED_LENGTH)}."


def describe_syntax_error(error: tomllib.TOMLDecodeError, line: str) -> str:
    """Return the cause and the fix of `error`, which tomllib raised on `line`."""
    hint = _get_syntax_hint(error, line) or error.msg
    return append_quoted_line(f"this is not valid TOML: {hint}.", line)


def describe_schema_error(error: ErrorDetails) -> str:
    """Return the setting's name and the fix."""
    names = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    hint = get_schema_hint(error)
    is_language_section = names[:2] == ["tracks", "languages"] and len(names) == 4 and isinstance(error["input"], dict)
    if error["type"] == "extra_forbidden" and is_language_section:
        hint += '. Put a code with dots in quotes, as in [tracks.languages."deu.rst.pcc"]'
    return f"{'.'.join(names)}: {hint}."


def mentions_option(message: str, name: str) -> bool:
    """Return whether an error of `Options.parse` is about the option `name`, or a part of it such as 'name.0'."""
    return f"'{name}'" in message or f"'{name}." in message


def get_schema_hint(error: ErrorDetails) -> str:
    return SCHEMA_HINTS.get(error["type"], error["msg"].removeprefix("Value error, "))


def _get_syntax_hint(error: tomllib.TOMLDecodeError, line: str) -> str | None:
    if error.msg.startswith(("Cannot overwrite", "Cannot declare", "Cannot redefine", "Cannot mutate", "Duplicate")):
        return "this setting or section is given twice. Remove one, or add the [section] that it belongs under"

    # The patterns backtrack, so they see a bounded part of the line.
    code = STRING_OR_COMMENT.sub(lambda match: "" if match[0].startswith("#") else '""', line[:500]).strip(" \t")
    if CURLY_QUOTES.intersection(code):
        return 'replace the curly quotes with straight ones ("), and edit the file as plain text'
    for character in code + error.doc[error.pos : error.pos + 1]:
        if _is_typographic(character):
            name = unicodedata.name(character, "control character").lower()
            return f"the line holds a {name} (U+{ord(character):04X}). Delete it, or type the plain character instead"
    if "\\" in line and ("\\" in error.msg or "hex" in error.msg or "\\" in code):
        return "a backslash starts an escape sequence. Write paths with /"
    for pattern, hint in SYNTAX_HINTS:
        if re.search(pattern, code):
            return hint
    return None


def _is_typographic(character: str) -> bool:
    """Return whether `character` is a space, control code or punctuation mark that TOML allows only in strings."""
    if character.isascii():
        return not character.isprintable() and character not in "\t\n"
    return unicodedata.category(character)[0] in "CPSZ"


def find_line_number(text: str, key_path: KeyPath) -> int | None:
    """Return the line that sets `key_path`, or else its nearest parent. Return None if the search takes too long.

    tomllib records no positions, so this bisects for the shortest prefix of `text` that contains the key.
    """
    lines = text.split("\n")
    remaining_characters = MAX_REPARSED_CHARACTERS

    def is_set_by_line(line_index: int) -> bool:
        nonlocal remaining_characters
        for end_index in _iterate_statement_ends(lines, line_index):
            prefix = "\n".join(lines[: end_index + 1])
            remaining_characters -= len(prefix)
            if remaining_characters < 0:
                return False
            try:
                return contains_key_path(tomllib.loads(prefix), key_path)
            except tomllib.TOMLDecodeError:
                continue  # The prefix ends inside a multi-line value.
        return False

    while True:
        line_index = bisect_left(range(len(lines)), True, key=is_set_by_line)
        if line_index < len(lines) or not key_path:
            return line_index + 1 if remaining_characters >= 0 else None
        key_path = key_path[:-1]


def _iterate_statement_ends(lines: list[str], start_index: int) -> Iterator[int]:
    """Yield the indexes of the lines on which the statement at `start_index` may end."""
    yield start_index
    for index in range(start_index + 1, len(lines)):
        if re.search("[]}\"']", lines[index]):
            yield index


def contains_key_path(value: Any, key_path: KeyPath) -> bool:
    try:
        for key in key_path:
            value = value[key]
    except LookupError, TypeError:
        return False
    return True
