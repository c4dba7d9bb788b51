"""The layout of a CoNLL file: its delimiter, its width, and which of its lines hold tokens."""

import re
from dataclasses import dataclass, replace

import numpy as np

from scoring.chunking.options import ChunkingOptions
from scoring.chunking.tags import SECOND_TAG_PATTERN, is_tag
from scoring.files import Source
from scoring.text.diagnostics import sample_rows
from scoring.text.ranges import SPACE, TAB, Array, ByteRanges, is_blank
from scoring.text.splitting import Delimiter, FieldTable, detect_delimiter, split_fields, split_words
lazy from scoring.text.interning import ABSENT, InternTable

SAMPLE_SIZE = 200
DOCUMENT_START = "-DOCSTART-"
METADATA_PATTERN = re.compile(r"# (\S+ = |(newdoc|newpar|sent_id|id)\b)")
MARKUP_PATTERN = re.compile(r"<[/?!]?([A-Za-z][\w:.-]*)(\s[^<>]*)?/?>")
"""An SGML tag on a line of its own. The groups are its name and its attributes."""


@dataclass(frozen=True)
class Layout:
    """Lines count from 0. Those that hold neither a token nor a comment end a sentence."""

    table: FieldTable
    width: int
    token_column: int
    tag_column: int
    token_lines: Array
    comment_lines: Array
    may_have_padding: bool
    """Whether a field may start or end with a space."""


@dataclass(frozen=True)
class _LineClasses:
    """The lines that may hold a token, classified by their text alone."""

    plain: Array
    hashed: Array
    """Those that start with #: a comment, or a token such as #yolo."""
    markup: Array
    """Those that are an SGML tag, or a token such as <unk>."""


def detect_layout(source: Source, data: bytes, options: ChunkingOptions, is_tagged: bool) -> Layout:
    """Split `data`, which is `source` as UTF-8, at TABs if they delimit its columns, and else at any whitespace.

    Each TAB separates two columns if that gives every line the same width. If not, TABs may come in runs, as when they
    align the columns. A file that mixes TABs and spaces as delimiters is split at both.
    """
    delimiters = [Delimiter.WHITESPACE]
    if detect_delimiter(data, comment_prefix="#") is Delimiter.TAB:
        delimiters = [Delimiter.TAB, Delimiter.TAB_RUNS, Delimiter.WHITESPACE]
    classes = None
    for delimiter in delimiters:
        table = split_fields(data, delimiter, source.name)
        classes = classes or _classify_lines(table)
        typical_lines = classes.plain if len(classes.plain) else np.append(classes.hashed, classes.markup)
        width = max(1, table.get_usual_width(typical_lines))
        token_column, tag_column = options.resolve_columns(width)
        if not is_tagged and options.token_column <= width:
            token_column = options.token_column - 1
        may_have_padding = delimiter is not Delimiter.WHITESPACE and b" " in data
        # Until the lines that start with # are examined, they all count as comments.
        layout = Layout(table, width, token_column, tag_column, typical_lines, classes.hashed, may_have_padding)
        if delimiter is Delimiter.WHITESPACE or _is_tab_delimited(layout, is_tagged):
            break
    assert classes is not None

    is_comment = _find_comments(layout, classes, is_tagged)
    is_markup_token, is_empty_element = _classify_markup(layout, classes.markup, is_tagged)
    other_token_lines = np.append(classes.hashed[~is_comment], classes.markup[is_markup_token])
    token_lines = _merge_lines(classes.plain, other_token_lines)
    comment_lines = _merge_lines(classes.hashed[is_comment], classes.markup[is_empty_element])
    return replace(layout, token_lines=token_lines, comment_lines=comment_lines)


def find_short_lines(layout: Layout) -> tuple[Array, Array]:
    """Return the indices of the tokens whose lines have too few columns, and whether each is a blank first token.

    A line that starts with its delimiter and lacks exactly one column has a blank token.
    """
    table = layout.table
    indices = np.flatnonzero(table.widths[layout.token_lines] < layout.width)
    lines = layout.token_lines[indices]
    first_starts = table.get_column(0, lines).starts
    is_indented = (first_starts > 0) & is_blank(table.fields.buffer[first_starts - 1])
    has_blank_token = is_indented & (table.widths[lines] == layout.width - 1) & (layout.token_column == 0)
    return indices, has_blank_token


def find_sentence_offsets(token_lines: Array) -> Array:
    """Return the first token of each sentence, then the number of tokens. A gap in `token_lines` ends a sentence."""
    later_starts = np.flatnonzero(np.diff(token_lines) > 1) + 1
    return np.concatenate([[0], later_starts, [len(token_lines)]])


def get_line_texts(table: FieldTable, lines: Array) -> ByteRanges:
    return table.get_span(0, -1, lines).strip_blanks()


def _classify_lines(table: FieldTable) -> _LineClasses:
    first_fields = table.get_column(0)
    is_special_byte = np.zeros(256, bool)
    is_special_byte[[0, SPACE, TAB, *b"#<-"]] = True
    is_special = is_special_byte.take(first_fields.get_first_bytes())
    special_lines = np.flatnonzero(is_special)
    texts = get_line_texts(table, special_lines)
    first_bytes = texts.get_first_bytes()

    # A line whose first field is blank holds a blank token, unless all its fields are blank.
    is_plain = (texts.sizes > 0) & (first_bytes != ord("#"))
    prefixes = ByteRanges(texts.data, texts.starts, np.minimum(texts.sizes, len(DOCUMENT_START)))
    is_plain[prefixes.find_rows(DOCUMENT_START.encode())] = False
    bracketed_rows = np.flatnonzero(first_bytes == ord("<"))
    is_markup = [MARKUP_PATTERN.fullmatch(text) is not None for text in texts[bracketed_rows].to_list()]
    markup_rows = bracketed_rows[np.array(is_markup, bool)]
    is_plain[markup_rows] = False

    is_special[special_lines[is_plain]] = False
    return _LineClasses(
        plain=np.flatnonzero(~is_special).astype(np.int32),
        hashed=special_lines[first_bytes == ord("#")],
        markup=special_lines[markup_rows],
    )


