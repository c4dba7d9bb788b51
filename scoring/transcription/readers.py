"""The input, gold and a system's file, each read and validated."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from scoring.errors import format_count, format_examples, quote_text
from scoring.files import Source
from scoring.text.diagnostics import build_unusable_file_error, describe_file_format
from scoring.text.splitting import normalize_spacing
from scoring.transcription.diagnostics import describe_id_mismatch, describe_markup
from scoring.transcription.layouts import (
    LAYOUT_HINT,
    Layout,
    Transcripts,
    has_digit,
    read_lines,
    read_transcripts,
    split_trn_line,
)

ALTERNATION = re.compile(r"\{[^{}/]*+/[^{}]*+[{}]")
DELIMITER_IN_ID = re.compile(r"[|,;，；｜]|[:：=#](?=[^\W\d_]+\W?$)")
ORDINARY_WORD = re.compile(r"\W?[^\W\d_]{2,}(?:['’][^\W\d_]+)?[.!?。]?")
NUMBERS = re.compile(r"\d{1,100}(?: \d++)*+")
SINGLE_LETTERS = re.compile(r"[^\W\d_](?: [^\W\d_])*+")
TEXT_IN_INPUT = "has more than an id, but the input must hold no text. Keep only the ids."
AMBIGUITY_HINT = "If it is the id, put a TAB after it, or supply the list of ids as the input."


@dataclass(frozen=True)
class References:
    texts: dict[str, str]
    """By id, in the file's order."""
    line_numbers: dict[str, int]
    notes: list[str]
    """Warnings for those who hold gold."""


@dataclass(frozen=True)
class Hypotheses:
    texts: dict[str, str]
    """By the input's id."""
    feedback: list[str]


def read_ids(source: Source) -> dict[str, int]:
    """Read the input, and return each id with its line number."""
    line_numbers: dict[str, int] = {}
    for line_number, line in enumerate(read_lines(source), 1):
        utterance_id, _, text = line.strip().partition("\t")
        trn_parts = split_trn_line(utterance_id)
        if trn_parts and not trn_parts[1]:
            utterance_id = trn_parts[0]
        # Participants download the input, so references must not pass for it.
        if text:
            raise source.refuse(TEXT_IN_INPUT, line_number)
        if utterance_id:
            line_numbers.setdefault(normalize_spacing(utterance_id), line_number)
    if not line_numbers:
        raise source.refuse("is empty. Write one utterance id per line.")
    return line_numbers


def read_references(source: Source, known_ids: Collection[str] = (), allow_words_as_ids: bool = False) -> References:
    """Read gold. With `allow_words_as_ids`, a line may start with an ordinary word, as in a pronunciation lexicon.

    Without `known_ids`, gold's ids become the public input. So gold is rejected wherever an id may hold reference text.
    """
    transcripts = read_transcripts(source, known_ids)
    texts = transcripts.texts
    if not known_ids:
        _validate_untabbed_ids(source, transcripts, allow_words_as_ids)
        _validate_tabbed_ids(source, transcripts)
    if not any(texts.values()) and transcripts.layout is Layout.KALDI and b"\t" not in source.data:
        raise build_unusable_file_error(source, "has ids but no text.", LAYOUT_HINT)
    for utterance_id, text in texts.items():
        if "{" in text and (match := ALTERNATION.search(text)):
            problem = f"has sclite's alternation {quote_text(match[0])}, which cannot be scored. Keep one alternative."
            raise source.refuse(problem, transcripts.line_numbers[utterance_id])

    notes = [f"In gold: {warning}" for warning in [*transcripts.warnings, *describe_markup(list(texts.values()))]]
    if empty_ids := [utterance_id for utterance_id, text in texts.items() if not text]:
        notes.append(
            f"Gold has no text for {describe_utterances(empty_ids)}. Anything recognized there is an insertion."
        )
    return References(texts, transcripts.line_numbers, notes)


