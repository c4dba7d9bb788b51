"""Unsupervised segmenters. Like the metric, they count each word type once and ignore its frequency."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from math import log2

type Segmenter = Callable[[list[str]], list[list[str]]]
"""Returns the morphs of each word, in order."""

MIN_STEM_LENGTH = 3


def segment_by_length(words: list[str], morph_length: int) -> list[list[str]]:
    """Split each word into morphs of `morph_length` characters."""
    return [[word[start : start + morph_length] for start in range(0, len(word), morph_length)] for word in words]


def segment_by_frequent_suffixes(words: list[str], suffix_count: int = 20) -> list[list[str]]:
    """Strip the `suffix_count` suffixes that most often derive one listed word from another, longest first."""
    vocabulary = set(words)
    frequencies: Counter[str] = Counter()
    for word in words:
        frequencies.update(word[boundary:] for boundary in _list_boundaries(word) if word[:boundary] in vocabulary)
    suffixes = {suffix for suffix, _ in frequencies.most_common(suffix_count)}

    def strip_suffixes(word: str) -> list[str]:
        for boundary in _list_boundaries(word):
            if word[boundary:] in suffixes:
                return [*strip_suffixes(word[:boundary]), word[boundary:]]
        return [word]

    return [strip_suffixes(word) for word in words]


def segment_by_successor_variety(words: list[str], threshold: int = 3) -> list[list[str]]:
    """Split after each prefix that has at least `threshold` distinct successors. The end of a word is a successor."""
    successors = defaultdict(set)
    for word in words:
        for boundary in range(len(word) + 1):
            successors[word[:boundary]].add(word[boundary : boundary + 1])

    def split_word(word: str) -> list[str]:
        boundaries = [boundary for boundary in _list_boundaries(word) if len(successors[word[:boundary]]) >= threshold]
        return [word[start:end] for start, end in pairwise([0, *boundaries, len(word)])]

    return [split_word(word) for word in words]


def segment_by_byte_pairs(words: list[str], merge_count: int = 200) -> list[list[str]]:
    """Start from characters, and merge the most frequent pair of adjacent symbols `merge_count` times."""
    # Each symbol is padded with a space on both sides, so that a replacement matches whole symbols only.
    padded_words = ["".join(f" {character} " for character in word) for word in words]
    pair_counts = Counter(pair for word in words for pair in pairwise(word))
    for _ in range(merge_count):
        if not any(pair_counts.values()):
            break
        left, right = max(pair_counts, key=pair_counts.__getitem__)
        unmerged = f" {left}  {right} "
        merged = f" {left}{right} "
        for index, word in enumerate(padded_words):
            if unmerged in word:
                padded_words[index] = word.replace(unmerged, merged)
                pair_counts.subtract(pairwise(word.split()))
                pair_counts.update(pairwise(padded_words[index].split()))
    return [word.split() for word in padded_words]


def segment_by_description_length(words: list[str], pass_count: int = 3) -> list[list[str]]:
    """Segment each word in turn with the shortest code length, given the morphs of all other words."""
    alphabet_size = len(set("".join(words)))
    character_bits = log2(alphabet_size + 1)
    # No single word gains by introducing a suffix, so the search is initialized with another segmenter's output.
    segmentations = dict(zip(words, segment_by_successor_variety(words), strict=True))
    lexicon = Counter(morph for morphs in segmentations.values() for morph in morphs)
    for _ in range(pass_count):
        for word, morphs in segmentations.items():
            lexicon.subtract(morphs)
            segmentations[word] = _find_shortest_encoding(word, lexicon, character_bits)
            lexicon.update(segmentations[word])
    return [segmentations[word] for word in words]


def _find_shortest_encoding(word: str, lexicon: Counter[str], character_bits: float) -> list[str]:
    """Return the morphs of `word` that take the fewest bits, by the Viterbi algorithm."""
    token_bits = log2(lexicon.total() + 1)

    def count_bits(morph: str) -> float:
        if frequency := lexicon.get(morph):
            return token_bits - log2(frequency)
        # A new morph also adds its characters to the lexicon.
        return token_bits + character_bits * (len(morph) + 1)

    prefix_bits = [0.0]
    prefix_morphs: list[list[str]] = [[]]
    for end in range(1, len(word) + 1):
        bits, start = min((prefix_bits[start] + count_bits(word[start:end]), start) for start in range(end))
        prefix_bits.append(bits)
        prefix_morphs.append([*prefix_morphs[start], word[start:end]])
    return prefix_morphs[-1]


def _list_boundaries(word: str) -> range:
    """Return the offsets at which a suffix of `word` may start."""
    return range(MIN_STEM_LENGTH, len(word))


def _run_system(segment_words: Segmenter, word_list: str) -> str:
    words = [line.split()[-1] for line in word_list.splitlines() if line.strip()]
    return "".join(" ".join(morphs) + "\n" for morphs in segment_words(words))


SYSTEMS: dict[str, Callable[[str], str]] = {
    "Every letter": partial(_run_system, partial(segment_by_length, morph_length=1)),
    "Four-letter chunks": partial(_run_system, partial(segment_by_length, morph_length=4)),
    "Byte-pair merges": partial(_run_system, segment_by_byte_pairs),
    "Frequent suffixes": partial(_run_system, segment_by_frequent_suffixes),
    "Successor variety": partial(_run_system, segment_by_successor_variety),
    "Minimum description length": partial(_run_system, segment_by_description_length),
}
"""Each takes the text of a word list, and returns the text of a submission."""
