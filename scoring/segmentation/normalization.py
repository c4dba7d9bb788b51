"""NFC for segmented words, where a boundary may stand between a letter and its accent."""

import re
from itertools import accumulate, pairwise
from unicodedata import is_normalized, normalize

from scoring.text.splitting import split_words


def normalize_segmentations(text: str, has_columns: bool = False) -> str:
    """Return `text` with each line spelling a word in NFC. With `has_columns`, a TAB separates words, not morphs."""
    word_separators = "\t\n" if has_columns else "\n"
    if is_normalized("NFC", _remove_boundaries(text, has_columns)):
        return text
    text = normalize("NFC", text)
    if is_normalized("NFC", _remove_boundaries(text, has_columns)):
        return text
    return re.sub(f"[^{word_separators}]+", lambda match: _move_boundaries(match[0]), text)


def _remove_boundaries(text: str, has_columns: bool = False) -> str:
    text = text.replace(" ", "")
    return text if has_columns else text.replace("\t", "")


def _move_boundaries(segmentation: str) -> str:
    """Move each boundary inside what NFC makes one character to the end of that character."""
    spelling = _remove_boundaries(segmentation)
    word = normalize("NFC", spelling)
    if word == spelling:
        return segmentation
    prefixes = accumulate(split_words(segmentation))
    boundaries = sorted(len(normalize("NFC", prefix)) for prefix in prefixes)
    return " ".join(word[start:end] for start, end in pairwise([0, *boundaries]))