def validate_same_ids(gold: Source, gold_ids: Mapping[str, int], input: Source, input_ids: Mapping[str, int]) -> None:
    """Reject gold or the input at the first id that the other lacks. The mappings give line numbers."""
    hint = "Give gold and the input the same ids."
    for line, line_number in input_ids.items():
        # An id may hold spaces, so only gold can show that a line of the input has text.
        if " " in line and line not in gold_ids and any(word.strip("()") in gold_ids for word in line.split()):
            raise input.refuse(TEXT_IN_INPUT, line_number)
    for utterance_id, line_number in gold_ids.items():
        if utterance_id not in input_ids:
            cause = describe_file_format(gold.to_utf8()) or describe_id_mismatch([utterance_id], input_ids)
            sentences = [f"the input has no utterance {quote_text(utterance_id)}.", cause, hint]
            raise gold.refuse(" ".join(filter(None, sentences)), line_number)
    for utterance_id, line_number in input_ids.items():
        if utterance_id not in gold_ids:
            raise input.refuse(f"gold has no utterance {quote_text(utterance_id)}. {hint}", line_number)


def read_hypotheses(source: Source, input_ids: Collection[str], ignore_case: bool) -> Hypotheses:
    """Read a system's file. Participants see its errors and feedback, so it never sees the references."""
    transcripts = read_transcripts(source, input_ids)
    texts = transcripts.texts
    unknown_ids = [utterance_id for utterance_id in texts if utterance_id not in input_ids]
    if ignore_case and unknown_ids:
        unknown_ids = _match_ids_ignoring_case(texts, unknown_ids, input_ids)
    missing_ids = []
    if len(texts) - len(unknown_ids) < len(input_ids):
        missing_ids = [utterance_id for utterance_id in input_ids if utterance_id not in texts]
    cause = describe_id_mismatch(unknown_ids, missing_ids)
    if len(missing_ids) == len(input_ids):
        first_id = unknown_ids[0]
        example = quote_text(missing_ids[0])
        problem = f"no line has an id of the input, such as {example}. This one has {quote_text(first_id)}."
        if texts[first_id].rpartition(" ")[2] in input_ids:
            cause = "The id stands after the text."
        hint = f"{cause} {LAYOUT_HINT}".lstrip()
        raise build_unusable_file_error(source, problem, hint, transcripts.line_numbers[first_id])

    feedback = []
    if missing_ids:
        feedback.append(f"No line for {describe_utterances(missing_ids)}. A missing utterance counts as all deletions.")
    if unknown_ids:
        line_number = transcripts.line_numbers[unknown_ids[0]]
        warning = f"Ignored {describe_utterances(unknown_ids)} that the input lacks, the first on line {line_number}."
        feedback.append(f"{warning} {cause}".rstrip())
    if not any(texts.values()):
        feedback.append("No line has any text after its id.")
    return Hypotheses(texts, [*feedback, *transcripts.warnings, *describe_markup(list(texts.values()))])


def format_transcripts(texts: Mapping[str, str]) -> str:
    """Return a TSV file of `texts`, by id."""
    return "".join(f"{utterance_id}\t{text}\n" for utterance_id, text in texts.items())


def describe_utterances(utterance_ids: Sequence[str]) -> str:
    """Return, for example, "2 utterances ('u1', 'u2')"."""
    examples = format_examples([quote_text(utterance_id) for utterance_id in utterance_ids[:5]], len(utterance_ids))
    return f"{format_count(len(utterance_ids), 'utterance')} ({examples})"


def _match_ids_ignoring_case(texts: dict[str, str], unknown_ids: list[str], input_ids: Collection[str]) -> list[str]:
    """Enter each of `unknown_ids` in `texts` under the one unanswered id that it equals caselessly. Return the rest."""
    candidates: dict[str, list[str]] = {}
    for input_id in input_ids:
        candidates.setdefault(input_id.casefold(), []).append(input_id)
    remaining_ids = []
    for unknown_id in unknown_ids:
        matches = candidates.get(unknown_id.casefold(), [])
        if len(matches) == 1 and matches[0] not in texts:
            texts[matches[0]] = texts.pop(unknown_id)
        else:
            remaining_ids.append(unknown_id)
    return remaining_ids


