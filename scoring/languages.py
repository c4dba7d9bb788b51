"""Matching file paths to language codes, for archives and directories that hold several languages."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import product, takewhile
from pathlib import PurePosixPath

_COMPRESSION_SUFFIX = re.compile(r"(\.tar)?(\.(gz|bz2|xz|zst|zip))?$", re.IGNORECASE)
_FORMAT_SUFFIX = re.compile(r"\.(txt|tsv|csv|conll|conllu|mrg|jsonl?|trn|xml)$", re.IGNORECASE)
_AUXILIARY_NAME = re.compile(r"(readme|licen[cs]e|metadata|manifest)\b|.*\.(md|pdf|py|sh|toml|ya?ml)$", re.IGNORECASE)
_ROLE_WORDS = {"gold", "ref", "reference", "references", "truth", "key", "test", "dev"}
_TOKEN = re.compile(r"[^\W_]+")


class _MatchQuality(IntEnum):
    """Where a code occurs in a path. A lower value is a more certain match."""

    NAME_START = 0  # fin.txt, fin.pred.txt
    COMPONENT = 1  # fin/pred.txt, pred.fin.txt, pred.fin
    TOKEN = 2  # aug_fin.txt, run-fin/pred.txt


def find_language(path: str, codes: Iterable[str]) -> str | None:
    """Return the one code that `path` names, or None.

    A code may occur anywhere in the path, in any case, between characters that are not letters or digits.
    """
    match = _find_best_match(path, codes)
    return match[1] if match else None


def match_languages(paths: Iterable[str], codes: Collection[str]) -> dict[str, list[str]]:
    """Return the paths that name each code, in the order of `codes`. More than one path means an ambiguity.

    Only a code's most certain matches count, so fin.txt takes precedence over fin_old.txt.
    """
    matches: dict[str, dict[_MatchQuality, list[str]]] = {}
    for path in paths:
        if match := _find_best_match(path, codes):
            quality, code = match
            matches.setdefault(code, {}).setdefault(quality, []).append(path)
    return {code: matches[code][min(matches[code])] for code in codes if code in matches}


def infer_languages(gold_paths: Sequence[str], system_paths: Sequence[str]) -> dict[str, str]:
    """Return the path of each gold file by its language code: the part of the path that tells it from the others.

    Of several possible sets of codes, the first that matches the most `system_paths` is chosen.
    """
    paths = [path for path in gold_paths if not _is_auxiliary(path)]
    # A language's directory may also hold its input or its training data.
    paths = [path for path in paths if "gold" in _TOKEN.findall(path.lower())] or paths
    if not paths:
        return {}
    best_codes = paths
    best_count = -1
    for codes in _generate_code_sets(paths):
        match_count = len(match_languages(system_paths, codes))
        if match_count > best_count:
            best_codes = codes
            best_count = match_count
        if match_count == len(paths):
            break
    return dict(sorted(zip(best_codes, paths, strict=True)))


def _is_auxiliary(path: str) -> bool:
    """Return whether `path` names documentation, metadata or a script, which belongs to no language."""
    return bool(_AUXILIARY_NAME.match(PurePosixPath(path).name))


def _find_best_match(path: str, codes: Iterable[str]) -> tuple[_MatchQuality, str] | None:
    if _is_auxiliary(path):
        return None
    path = path.lower()
    occurrences = [(start, end, code) for code in codes for start, end in _find_occurrences(path, code.lower())]
    # The longest code wins: en_ewt.conllu does not name "en". Earlier and longer occurrences sort first.
    occurrences.sort(key=lambda occurrence: (occurrence[0], -occurrence[1]))
    matches = set()
    covered_end = 0
    for start, end, code in occurrences:
        if end > covered_end:
            matches.add((_rate_occurrence(path, start, end), code))
            covered_end = end
    if not matches:
        return None
    best_quality, _ = min(matches)
    best_matches = [match for match in matches if match[0] == best_quality]
    return best_matches[0] if len(best_matches) == 1 else None


def _find_occurrences(path: str, code: str) -> Iterator[tuple[int, int]]:
    start = path.find(code)
    while start >= 0:
        end = start + len(code)
        if not path[start - 1 : start].isalnum() and not path[end : end + 1].isalnum():
            yield start, end
        start = path.find(code, start + 1)


def _rate_occurrence(path: str, start: int, end: int) -> _MatchQuality:
    preceding = path[start - 1 : start]
    following = path[end : end + 1]
    if preceding not in ("", "/", ".") or following not in ("", "/", "."):
        return _MatchQuality.TOKEN
    is_name_start = preceding != "." and path.find("/", end) < 0
    return _MatchQuality.NAME_START if is_name_start else _MatchQuality.COMPONENT


def _generate_code_sets(paths: Sequence[str]) -> Iterator[list[str]]:
    """Yield lists of distinct codes, one for each path, the most plausible list first."""
    stems = [_FORMAT_SUFFIX.sub("", _COMPRESSION_SUFFIX.sub("", path, count=1)) for path in paths]
    names = [stem.rpartition("/")[2] for stem in stems]
    directories = [PurePosixPath(stem).parent.name for stem in stems]
    for texts in (names, directories, stems):
        for codes in _strip_common_affixes(texts):
            if all(codes) and len({code.lower() for code in codes}) == len(codes):
                yield codes


def _strip_common_affixes(texts: Sequence[str]) -> Iterator[list[str]]:
    """Yield `texts` without the tokens that surely are no part of a code, then without ever more common tokens."""
    spans = [[token.span() for token in _TOKEN.finditer(text)] for text in texts]
    tokens = [_TOKEN.findall(text.lower()) for text in texts]
    prefix = _find_common_prefix(tokens)
    suffix = _find_common_prefix([row[::-1] for row in tokens])
    shortest_length = min(map(len, tokens))

    min_prefix_length = 0
    while min_prefix_length < len(prefix) and prefix[min_prefix_length] in _ROLE_WORDS:
        min_prefix_length += 1
    min_suffix_length = 0
    while min_suffix_length < len(suffix):
        start, _ = spans[0][-1 - min_suffix_length]
        # "_" joins the parts of a code (cs_pud, en_pud). A single file has nothing to compare its tokens with.
        is_separate = len(texts) > 1 and texts[0][start - 1 : start] != "_"
        if not is_separate and suffix[min_suffix_length] not in _ROLE_WORDS:
            break
        min_suffix_length += 1

    for head, tail in product(range(min_prefix_length, len(prefix) + 1), range(min_suffix_length, len(suffix) + 1)):
        if head + tail < shortest_length:
            yield [text[row[head][0] : row[-1 - tail][1]] for text, row in zip(texts, spans, strict=True)]


def _find_common_prefix(rows: Sequence[Sequence[str]]) -> list[str]:
    columns = zip(*rows, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
