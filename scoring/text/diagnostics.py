"""Format diagnostics: they name the format or convention that a file follows in place of the task's own.

Each `describe_` function returns whole sentences for a warning or an error, or "" if it has nothing to report. Most
take a sample of a file's lines or fields, as `sample_lines` and `sample_rows` give it.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import filterfalse

import numpy as np

from scoring.errors import Refused, format_examples, quote_text
from scoring.files import Source
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import SAMPLE_LINES, FieldTable, sample_lines

MIN_SHARE = 0.25
"""A convention is named if it explains this share of the sample."""
MAX_TEXT_CHARACTERS = 400


@dataclass(frozen=True)
class Convention:
    """A way of writing that a task does not use. Replacing `pattern` by `replacement` undoes it.

    A pattern is searched for many times faster if it starts with a literal, so lookbehinds come after that.
    """

    description: str
    """A clause that starts in lower case, such as "pieces carry the mark '@@'"."""
    pattern: str
    replacement: str | Callable[[re.Match[str]], str] = ""
    min_share: float = 0.05
    """In free text, it is named if this share of a sample has it. Many words are left whole, and carry no mark."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.MULTILINE)

    def occurs_in(self, text: str) -> bool:
        return self.regex.search(text) is not None

    def undo(self, text: str) -> str:
        return self.regex.sub(self.replacement, text)


def build_separator_convention(mark: str, min_share: float = MIN_SHARE) -> Convention:
    """Return the convention of writing `mark` between pieces, with or without spaces around it."""
    escaped = re.escape(mark)
    pattern = rf"{escaped}(?:(?<=\w{escaped})|(?<=\w {escaped}))(?= ?\w)"
    return Convention(f"'{mark}' stands between the pieces", pattern, " ", min_share)


def _remove_csv_quotes(match: re.Match[str]) -> str:
    return match[1].replace('""', '"')


BPE_SUFFIX = Convention("'@@' stands before the space, as subword-nmt writes it", r"@@(?<=[^\s@]@@)(?= |$)")
BPE_PREFIX = Convention("pieces start with the mark '@@'", r"@@(?<= @@)(?=\S)")
TOKENIZER_MARKS = (
    BPE_SUFFIX,
    BPE_PREFIX,
    Convention("pieces carry SentencePiece's mark '▁'", "▁"),
    Convention("pieces carry WordPiece's mark '##'", r"##(?<![^\s@]##)(?=[^\s#])"),
    Convention("pieces carry byte-level BPE's mark 'Ġ'", r"Ġ(?<![^\s@]Ġ)"),
    Convention("pieces carry the end-of-word mark '</w>'", "</w>"),
    Convention("pieces carry OpenNMT's joiner '￭'", "￭"),
    build_separator_convention("+", min_share=0.05),
)
CATEGORY_SUFFIXES = Convention("pieces carry categories such as /STM", r"[/_:](?<=\S.)[A-Z]{1,8}(?= |$)")
CSV_QUOTES = Convention(
    "the text is in CSV quotation marks", r'"(?<!.")((?:[^"\n]|"")*+)"$', _remove_csv_quotes, min_share=0.5
)
CSV_DOUBLED_QUOTES = Convention(
    "quotation marks are doubled, as in CSV", r'"(?<!.")(?=.*"")((?:[^"\n]|"")*+)"$', _remove_csv_quotes, min_share=0
)
PYTHON_LIST = Convention(
    "the text is written as a Python or JSON list",
    r"""\[(?<!.\[)['"](.*)['"]\]$""",
    lambda match: re.sub(r"""['"], ?['"]""", " ", match[1]),
)
SPECIAL_TOKENS = Convention(
    "the text holds a tool's markup, such as <s> and </s>",
    r"<(?:/?s|sos|eos|bos|sos/eos|pad|blank|sil|eps|\|[\w.]+\|)>|\[(?:CLS|SEP|PAD)\]",
)
QUOTING_CONVENTIONS = (CSV_QUOTES, CSV_DOUBLED_QUOTES, PYTHON_LIST)
COMMON_CONVENTIONS = (*TOKENIZER_MARKS, CATEGORY_SUFFIXES, *QUOTING_CONVENTIONS, SPECIAL_TOKENS)

LABEL_CONVENTIONS: Mapping[str, Callable[[str], str]] = {
    "a space at the edge": str.strip,
    "letter case": str.casefold,
    "quotation marks": lambda label: label.strip("\"'"),
    "parent annotation (^)": lambda label: label.partition("^")[0],
    "##features##": lambda label: label.partition("##")[0],
    "a B- or I- prefix": partial(re.compile("^[BIESLUM]-").sub, ""),
    "a subcategory suffix": partial(re.compile(r"(?<=.)(?:[-_~:+|<\[].*|\d+)$").sub, ""),
    "binarization marks (@)": lambda label: label.strip("@"),
    "trailing punctuation": partial(re.compile(r"(?<=\w)[.,;]$").sub, ""),
    "full-width letters": partial(unicodedata.normalize, "NFKC"),
}