def _validate_untabbed_ids(source: Source, transcripts: Transcripts, allow_words_as_ids: bool) -> None:
    """Reject a line whose first word holds another delimiter, or seems to be part of the text."""
    has_spaced_ids = any(" " in utterance_id for utterance_id in transcripts.texts)
    has_uniform_words = _has_uniform_words(transcripts)
    for utterance_id in transcripts.untabbed_ids:
        if '"' in utterance_id:
            description = describe_file_format(source.to_utf8())
            problem = f"the id {quote_text(utterance_id)} holds a quotation mark. {description}".rstrip()
        elif delimiter := DELIMITER_IN_ID.search(utterance_id):
            problem = f"{quote_text(delimiter[0])} separates the id from the text in {quote_text(utterance_id)}."
        elif has_spaced_ids and transcripts.texts[utterance_id]:
            problem = f"has no TAB, so its id may be longer than {quote_text(utterance_id)}."
        elif has_uniform_words or (not allow_words_as_ids and _is_ordinary_word(utterance_id)):
            problem = f"seems to have no id: it starts with the word {quote_text(utterance_id)}."
        else:
            continue
        raise source.refuse(f"{problem} {LAYOUT_HINT} {AMBIGUITY_HINT}", transcripts.line_numbers[utterance_id])


def _has_uniform_words(transcripts: Transcripts) -> bool:
    """Return whether the ids and all words are numbers, or all single letters, so that no form sets the ids apart."""
    texts = transcripts.texts
    for pattern in (NUMBERS, SINGLE_LETTERS):
        if all(map(pattern.fullmatch, texts)) and all(map(pattern.fullmatch, filter(None, texts.values()))):
            # Ids are often numbered in order, which the first words of a text hardly are.
            return any(texts.values()) and not _is_numbered_in_order(list(texts))
    return False


def _is_numbered_in_order(ids: Sequence[str]) -> bool:
    if len(ids) < 2 or not all(map(str.isdecimal, ids)):
        return False
    return all(int(second) == int(first) + 1 for first, second in pairwise(ids))


def _validate_tabbed_ids(source: Source, transcripts: Transcripts) -> None:
    """Reject a TSV file whose first column seems to hold text, or is in CSV quotation marks."""
    if transcripts.layout is not Layout.TSV:
        return
    texts = transcripts.texts
    spaced_ids = [utterance_id for utterance_id in texts if " " in utterance_id]
    swapped_ids = [utterance_id for utterance_id, text in texts.items() if _is_swapped(utterance_id, text)]
    quoted_ids = [utterance_id for utterance_id in texts if utterance_id[0] == utterance_id[-1] == '"']
    if 2 * len(swapped_ids) > len(texts):
        suspect_id = swapped_ids[0]
        problem = f"the first column, {quote_text(suspect_id)}, seems to hold the text."
    elif spaced_ids and 2 * len(spaced_ids) <= len(texts):
        suspect_id = spaced_ids[0]
        problem = f"the id before the TAB, {quote_text(suspect_id)}, holds a space, unlike most of the others."
    elif quoted_ids:
        suspect_id = quoted_ids[0]
        problem = f"the id {quote_text(suspect_id)} is in CSV quotation marks."
    else:
        return
    hint = f"{LAYOUT_HINT} If the ids are right, supply the list of them as the input."
    raise source.refuse(f"{problem} {hint}", transcripts.line_numbers[suspect_id])


def _is_swapped(first_field: str, second_field: str) -> bool:
    """Return whether a TSV line looks like text and then one token, such as an id, a speaker or a score."""
    if " " in second_field or not second_field:
        return False
    if has_digit(second_field):
        return " " in first_field or not has_digit(first_field)
    return " " in first_field and _is_ordinary_word(first_field.rpartition(" ")[2])


def _is_ordinary_word(token: str) -> bool:
    """Return whether `token` is letters alone, in the case of a word and not of a random identifier."""
    has_mixed_case = token[1:] not in (token[1:].lower(), token[1:].upper())
    return ORDINARY_WORD.fullmatch(token) is not None and not has_mixed_case
