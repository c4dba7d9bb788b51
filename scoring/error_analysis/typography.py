"""Estimates about text that the reader's browser will typeset, with fonts unknown here."""

import unicodedata


def estimate_width(text: str) -> float:
    """Return a generous estimate of the width of `text`, in ems."""
    return sum(map(_estimate_character_width, text))


def _estimate_character_width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in ("W", "F") or character in "MWmw%@":
        return 1
    if character.isupper():
        return 0.72
    return 0.36 if character in "ijlft.,:;'!| " else 0.62


def detect_direction(text: str) -> str:
    """Return the writing direction of most of the characters, as a value for HTML's `dir` attribute."""
    classes = [unicodedata.bidirectional(character) for character in text]
    return "rtl" if classes.count("R") + classes.count("AL") > classes.count("L") else "ltr"


def truncate(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
