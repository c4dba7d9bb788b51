"""The input, which is raw text or CoNLL-U without a parse, and the check that a file has its text."""

import re
import textwrap
import unicodedata

import numpy as np

from scoring.dependencies import kernels
from scoring.dependencies.conllu import Document, read_document
from scoring.dependencies.kernels import COLUMN_COUNT, FORM, ID, MISC
from scoring.files import Source
from scoring.text.alignment import describe_text_difference, find_first_difference
from scoring.text.interning import remove_spaces
from scoring.text.ranges import ByteRanges
from scoring.text.splitting import sample_lines, split_lines

LINE_WIDTH = 80
NO_SPACE_AFTER = "SpaceAfter=No"
TEXT_COMMENT = re.compile(r"^# *text *=(.*)", re.MULTILINE)
WORD_LINE = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){5}")
UNICODE_EXCERPT_BYTES = 60


def is_conllu(source: Source) -> bool:
    lines = [line for line in sample_lines(source.to_utf8()) if not line.startswith("#")]
    return 2 * sum(WORD_LINE.match(line) is not None for line in lines) > len(lines)


def read_input_text(source: Source) -> bytes:
    """Return the input's text without spaces."""
    if not is_conllu(source):
        text = remove_spaces(split_lines(source.to_utf8(), source.name)).data
        if not text:
            raise source.refuse("has no text.")
        return text
    document = read_document(source)
    parsed_words = np.flatnonzero(document.head_ids != kernels.NOT_A_NUMBER)
    if len(parsed_words):
        message = "the input has a HEAD, which would give participants a parse. Write _ in HEAD, DEPREL and DEPS."
        raise document.build_word_error(parsed_words[0], message)
    return document.text


def validate_text(document: Document, input_text: bytes) -> None:
    """Reject `document` at its first difference from the input. The message shows no boundary of gold."""
    offset = find_first_difference(document.text, input_text)
    if offset is None:
        return
    token = min(int(np.searchsorted(document.token_offsets, offset, "right")), len(document.token_lines)) - 1
    difference = describe_text_difference(document.text, input_text, offset)
    if offset == len(document.text):
        hint = "The file ends early. Parse the whole input."
    elif _differ_in_unicode_form(document.text, input_text, offset):
        hint = "They differ only in Unicode normalization. Keep the input's code points."
    else:
        hint = "The tokens must spell the input, in order."
    message = f"the text first differs from the input here: without spaces, {difference}. {hint}"
    raise document.source.refuse(message, int(document.token_lines[token]) + 1)


def _differ_in_unicode_form(found: bytes, expected: bytes, offset: int) -> bool:
    excerpts = [text[offset : offset + UNICODE_EXCERPT_BYTES].decode(errors="ignore") for text in (found, expected)]
    found_start, expected_start = [unicodedata.normalize("NFKD", excerpt)[:4] for excerpt in excerpts]
    return found_start == expected_start


def get_sentence_blocks(document: Document) -> list[str]:
    """Return each sentence's lines, with the comments before it."""
    lines = split_lines(document.table.fields.data)
    last_lines = document.word_lines[document.first_words[1:] - 1]
    # Empty nodes may follow the last word, so a block runs to the next blank line.
    blank_lines = np.append(np.flatnonzero(lines.strip_blanks().sizes == 0), len(lines))
    ends = lines.ends[blank_lines[np.searchsorted(blank_lines, last_lines)] - 1]
    starts = np.append(0, ends[:-1])
    return [lines.data[start:end].decode().lstrip() for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def get_sentence_texts(document: Document, blocks: list[str]) -> list[str]:
    """Return each sentence as it was written: its `# text`, or else its tokens, spaced as SpaceAfter says."""
    comments = _read_text_comments(document, blocks)
    return [comment or _join_tokens(document, sentence) for sentence, comment in enumerate(comments)]


def _read_text_comments(document: Document, blocks: list[str]) -> list[str]:
    """Return each sentence's `# text`, or "" if it has none that its tokens spell."""
    matches = map(TEXT_COMMENT.search, blocks)
    comments = [" ".join(match[1].split()) if match else "" for match in matches]
    offsets = document.sentence_offsets
    sentences = ByteRanges(document.text, offsets[:-1], np.diff(offsets))
    is_wrong = remove_spaces(ByteRanges.from_strings(comments)).differs_from(sentences)
    return ["" if is_wrong[sentence] else comment for sentence, comment in enumerate(comments)]


def _join_tokens(document: Document, sentence: int) -> str:
    lines = document.token_lines[document.first_tokens[sentence] : document.first_tokens[sentence + 1]]
    tokens = map(document.table.get_fields, lines.tolist())
    return "".join(fields[FORM] + ("" if NO_SPACE_AFTER in fields[MISC] else " ") for fields in tokens).strip(" ")


def has_original_spacing(document: Document, blocks: list[str]) -> bool:
    """Return whether the file says how its text was spaced. If not, a space after each token would mark its end."""
    return NO_SPACE_AFTER.encode() in document.table.fields.data or all(_read_text_comments(document, blocks))


def format_raw_text(document: Document, texts: list[str], sentences: list[int]) -> str:
    """Join `sentences` into running text in which neither a line break nor a space sets their boundaries apart."""
    space_count = sum(texts[sentence].count(" ") for sentence in sentences)
    token_gap_count = int((np.diff(document.first_tokens)[sentences] - 1).sum())
    # In a script that is written without spaces, one after each sentence would give its end away.
    separator = " " if 2 * space_count >= token_gap_count else ""
    last_tokens = document.first_tokens[1:][sentences] - 1
    last_miscs = document.table.get_column(MISC, document.token_lines[last_tokens]).to_list()
    pieces = [
        texts[sentence] + ("" if NO_SPACE_AFTER in misc else separator)
        for sentence, misc in zip(sentences, last_miscs, strict=True)
    ]
    lines = textwrap.wrap("".join(pieces), LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return "".join(f"{line}\n" for line in lines)


def remove_annotation(block: str) -> str:
    """Return a sentence's tokens and words as CoNLL-U with nothing else."""
    lines = []
    for line in block.split("\n"):
        fields = line.split("\t")
        if fields[ID][:1].isdecimal() and "." not in fields[ID]:
            misc = NO_SPACE_AFTER if NO_SPACE_AFTER in fields[MISC] else "_"
            lines.append("\t".join([fields[ID], fields[FORM], *["_"] * (COLUMN_COUNT - 3), misc]))
    return "\n".join(lines)