FILE_HEADERS = {
    r"version https://git-lfs": "This is a Git LFS pointer, not the file itself.",
    r"%PDF-": "This is a PDF document, not plain text.",
    r"\{\\rtf": "This is an RTF document. Save it as plain text.",
    r"(?i)<!doctype html|<html": "This is an HTML page, not the file itself.",
    r"<\?xml": "This is XML.",
    r'\[\s*[\[{"]|\{\s*"': "This is JSON.",
}
LINE_FORMATS = {
    r"\d+(?:[-.]\d+)?(?:\t[^\t]*){9}$": "This is CoNLL-U, with ten columns.",
    r"\S+\s+\S+\s+\d+\.\d+\s+\d+\.\d+\s+\S+(?:\s+[-\d.]+)?\s*$": "This is CTM, with one timed word on each line.",
    r"\S+\s+\S+\s+\S+\s+\d+\.\d+\s+\d+\.\d+(?:\s|$)": "This is STM, with a timed segment on each line.",
    r"\([^\s()]*+\s*+\(++[^\s()]++ ": "These are bracketed trees.",
}
HEADER_ROW = re.compile(
    r"\W*+(?:(?:utt|utterance|audio|wav|file|segment)[_ ]?)?(?:id|key|name|path|file|audio|utt|utterance|word|input)"
    r'"?\s+"?(?:text|sentence|transcript|transcription|reference|ref|hypothesis|hyp|prediction|segments|segmentation'
    r'|morphemes)"?\s*(?:\t.*)?',
    re.IGNORECASE,
)
"""The usual names of a column of items and a column of answers."""
DELIMITER_NAMES = {"|": "'|'", ";": "';'", ",": "','"}


def sample_rows(row_count: int, sample_size: int = SAMPLE_LINES) -> Array:
    """Return up to `sample_size` row indices, spread evenly."""
    step = max(1, math.ceil(row_count / sample_size))
    return np.arange(0, row_count, step)


def sample_texts(strings: ByteRanges) -> list[str]:
    """Return a sample of the non-empty rows of `strings`, each cut at MAX_TEXT_CHARACTERS."""
    rows = np.flatnonzero(strings.sizes)
    sample = strings[rows[sample_rows(len(rows))]]
    return [text[:MAX_TEXT_CHARACTERS] for text in sample.to_list()]


def find_convention(
    texts: Sequence[str], reference_texts: Sequence[str] = (), conventions: Iterable[Convention] = COMMON_CONVENTIONS
) -> tuple[Convention, int] | None:
    """Return the convention that most of `texts` follow, and the index of an example.

    Use it for free text. A mark that is about as common in `reference_texts`, such as the input, is part of the text.
    """
    best = None
    best_count = 0
    joined_text = "\n".join(texts)
    for convention in conventions:
        # One search rules out most conventions.
        if not convention.occurs_in(joined_text):
            continue
        indices = [index for index, match in enumerate(map(convention.regex.search, texts)) if match]
        share = len(indices) / len(texts)
        if not indices or share < convention.min_share:
            continue
        reference_share = sum(map(convention.occurs_in, reference_texts)) / max(1, len(reference_texts))
        if share >= 4 * reference_share and len(indices) > best_count:
            best = convention, indices[0]
            best_count = len(indices)
    return best


def describe_convention(
    texts: Sequence[str], reference_texts: Sequence[str] = (), conventions: Iterable[Convention] = COMMON_CONVENTIONS
) -> str:
    """Name the convention that `find_convention` finds, with an example."""
    match = find_convention(texts, reference_texts, conventions)
    if match is None:
        return ""
    convention, index = match
    return f"In this file {convention.description}, as in {quote_text(texts[index])}."


def find_repair(
    texts: Sequence[str],
    is_valid: Callable[[list[str]], Array],
    conventions: Iterable[Convention] = COMMON_CONVENTIONS,
) -> tuple[Convention, Array] | None:
    """Return the convention whose undoing makes most of the invalid `texts` valid, and the indices of those.

    Use it where the text must spell the input. `is_valid` takes all texts, undone, and returns a Boolean array. Of
    conventions that repair equally many, the first is returned.
    """
    best = None
    for convention in conventions:
        indices = np.flatnonzero(is_valid([convention.undo(text) for text in texts]))
        if len(indices) > (0 if best is None else len(best[1])):
            best = convention, indices
    return best


