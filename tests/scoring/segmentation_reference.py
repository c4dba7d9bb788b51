"""The segmentation measure with sets and dictionaries, for property tests to compare the kernels with."""

from fractions import Fraction
from itertools import accumulate
from unicodedata import normalize


def parse_segmentation(segmentation):
    """Return the word in NFC, and the set of its boundaries."""
    morphs = [morph for morph in segmentation.replace("\t", " ").split(" ") if morph]
    word = normalize("NFC", "".join(morphs))
    offsets = {len(normalize("NFC", prefix)) for prefix in accumulate(morphs)}
    return word, {offset for offset in offsets if offset < len(word)}


def compute_ratio(numerator, denominator):
    return Fraction(numerator, denominator) if denominator else Fraction(1)


def compute_f_and_precision(counts):
    hits, insertions, deletions = counts
    return compute_ratio(2 * hits, 2 * hits + insertions + deletions), compute_ratio(hits, hits + insertions)


def score_words(words, gold, lines, max_missing):
    """Return each listed gold word's hits, insertions and deletions, or None if the file must be rejected.

    `gold` maps words to lists of segmentations, and `lines` are the system's.
    """
    listed_words = {normalize("NFC", word) for word in words}
    predictions = {}
    for word, boundaries in map(parse_segmentation, lines):
        if word in listed_words and predictions.setdefault(word, boundaries) != boundaries:
            return None
    if not predictions or 1 - Fraction(len(predictions), len(listed_words)) > max_missing:
        return None
    counts_by_word = {}
    for alternatives in gold.values():
        word, _ = parse_segmentation(alternatives[0])
        if word not in listed_words:
            continue
        predicted = predictions.get(word, set())
        counts = []
        for _, expected in map(parse_segmentation, alternatives):
            counts.append((len(predicted & expected), len(predicted - expected), len(expected - predicted)))
        counts_by_word[word] = max(reversed(counts), key=compute_f_and_precision)
    return counts_by_word
