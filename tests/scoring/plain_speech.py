"""Plain reference implementations of the speech task's language model and search, written from their definitions."""

import math
from collections import Counter
from functools import cache
from itertools import groupby, product

FALLBACK_DISCOUNTS = [0.5, 1, 1.5]


def train_kneser_ney(sentences, order):
    """Return the function p(token | history) for `sentences`, which are lists of tokens."""
    raw_counts = Counter()
    for sentence in sentences:
        tokens = ("<s>", *sentence, "</s>")
        for length in range(1, order + 1):
            raw_counts.update(tokens[start : start + length] for start in range(len(tokens) - length + 1))
    continuation_counts = Counter(ngram[1:] for ngram in raw_counts)
    counts = {}
    for ngram, raw_count in raw_counts.items():
        counts[ngram] = raw_count if len(ngram) == order or ngram[0] == "<s>" else continuation_counts[ngram]
    del counts["<s>",]
    discounts = {}
    for length in range(1, order + 1):
        discounts[length] = _estimate_discounts([count for ngram, count in counts.items() if len(ngram) == length])
    vocabulary_size = sum(len(ngram) == 1 for ngram in counts) + 1  # With <unk>.

    @cache
    def get_probability(token, history):
        history = history[max(0, len(history) - order + 1) :]
        lower_order_probability = get_probability(token, history[1:]) if history else 1 / vocabulary_size
        successor_counts = {ngram[-1]: count for ngram, count in counts.items() if ngram[:-1] == history}
        if not successor_counts:
            return lower_order_probability
        order_discounts = discounts[len(history) + 1]
        discount_by_token = {name: order_discounts[min(count, 3) - 1] for name, count in successor_counts.items()}
        discounted_count = successor_counts.get(token, 0) - discount_by_token.get(token, 0)
        backoff_count = sum(discount_by_token.values()) * lower_order_probability
        return (discounted_count + backoff_count) / sum(successor_counts.values())

    return get_probability


def compute_log_probability(get_probability, sentence):
    tokens = ("<s>", *sentence, "</s>")
    probabilities = [get_probability(tokens[index], tokens[:index]) for index in range(1, len(tokens))]
    return sum(math.log(max(probability, 1e-38)) for probability in probabilities)


def search_exhaustively(frames, units, spellings, get_probability, lm_weight=0.8, word_bonus=0.5):
    """Return the best score of each text, over every path through `frames` and every tokenization of that path."""
    acoustic_scores = {}
    for path in product(range(len(units)), repeat=len(frames)):
        collapsed = tuple(units[column] for column, _ in groupby(path) if units[column] != "<blank>")
        score = sum(frame[column] for frame, column in zip(frames, path, strict=True))
        acoustic_scores[collapsed] = max(score, acoustic_scores.get(collapsed, -math.inf))
    best_scores = {}
    for collapsed, acoustic_score in acoustic_scores.items():
        for tokens in _iterate_tokenizations(collapsed, {"<w>": ("<w>",), **spellings}):
            text = " ".join("".join(tokens).replace("<w>", " ").split())
            lm_score = lm_weight * compute_log_probability(get_probability, tokens)
            score = acoustic_score + lm_score + word_bonus * tokens.count("<w>")
            best_scores[text] = max(score, best_scores.get(text, -math.inf))
    return best_scores


def _estimate_discounts(counts):
    frequencies = Counter(counts)
    if not (frequencies[1] and frequencies[2] and frequencies[3]):
        return FALLBACK_DISCOUNTS
    scale = frequencies[1] / (frequencies[1] + 2 * frequencies[2])
    discounts = [count - (count + 1) * scale * frequencies[count + 1] / frequencies[count] for count in (1, 2, 3)]
    are_valid = all(0 <= discount <= count for count, discount in enumerate(discounts, 1))
    return discounts if are_valid else FALLBACK_DISCOUNTS


def _iterate_tokenizations(units, spellings):
    if not units:
        yield ()
    for token, spelling in spellings.items():
        if units[: len(spelling)] == spelling:
            for later_tokens in _iterate_tokenizations(units[len(spelling) :], spellings):
                yield token, *later_tokens