def find_foreign_delimiter(lines: Sequence[str]) -> str | None:
    """Return '|', ';' or ',' if it follows the first field of three in four `lines`, before any space or TAB."""
    if not lines:
        return None
    for delimiter in DELIMITER_NAMES:
        pattern = re.compile(rf'\s*(?:"[^"]*"|[^\s{delimiter}]+) ?[{delimiter}]')
        if sum(pattern.match(line) is not None for line in lines) >= 0.75 * len(lines):
            return delimiter
    return None


def find_answer_columns(
    table: FieldTable, lines: Array, columns: Iterable[int], looks_like_answer: Callable[[list[str]], bool]
) -> list[int]:
    """Return those of the unscored `columns` for which `looks_like_answer` accepts a sample of the non-empty fields."""
    sampled_lines = lines[sample_rows(len(lines))]
    answer_columns = []
    for column in columns:
        fields = sample_texts(table.get_column(column, sampled_lines))
        if fields and looks_like_answer(fields):
            answer_columns.append(column)
    return answer_columns


def describe_file_format(data: bytes) -> str:
    """Name the well-known format that `data` is in. Call it only for a file that the task cannot use."""
    header = data[:MAX_TEXT_CHARACTERS].decode(errors="ignore").lstrip()
    for pattern, description in FILE_HEADERS.items():
        if re.match(pattern, header):
            return description
    lines = [line for line in sample_lines(data) if not line.startswith(("#", ";;"))]
    if description := describe_line_format(lines):
        return description
    if delimiter := find_foreign_delimiter(lines):
        return f"{DELIMITER_NAMES[delimiter]} separates the columns, as in CSV."
    return ""


def describe_line_format(lines: Sequence[str]) -> str:
    """Name the line-based format, such as CTM or CoNLL-U, that most of `lines` are in."""
    for pattern, description in LINE_FORMATS.items():
        matches = map(re.compile(pattern).match, lines)
        if 2 * sum(match is not None for match in matches) > len(lines):
            return description
    return ""


def build_unusable_file_error(source: Source, problem: str, hint: str, line_number: int | None = None) -> Refused:
    """Return the error for a file with no usable item, with the file's format between `problem` and `hint`."""
    sentences = [problem, describe_file_format(source.to_utf8()), hint]
    return source.refuse(" ".join(filter(None, sentences)), line_number)


def describe_unmatched_labels(
    system_counts: Mapping[str, int], gold_labels: Collection[str], noun: str = "label"
) -> str:
    """Name the system's labels that gold never has, if a convention explains them or they are the majority.

    The result depends on gold, so it must reach only those who may see `gold_labels`.
    """
    unmatched = [label for label, count in system_counts.items() if count and label not in gold_labels]
    if not unmatched or not gold_labels:
        return ""
    unmatched.sort(key=lambda label: -system_counts[label])
    for difference, normalize in LABEL_CONVENTIONS.items():
        gold_by_form = {normalize(label): label for label in gold_labels}
        explained = [label for label in unmatched if normalize(label) in gold_by_form]
        if 2 * len(explained) >= len(unmatched):
            example = explained[0]
            gold_example = gold_by_form[normalize(example)]
            return (
                f"The {noun} {quote_text(example)} matches nothing: gold has {quote_text(gold_example)}. "
                f"They differ in {difference}, and {noun}s must be equal to match."
            )
    if 2 * sum(system_counts[label] for label in unmatched) <= sum(system_counts.values()):
        return ""
    examples = format_examples([quote_text(label) for label in unmatched[:5]], len(unmatched))
    gold_examples = format_examples([quote_text(label) for label in sorted(gold_labels)[:5]], len(gold_labels))
    return f"Most {noun}s in the file never occur in gold: {examples}. Gold has {gold_examples}."


def describe_case_mismatch(texts: Sequence[str], reference_texts: Sequence[str], reference_name: str = "gold") -> str:
    """Say so if the two samples follow different conventions of letter case.

    If `reference_texts` come from gold, the result must reach only those who may see gold.
    """
    found_case = _classify_case(texts)
    reference_case = _classify_case(reference_texts)
    if found_case is None or reference_case is None or found_case == reference_case:
        return ""
    return f"The file is in {found_case} case and {reference_name} in {reference_case} case."


def _classify_case(texts: Sequence[str]) -> str | None:
    """Return "upper", "lower" or "mixed", or None if `texts` have no cased letters or follow no clear convention."""
    # A text with cased letters is all lower case, all upper case or mixed.
    lower_count = sum(map(str.islower, texts))
    upper_count = sum(map(str.isupper, texts))
    mixed_count = sum(text.lower() != text.upper() for text in filterfalse(str.islower, texts)) - upper_count
    cased_count = lower_count + upper_count + mixed_count
    if not cased_count:
        return None
    upper_share = upper_count / cased_count
    lower_share = lower_count / cased_count
    if upper_share >= 0.9:
        return "upper"
    if lower_share >= 0.98:
        return "lower"
    return "mixed" if upper_share + lower_share <= 0.5 else None
