"""Find the language of an uploaded file in its name."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from competition.models import LANGUAGE_CODE_PATTERN

COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
COPY_NUMBER = re.compile(r" ?\(\d+\)$")
"""What a browser adds to the name of a repeated download."""
ROLE_WORDS = frozenset(
    "answer answers blind covered data dev development eval evaluation gold goldstd input inputs labels raw ref "  # noqa: SIM905
    "reference references sentence sentences standard test text train training truth ud word wordlist words".split()
)
"""Words that describe a file's role, and so are no part of a language code."""


def guess_language_code(path: str) -> str | None:
    """Return the code in the name of the file, or else of a directory, as in en_ewt-ud-test.conllu or fin/gold."""
    file_path = PurePosixPath(COMPRESSION_SUFFIX.sub("", path))
    for candidate in [file_path.stem, *reversed(file_path.parent.parts)]:
        if code := _remove_role_words(candidate):
            return code if re.fullmatch(LANGUAGE_CODE_PATTERN, code) else None
    return None


def find_known_language_code(path: str, codes: Collection[str]) -> str | None:
    """Return the one of `codes` that `path` names: the longest that it has as whole words, whatever their case."""
    guessed_code = guess_language_code(path) or ""
    for text in (guessed_code, path):
        matches = [code for code in codes if re.search(rf"(?<![^\W_]){re.escape(code)}(?![^\W_])", text, re.IGNORECASE)]
        if matches:
            return max(matches, key=len)
    return None


def _remove_role_words(name: str) -> str:
    words = re.findall(r"([._ -]*)([^._ -]+)", COPY_NUMBER.sub("", name))
    code = "".join(separator[:1] + word for separator, word in words if word.lower() not in ROLE_WORDS)
    return code.lstrip("._ -").replace(" ", "-")
