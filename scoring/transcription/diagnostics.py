"""Warnings about transcripts that follow another convention."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice

from scoring.errors import format_examples, quote_text
from scoring.text import diagnostics
from scoring.text.splitting import SAMPLE_LINES
from scoring.transcription.layouts import SAMPLE_SIZE

# Each alternative starts with a literal, which makes the search many times faster.
MARKUP = re.compile(
    r"</?[^\W\d][\w/]*>|<\|[\w.]+\|>"  # <s>, <unk>, <|endoftext|>
    r"|\[[^\W\d][\w-]*\]|\+\+\w+\+\+"  # [noise], ++BREATH++
    r"|\((?<!\S\()%?[^\W\d][\w'-]*\)(?!\S)"  # sclite's optional (uh)
    r"|\((?<=\w\()\d\)(?!\S)"  # Sphinx's pronunciation variant: the(2)
    r"|\{[^{}/]*+/[^{}]*+\}"  # sclite's { um / uh }
)
WORD_DELIMITER = diagnostics.build_separator_convention("|", min_share=0.5)
TEXT_CONVENTIONS = (*diagnostics.TOKENIZER_MARKS, *diagnostics.QUOTING_CONVENTIONS, WORD_DELIMITER)
ID_CONVENTIONS: Mapping[str, Callable[[str], str]] = {
    "letter case": str.casefold,
    "quotation marks": lambda utterance_id: utterance_id.strip("\"'"),
    "a final colon": lambda utterance_id: utterance_id.removesuffix(":"),
    "a directory or a file extension": lambda utterance_id: re.sub(r"^.*[/\\]|\.\w{1,4}$", "", utterance_id),
    "leading zeros": lambda utterance_id: re.sub(r"(?<!\d)0+(?=\d)", "", utterance_id),
    "the part after a space": lambda utterance_id: utterance_id.partition(" ")[0],
    "what follows a '|', ',' or ';'": lambda utterance_id: re.split("[|,;]", utterance_id, maxsplit=1)[0],
}


def describe_markup(texts: Sequence[str]) -> list[str]:
    """Return warnings about what a tool has added to `texts`."""
    sample = _sample_texts(texts)
    warnings = []
    if tokens := list(dict.fromkeys(MARKUP.findall("\n".join(sample)))):
        examples = format_examples([quote_text(token) for token in tokens[:5]], len(tokens))
        warnings.append(f"The texts hold markup: {examples}. It is scored as text, so remove what is not spoken.")
    if description := diagnostics.describe_convention(sample, conventions=TEXT_CONVENTIONS):
        warnings.append(f"{description} The marks are scored as text.")
    return warnings


def describe_id_mismatch(unknown_ids: Sequence[str], missing_ids: Collection[str]) -> str:
    """Name the convention that makes one of `unknown_ids` equal one of `missing_ids`, if there is one."""
    if not unknown_ids:
        return ""
    for difference, normalize in ID_CONVENTIONS.items():
        missing_by_form = {normalize(missing_id): missing_id for missing_id in islice(missing_ids, 100 * SAMPLE_LINES)}
        for unknown_id in unknown_ids[:SAMPLE_LINES]:
            if missing_id := missing_by_form.get(normalize(unknown_id)):
                expected = f"the input's {quote_text(missing_id)}"
                return f"The id {quote_text(unknown_id)} differs from {expected} only in {difference}."
    return ""


def compare_conventions(hypotheses: Sequence[str], references: Sequence[str], ignore_case: bool) -> list[str]:
    """Return warnings about letter case and punctuation. They depend on gold, so only its holders may see them."""
    hypothesis_sample = _sample_texts(hypotheses)
    reference_sample = _sample_texts(references)
    warnings = []
    if not ignore_case and (mismatch := diagnostics.describe_case_mismatch(hypothesis_sample, reference_sample)):
        warnings.append(f"{mismatch} Case counts unless the option ignore_case is set.")
    if hypothesis_sample and reference_sample:
        hypothesis_share = _get_punctuated_share(hypothesis_sample)
        reference_share = _get_punctuated_share(reference_sample)
        if hypothesis_share >= 0.5 and not reference_share:
            warnings.append("The file has punctuation and gold has none. Punctuation is scored as text.")
        elif reference_share >= 0.5 and not hypothesis_share:
            warnings.append("Gold has punctuation and the file has none. Punctuation is scored as text.")
    return warnings


def _sample_texts(texts: Sequence[str]) -> list[str]:
    sample = (texts[row] for row in diagnostics.sample_rows(len(texts), SAMPLE_SIZE))
    return [text[: diagnostics.MAX_TEXT_CHARACTERS] for text in sample if text]


def _get_punctuated_share(texts: Sequence[str]) -> float:
    """Return the share of `texts` that end in a punctuation mark other than an apostrophe."""
    return sum(unicodedata.category(text[-1]) == "Po" and text[-1] != "'" for text in texts) / len(texts)
