"""Formats that hold more than trees, converted to plain brackets."""

import re
from typing import NamedTuple

from scoring.files import Source
from scoring.parsing.markup import MARKUP, remove_markup

# Scanned, not parsed: Stanford's output often has no root element, and no declared entity is ever expanded.
# For a sentence that it fails on, Stanford's parser prints a bare "(())" in place of the element.
_XML_START = re.compile(rb"(?:\s*+\(\(\)\))*+\s*+<[?!a-zA-Z]")
_XML_TREE_MARKER = re.compile(rb"</tree>|</parse>|skipped=")
_XML_TREE = re.compile(
    rb"""<!--.*?(?:-->|\Z)
      | (?P<empty> <s\s[^<>]*?skipped=["']true | <(?:s|tree|parse)(?:\s[^<>]*)?(?:/>|>\s*+</s>) | ^[ \t]*+\(\(\)\) )
      | <(?:tree|parse)(?:\s[^<>]*+)?> (?P<text> (?: [^<]++ | <!\[CDATA\[.*?(?:\]\]>|\Z) )*+ )""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_XML_ESCAPE = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|&(lt|gt|amp|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});", re.DOTALL)
_XML_ENTITIES = {b"lt": b"<", b"gt": b">", b"amp": b"&", b"quot": b'"', b"apos": b"'"}

# CorpusSearch's /* ... */ and /~* ... *~/, and SGML's comments, may span lines.
_BLOCK_COMMENT = re.compile(rb"^(?:/~?\*\s.*?(?:\*~?/|\Z)|<!--.*?(?:-->|\Z))", re.DOTALL | re.MULTILINE)

# CorpusSearch (Keyaki, the Penn historical corpora): an ID ends each tree, and empty elements have no tag.
_UNLABELLED_START = re.compile(rb"\s*+\(\s*+\(")
_ID_NODE = re.compile(rb"\(ID\s++[^\s()]++\s*+\)(?=\s*+\)[ \t]*+$)", re.MULTILINE)
_EMPTY_ELEMENT = re.compile(rb"(\((?!-NONE-)[^\s()]++\s++)(\*[^\s()]*+)(?=\s*+\))")

# GreynirCorpus: a META node starts each tree, and a leaf may hold several words, then its lemma and expansions.
_GREYNIR_START = re.compile(rb"\s*+\(\s*+\(META\s++\(ID-")
_META_NODE = re.compile(rb"\(META(?:\s*+\((?:ID-\w++|URL|COMMENT)[^()]*+\))++\s*+\)")
_ANNOTATED_LEAF = re.compile(rb"\(([^\s()]++)\s++([^()]++)(?:\((?:lemma|exp_\w++)\s[^()]*+\)\s*+)*+\)")

HEAD_BYTES = 1 << 15
"""This much of a file's start decides its dialect."""


class PlainBrackets(NamedTuple):
    source: Source
    line_numbers: list[int] | None = None
    """If the trees were rewritten one per line: the line of the original file on which each one starts."""


def starts_with_tree(head: bytes) -> bool:
    """Return whether the file that starts with `head` holds trees, and not tokenized sentences."""
    return _is_xml(head) or _get_first_trees(head).lstrip().startswith(b"(")


def convert_dialect(source: Source, head: bytes) -> PlainBrackets:
    """Return `source`, which starts with `head`, as plain brackets. Only a file in a dialect is read whole."""
    if _is_xml(head):
        text, line_numbers = _convert_xml(source.to_utf8())
        return PlainBrackets(Source(source.name, text), line_numbers)
    conversions = []
    if _BLOCK_COMMENT.search(head, 0, HEAD_BYTES):
        conversions.append(_convert_block_comments)
    first_trees = _get_first_trees(head)
    if _GREYNIR_START.match(first_trees):
        conversions.append(_convert_greynir)
    elif _UNLABELLED_START.match(first_trees) and _ID_NODE.search(first_trees):
        conversions.append(_convert_corpus_search)
    for convert in conversions:
        source = Source(source.name, convert(source.to_utf8()))
    return PlainBrackets(source)


def _get_first_trees(head: bytes) -> bytes:
    text = _convert_block_comments(head[:HEAD_BYTES])
    return remove_markup(text).replace(MARKUP, b"")


def _is_xml(head: bytes) -> bool:
    return _XML_START.match(head) is not None and _XML_TREE_MARKER.search(head) is not None


def _convert_block_comments(text: bytes) -> bytes:
    return _BLOCK_COMMENT.sub(lambda comment: b"# " + b"\n# " * comment[0].count(b"\n"), text)


def _convert_corpus_search(text: bytes) -> bytes:
    text = _ID_NODE.sub(_get_line_breaks, text)
    return _EMPTY_ELEMENT.sub(rb"\1(-NONE- \2)", text)


def _convert_greynir(text: bytes) -> bytes:
    text = text.replace(rb"\(", b"-LRB-").replace(rb"\)", b"-RRB-")
    text = _META_NODE.sub(_get_line_breaks, text)
    return _ANNOTATED_LEAF.sub(_simplify_leaf, text)


def _convert_xml(text: bytes) -> tuple[bytes, list[int]]:
    """Return the trees of `text`, one per line, and the line on which each one's element starts."""
    trees = []
    line_numbers = []
    line_number = 1
    offset = 0
    for element in _XML_TREE.finditer(text):
        is_comment = element.lastgroup is None
        if is_comment:
            continue
        line_number += text.count(b"\n", offset, element.start())
        offset = element.start()
        line_numbers.append(line_number)
        tree = _XML_ESCAPE.sub(_unescape_xml, element["text"] or b"")
        trees.append(b" ".join(tree.split()) or b"()")
    return b"\n".join([*trees, b""]), line_numbers


def _unescape_xml(escape: re.Match[bytes]) -> bytes:
    cdata, name = escape.groups()
    if name is None:
        return cdata
    if name in _XML_ENTITIES:
        return _XML_ENTITIES[name]
    code_point = int(name[2:], 16) if name.startswith(b"#x") else int(name[1:])
    if 0 < code_point < 0xD800 or 0xDFFF < code_point < 0x110000:
        return chr(code_point).encode()
    return escape[0]


def _get_line_breaks(node: re.Match[bytes]) -> bytes:
    """Return the replacement for a removed node, such that messages give the file's own line numbers."""
    return b"\n " * node[0].count(b"\n")


def _simplify_leaf(leaf: re.Match[bytes]) -> bytes:
    word = b"_".join(leaf[2].split())
    return b"(%b %b%b)" % (leaf[1], word, _get_line_breaks(leaf))
