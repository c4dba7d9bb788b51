"""A transcript file's lines as ids and texts: `id TAB text`, Kaldi's `id text`, or sclite's `text (id)`."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from scoring.errors import format_line_numbers, quote_text
from scoring.files import Source
from scoring.text.diagnostics import (
    CSV_DOUBLED_QUOTES,
    HEADER_ROW,
    build_unusable_file_error,
    describe_line_format,
    sample_rows,
)
from scoring.text.splitting import Delimiter, choose_delimiter, normalize_spacing, read_text_lines

MAX_LINES = 5_000_000
MAX_LINE_CHARACTERS = 1_000_000
SAMPLE_SIZE = 250
"""The number of lines that decide a file's layout and conventions."""
LAYOUT_HINT = "On each line write the id, a TAB or a space, and the text; or the text and then (id)."
COLUMN_HINT = "Keep only the id and the text."
COMMENT_PREFIX = ";;"
SCORE = re.compile(r"-?\d*\.\d+(?:e[-+]?\d+)?|-\d+")
TRN_ID = re.compile(r"(\S+)(?: -?[\d.]+)?")
"""Sphinx writes a score after the id."""


class Layout(Enum):
    TSV = auto()
    KALDI = auto()
    TRN = auto()


@dataclass(frozen=True)
class Transcripts:
    layout: Layout
    texts: dict[str, str] = field(default_factory=dict)
    """By id, in the file's order. In NFC, with one space between words and none at the ends."""
    line_numbers: dict[str, int] = field(default_factory=dict)
    untabbed_ids: list[str] = field(default_factory=list)
    """The ids that are merely their line's first word, with no TAB or brackets to mark them."""
    warnings: list[str] = field(default_factory=list)


def read_lines(source: Source) -> list[str]:
    """Return the lines, with comments made empty."""
    lines = read_text_lines(source, MAX_LINES, MAX_LINE_CHARACTERS, "Write one utterance per line.")
    if COMMENT_PREFIX.encode() not in source.data:
        return lines
    return ["" if line.lstrip().startswith(COMMENT_PREFIX) else line for line in lines]


def read_transcripts(source: Source, known_ids: Collection[str] = ()) -> Transcripts:
    """Read references or hypotheses. `known_ids` settle the layout where a line could be read in two ways."""
    lines = read_lines(source)
    if lines and _is_header_row(lines[0], known_ids):
        lines[0] = ""
    filled_lines = list(filter(str.strip, lines))
    if not filled_lines:
        raise source.refuse("is empty. Write one utterance per line.")
    sample = [filled_lines[row] for row in sample_rows(len(filled_lines), SAMPLE_SIZE)]
    transcripts = Transcripts(_detect_layout(sample, known_ids))
    if transcripts.layout is not Layout.TRN and (description := describe_line_format(sample)):
        raise source.refuse(f"is in another format. {description} {LAYOUT_HINT}", lines.index(sample[0]) + 1)

    texts = transcripts.texts
    is_trn = transcripts.layout is Layout.TRN
    tabbed_texts = {}
    for line_number, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        if not is_trn:
            utterance_id, raw_text = _split_leading_id(line, known_ids, transcripts)
        elif parts := split_trn_line(line, known_ids):
            utterance_id, raw_text = parts
        else:
            raise source.refuse(f"does not end with an (id), as the other lines do. {LAYOUT_HINT}", line_number)
        if "\t" in raw_text:
            tabbed_texts[line_number] = raw_text
        text = normalize_spacing(raw_text)
        if text.startswith('"') and transcripts.layout is Layout.TSV:
            text = normalize_spacing(CSV_DOUBLED_QUOTES.undo(text))
        if utterance_id not in texts:
            texts[utterance_id] = text
            transcripts.line_numbers[utterance_id] = line_number
        elif texts[utterance_id] != text:
            first_line = transcripts.line_numbers[utterance_id]
            problem = f"the id {quote_text(utterance_id)} is also on line {first_line}, with another text."
            raise build_unusable_file_error(source, problem, f"Keep one of the two. {LAYOUT_HINT}", line_number)

    transcripts.warnings.extend(_validate_tab_columns(source, tabbed_texts, len(filled_lines)))
    if transcripts.layout is not Layout.TSV:
        _validate_no_spaced_delimiter(source, transcripts)
        _validate_no_score_column(source, transcripts)
    return transcripts


def split_trn_line(line: str, known_ids: Collection[str] = ()) -> tuple[str, str] | None:
    """Return the id and the text of `text (id)`, or None if `line` does not end in that way."""
    text, bracket, rest = line.rstrip().rpartition("(")
    if not bracket or not rest.endswith(")"):
        return None
    content = normalize_spacing(rest[:-1])
    if content in known_ids:
        return content, text
    match = TRN_ID.fullmatch(content)
    return (match[1], text) if match else None


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_header_row(line: str, known_ids: Collection[str]) -> bool:
    return HEADER_ROW.fullmatch(line) is not None and line.split()[0] not in known_ids


