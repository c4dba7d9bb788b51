"""Normalization and validation of the names and descriptions that users type, and times in messages."""

import unicodedata
from datetime import UTC, datetime

from scoring import Refused

MAX_NAME_LENGTH = 100
MAX_AFFILIATION_LENGTH = 200
MAX_DESCRIPTION_LENGTH = 500
TRUNCATION_FACTOR = 10
"""Input is truncated at this multiple of its limit, because NFC takes quadratic time on combining marks."""
COMMAND_LINE_ACTOR = "the command line"
"""The actor in the audit log where no account acted."""

_CONTROL_AND_SURROGATE_CATEGORIES = {"Cc", "Cs"}
_DIRECTIONAL_FORMATTING_CLASSES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def _is_allowed_character(character: str) -> bool:
    if unicodedata.category(character) in _CONTROL_AND_SURROGATE_CATEGORIES:
        return False
    return unicodedata.bidirectional(character) not in _DIRECTIONAL_FORMATTING_CLASSES


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def normalize_text(text: str) -> str:
    """Return `text` as one line in NFC, without control characters, surrogates or directional formatting."""
    text = _collapse_whitespace(text[: TRUNCATION_FACTOR * MAX_DESCRIPTION_LENGTH])
    text = unicodedata.normalize("NFC", text)
    return _collapse_whitespace("".join(filter(_is_allowed_character, text)))


def validate_name(name: str, subject: str) -> str:
    """Return the normalized `name`. `subject`, such as "team", says in the error message what is being named."""
    name = normalize_text(name[: TRUNCATION_FACTOR * MAX_NAME_LENGTH])
    if not casefold_name(name) or len(name) > MAX_NAME_LENGTH:
        raise Refused(f"The {subject}'s name must have between 1 and {MAX_NAME_LENGTH} characters.")
    return name


def validate_sentences(text: str, label: str, required: bool = False) -> str:
    """Return the normalized `text` of a short free-text field. `label`, such as "reason", names it in errors."""
    text = normalize_text(text)
    if len(text) > MAX_DESCRIPTION_LENGTH or (required and not text):
        raise Refused(f"Give a {label} of at most {MAX_DESCRIPTION_LENGTH} characters.")
    return text


def casefold_name(name: str) -> str:
    """Return a key that is equal for names that differ only in case, width or invisible characters."""
    visible_name = "".join(character for character in name if unicodedata.category(character) != "Cf")
    return unicodedata.normalize("NFKC", visible_name).casefold().strip()


def format_utc_time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
