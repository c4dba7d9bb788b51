"""Names the parser output formats that the task does not read. It sees one file alone, so never gold."""

import re
from itertools import pairwise

from scoring.errors import quote_text
from scoring.parsing.dialects import HEAD_BYTES
from scoring.parsing.markup import MARKUP, remove_markup
from scoring.text.diagnostics import describe_file_format

_TREE_START = re.compile(r"\([ \t]*+[^\s()]*+\s*+\(")
_TREE_BOUNDARY = re.compile(r"\n(?=[^\s)])")
_LEAF_WORD = re.compile(r"(?<=\s)[^\s()]++(?=\s*+\))")
_SCORE_LINE = re.compile(r"^(?:(?i:score|(?:log ?)?prob\w*+)[ \t:=]*+)?[-+]?\d[-+\d.eE \t]*+$", re.MULTILINE)
_TEXT_BESIDE_TREE = re.compile(r"^(?P<before>[^()\n]*+)\(.*\)(?P<after>[^()\n]*+)$", re.MULTILINE)
_NOTATIONS = {
    r"<(?:node|leaf|nt|terminals)[\s>]": "The trees are XML nodes. Use the parser's bracketed output format (penn).",
    r"^\[?Tree\(['\"]": "The trees are written as NLTK's Python objects. Write each with tree.pformat().",
    r'^"\(.*\)"$': "The trees are in CSV quotation marks. Save them as plain text.",
    r"^\[[^\s\[\]\"]++\s++\[": "The trees have square brackets. Write parentheses.",
}


def describe_tree_format(head: bytes) -> str:
    """Name the format of the unusable file that starts with `head`, in whole sentences, or return ""."""
    head = head[:HEAD_BYTES]
    raw_text = head.decode(errors="ignore")
    for pattern, description in _NOTATIONS.items():
        if re.search(pattern, raw_text, re.MULTILINE):
            return description
    text = remove_markup(head).replace(MARKUP, b"").decode(errors="ignore")
    if not _TREE_START.search(text):
        return describe_file_format(head)
    trees = [part for part in _TREE_BOUNDARY.split(text) if _TREE_START.search(part)]
    sentences = []
    if _has_repeated_sentences(trees):
        sentences.append("Consecutive trees have the same words, as in an n-best list. Keep only the best of each.")
    if 2 * len(_SCORE_LINE.findall(text)) > len(trees):
        sentences.append("Lines with scores or ids stand between the trees, as in n-best output. Remove them.")
    if text.lstrip().startswith(("{", "[")):
        sentences.append(describe_file_format(head))
    else:
        sentences.append(_describe_text_beside_trees(text, len(trees)))
    return " ".join(filter(None, sentences))


def _has_repeated_sentences(trees: list[str]) -> bool:
    sentences = [_LEAF_WORD.findall(tree) for tree in trees]
    repeat_count = sum(1 for first, second in pairwise(sentences) if first and first == second)
    return 4 * repeat_count >= len(sentences) > 1


def _describe_text_beside_trees(text: str, tree_count: int) -> str:
    lines = list(_TEXT_BESIDE_TREE.finditer(text))
    for side in ("before", "after"):
        extras = [line[side].strip() for line in lines if line[side].strip()]
        if 2 * len(extras) > tree_count:
            return f"A score, an id or other text, such as {quote_text(extras[0])}, stands {side} each tree. Remove it."
    return ""
