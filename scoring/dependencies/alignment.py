"""The official alignment of a system's words with gold's. Both documents must have the same text."""

import numpy as np

from scoring.dependencies import kernels
from scoring.dependencies.conllu import Document
from scoring.dependencies.kernels import FORM, UNALIGNED
from scoring.text.interning import EMPTY, InternTable
from scoring.text.ragged import gather_indices
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import split_lines


def align_words(gold: Document, system: Document) -> Array:
    """Return the gold word with which each system word is aligned, or UNALIGNED."""
    partners = np.full(len(system.word_lines), UNALIGNED, np.int32)
    regions = np.empty((len(partners), 4), np.int32)
    region_count = kernels.align_spans(gold.word_spans, system.word_spans, partners, regions)
    if not region_count:
        return partners

    regions = regions[:region_count]
    forms = InternTable()
    gold_ids = _intern_forms(gold, regions[:, :2], forms)
    system_ids = _intern_forms(system, regions[:, 2:], forms)
    lower_case_ids = _intern_lower_case(forms.get_strings())
    gold_forms = lower_case_ids.take(gold_ids)
    system_forms = lower_case_ids.take(system_ids)
    gold_sizes = (regions[:, 1] - regions[:, 0]).astype(np.int64)
    system_sizes = regions[:, 3] - regions[:, 2]
    lengths = np.empty((2, system_sizes.max() + 1), np.int32)
    drops_gold = np.empty((gold_sizes * system_sizes).max() // 8 + 1, np.uint8)
    kernels.align_regions(regions, gold_forms, system_forms, partners, lengths, drops_gold)
    return partners


def _intern_forms(document: Document, word_ranges: Array, forms: InternTable) -> Array:
    """Return an id from `forms` for each word of `document` in `word_ranges`, and EMPTY for the other words."""
    bounds = word_ranges.ravel()
    words = gather_indices(bounds, np.arange(0, len(bounds), 2))[0]
    is_multiword = document.is_multiword[words]
    expanded_words = words[is_multiword]
    plain_words = words[~is_multiword]
    ids = np.full(len(document.word_lines), EMPTY, np.int32)
    # The official scorer removes spaces from the FORM of a token, but not from that of a multiword token's word.
    ids[expanded_words] = forms.add(document.get_word_column(FORM, expanded_words))
    ids[plain_words] = forms.add(document.token_forms[document.word_tokens[plain_words]])
    return ids


def _intern_lower_case(strings: ByteRanges) -> Array:
    """Return ids that are equal where `strings` differ only in letter case."""
    lower_case = strings.join_lines().decode().lower() + "\n"
    return InternTable().add(split_lines(lower_case.encode()))