def _split_leading_id(line: str, known_ids: Collection[str], transcripts: Transcripts) -> tuple[str, str]:
    """Return the id and the text. The id ends at the first TAB if it is known or the file is TSV, else at a space."""
    first_field, tab, text = line.lstrip().partition("\t")
    if first_field in known_ids:
        return first_field, text
    words = first_field.split()
    whole_field = " ".join(words)
    if whole_field in known_ids:
        return whole_field, text
    if tab and (len(words) == 1 or (transcripts.layout is Layout.TSV and words[0] not in known_ids)):
        return whole_field, text
    transcripts.untabbed_ids.append(words[0])
    return words[0], line.lstrip().removeprefix(words[0])


def _detect_layout(sample: Sequence[str], known_ids: Collection[str]) -> Layout:
    """A text may end in brackets too, as in "u1 well (laughs)", but such endings repeat and are not known ids."""
    trailing_ids = {parts[0] for line in sample if (parts := split_trn_line(line, known_ids))}
    leading_ids = {line.split(maxsplit=1)[0] for line in sample}
    leading_ids.update(line.strip().partition("\t")[0] for line in sample)
    trailing_count = sum(utterance_id in known_ids for utterance_id in trailing_ids)
    leading_count = sum(utterance_id in known_ids for utterance_id in leading_ids)
    is_tab_separated = choose_delimiter(sample) is Delimiter.TAB
    if trailing_count != leading_count:
        is_trn = trailing_count > leading_count
    else:
        # In "u1 TAB well (laughs)" the TAB marks the id. In "well TAB (u1)" it only stands before the id.
        has_tabbed_ids = is_tab_separated and all(_has_tabbed_id(line) for line in sample)
        is_trn = 2 * len(trailing_ids) > len(set(sample)) and not has_tabbed_ids
    if is_trn:
        return Layout.TRN
    return Layout.TSV if is_tab_separated else Layout.KALDI


def _has_tabbed_id(line: str) -> bool:
    """Return whether the field before the first TAB looks more like an id than a word in final brackets does."""
    first_field, _, text = line.strip().partition("\t")
    trn_parts = split_trn_line(text)
    return has_digit(first_field) and not (trn_parts and has_digit(trn_parts[0]))


def _validate_tab_columns(source: Source, tabbed_texts: dict[int, str], line_count: int) -> list[str]:
    """Reject texts whose TABs separate columns, and return a warning about TABs that only stand between words.

    They separate columns if most lines have equally many, or if a field is a score.
    """
    tab_counts = Counter(text.count("\t") for text in tabbed_texts.values())
    line_numbers = []
    for line_number, text in tabbed_texts.items():
        fields = [stripped for raw_field in text.split("\t") if (stripped := raw_field.strip())]
        if len(fields) < 2:
            continue
        if 2 * tab_counts[text.count("\t")] > line_count or any(map(SCORE.fullmatch, fields)):
            raise source.refuse(f"has {len(fields) + 1} columns. {COLUMN_HINT}", line_number)
        line_numbers.append(line_number)
    if not line_numbers:
        return []
    return [f"A TAB stands inside the text on {format_line_numbers(line_numbers)}. It counts as a space."]


def _validate_no_spaced_delimiter(source: Source, transcripts: Transcripts) -> None:
    """Reject a file such as "u1 | text", in which every text starts with the same delimiter."""
    for delimiter in "|,;:":
        if all(text.partition(" ")[0] == delimiter for text in transcripts.texts.values()):
            problem = f"'{delimiter}' separates each id from its text. {LAYOUT_HINT}"
            raise source.refuse(problem, min(transcripts.line_numbers.values()))


def _validate_no_score_column(source: Source, transcripts: Transcripts) -> None:
    """Reject a file without TABs in which every text starts, or every text ends, with a score or a time."""
    texts = transcripts.texts
    if len(texts) < 2 or not any(" " in text for text in texts.values()):
        return
    starts_with_score = all(SCORE.fullmatch(text.partition(" ")[0]) for text in texts.values())
    ends_with_score = all(SCORE.fullmatch(text.rpartition(" ")[2]) for text in texts.values())
    if starts_with_score or ends_with_score:
        problem = f"every text {'starts' if starts_with_score else 'ends'} with a number, like a column of scores."
        hint = f"{COLUMN_HINT} If the numbers are text, put a TAB after each id."
        raise source.refuse(f"{problem} {hint}", min(transcripts.line_numbers.values()))
