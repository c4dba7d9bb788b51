"""Comment lines and SGML tags, which treebanks and inputs hold between their sentences."""

import re

MARKUP = b"\0"
"""Replaces a line of markup, so that line numbers stay. No text file holds this byte."""
MARKUP_FIRST_BYTES = b"#%;*/<\xef"
"""A file of trees needs `remove_markup` only if some line starts with one of these."""

_TAG = rb"<[/?!A-Za-z][^<>\n]*+>"
# Concatenated files have a byte-order mark at the start of each part.
_BYTE_ORDER_MARK = re.compile(rb"^\xef\xbb\xbf", re.MULTILINE)
_TAGS_BEFORE_TREE = re.compile(rb"^[ \t]*+(?:%b[ \t]*+)++(?=\(\s*+[^\s()]*+\s*+\()" % _TAG, re.MULTILINE)
_TAGS_AFTER_TREE = re.compile(rb"\)(?:[ \t]*+</\w++>)++[ \t]*+$", re.MULTILINE)
# A symbol before ")" is the word of a leaf that was wrapped after its tag.
_MARKUP_LINE = re.compile(rb"^[ \t]*+(?![^\s()]++\s*+\))(?:(?:[#%;]|\*x\*|//).*|<[/?!A-Za-z].*>[ \t]*+$)", re.MULTILINE)

_INPUT_METADATA = re.compile(rb"^[ \t]*+#[ \t]*+(?:[\w.-]++(?: id)?[ \t]*+=|id\b|newdoc\b|newpar\b).*", re.MULTILINE)
_INPUT_COMMENT = re.compile(rb"^[ \t]*+(?:#|%%|;;).*", re.MULTILINE)
_INPUT_SENTENCE_ELEMENT = re.compile(
    rb"^[ \t]*+<(s|seg)(?:[ \t][^<>\n]*+)?>(.*)</\1>[ \t]*+$", re.MULTILINE | re.IGNORECASE
)
_INPUT_SGML_LINE = re.compile(rb"^[ \t]*+%b(?:.*</\w++>|(?:[ \t]*+%b)*+)[ \t]*+$" % (_TAG, _TAG), re.MULTILINE)


def remove_markup(text: bytes) -> bytes:
    """Return bracketed `text` without SGML tags around its trees, and with MARKUP for each comment or SGML line."""
    text = _BYTE_ORDER_MARK.sub(b"", text)
    text = _TAGS_BEFORE_TREE.sub(b"", text)
    text = _MARKUP_LINE.sub(MARKUP, text)
    return _TAGS_AFTER_TREE.sub(b")", text)


def clear_input_metadata(text: bytes) -> bytes:
    """Return a tokenized input without <s> around its sentences, and with SGML and "# key = value" lines blank."""
    text = _INPUT_SENTENCE_ELEMENT.sub(rb"\2", text)
    text = _INPUT_SGML_LINE.sub(b"", text)
    return _INPUT_METADATA.sub(b"", text)


def clear_input_comments(text: bytes) -> bytes:
    """Return a tokenized input with every line blank that starts like a comment."""
    return _INPUT_COMMENT.sub(b"", text)