def _is_tab_delimited(layout: Layout, is_tagged: bool) -> bool:
    """Return whether a `layout` that is split at TABs has regular columns, in which spaces are part of the fields."""
    table = layout.table
    _, has_blank_token = find_short_lines(layout)
    if not has_blank_token.all() or table.widths[layout.token_lines].max(initial=0) > layout.width:
        return False
    sampled_lines = layout.token_lines[sample_rows(len(layout.token_lines), SAMPLE_SIZE)]
    tokens = table.get_column(layout.token_column, sampled_lines).strip_blanks()
    tags = table.get_column(layout.tag_column - layout.width, sampled_lines).strip_blanks()
    if not tokens.sizes.any() or (is_tagged and not tags.sizes.any()):
        return False

    # A token that starts with # may be on the only line that has another delimiter.
    irregular_lines = layout.comment_lines[table.widths[layout.comment_lines] != layout.width]
    irregular_texts = get_line_texts(table, irregular_lines).to_list()
    if is_tagged and any(_is_tagged_line(text, layout) for text in irregular_texts):
        return False

    # If every line has as many spaces, they separate columns too, as after `paste input tags`.
    word_counts = {len(split_words(text)) for text in get_line_texts(table, sampled_lines).to_list()}
    if len(word_counts) > 1 or word_counts.pop() <= layout.width:
        return True
    return is_tagged and all(
        " " in tag and is_tag(tag) and not SECOND_TAG_PATTERN.search(tag) for tag in tags.to_list()
    )


def _is_tagged_line(text: str, layout: Layout) -> bool:
    """Return whether `text`, split at any whitespace, has the shape of a token's line."""
    fields = text.split(maxsplit=layout.width)
    return len(fields) == layout.width and is_tag(fields[layout.tag_column]) and not METADATA_PATTERN.match(text)


def _find_comments(layout: Layout, classes: _LineClasses, is_tagged: bool) -> Array:
    """Return which lines that start with # are comments. The others have the shape of a token's line, as "# O" has."""
    table = layout.table
    is_comment = np.ones(len(classes.hashed), bool)
    rows = np.flatnonzero(table.widths[classes.hashed] == layout.width)
    if layout.token_column != 0 or not len(rows):
        return is_comment
    lines = classes.hashed[rows]
    texts = get_line_texts(table, lines).to_list()
    fields = table.get_column(layout.tag_column if is_tagged else -1, lines).strip_blanks()
    starts_sentence = _precede_sentences(classes)[rows]

    if is_tagged:
        is_foreign = np.array([not is_tag(field) for field in fields.to_list()])
    else:
        # An input has no tags to go by. A comment's last field is free text, which no token's line has.
        known_fields = InternTable()
        known_fields.add(table.get_column(-1, classes.plain).strip_blanks())
        is_free_text = np.array([re.search(r"[a-z\d]", field) is not None for field in fields.to_list()])
        is_foreign = is_free_text & (known_fields.find(fields) == ABSENT) & (layout.width > 1)
    has_bare_hash = np.array([text.split(maxsplit=1)[0] == "#" for text in texts])
    is_in_comment_position = (has_bare_hash | starts_sentence) if is_tagged else (has_bare_hash & starts_sentence)
    is_metadata = np.array([METADATA_PATTERN.match(text) is not None for text in texts])
    is_comment[rows] = is_metadata | (is_foreign & is_in_comment_position)
    return is_comment


def _precede_sentences(classes: _LineClasses) -> Array:
    """Return whether each line that starts with # comes before all other lines of its sentence."""
    starts_run = np.diff(classes.hashed, prepend=-2) > 1
    run_starts = np.maximum.accumulate(np.where(starts_run, classes.hashed, 0))
    return ~np.isin(run_starts - 1, classes.plain)


def _classify_markup(layout: Layout, lines: Array, is_tagged: bool) -> tuple[Array, Array]:
    """Return which SGML `lines` are tokens, and which are empty elements such as <g/>, which end no sentence.

    Only an input with one column can have a token such as <unk> alone on its line. There, an element is markup if
    it has attributes anywhere in the file.
    """
    texts = get_line_texts(layout.table, lines).to_list()
    matches = [match for text in texts if (match := MARKUP_PATTERN.fullmatch(text))]
    is_token = np.zeros(len(lines), bool)
    if layout.width == 1 and not is_tagged:
        element_names = {match[1] for match in matches if match[2] and "=" in match[2]}
        is_token[:] = [match[1] not in element_names for match in matches]
    is_empty_element = np.array([text.endswith("/>") for text in texts], bool)
    return is_token, is_empty_element & ~is_token


def _merge_lines(sorted_lines: Array, other_lines: Array) -> Array:
    if not len(other_lines):
        return sorted_lines
    return np.sort(np.append(sorted_lines, other_lines), kind="stable")
