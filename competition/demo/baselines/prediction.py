"""N-gram predictors that are trained on the track's training sequences."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

MIN_HISTORY_COUNT = 3


def _run_system(order: int, input_text: str, training_text: str) -> str:
    """Predict the most frequent successor of each prefix's longest suffix that has `MIN_HISTORY_COUNT` occurrences."""
    successor_counts: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for line in training_text.splitlines():
        symbols = tuple(line.split())
        for index, symbol in enumerate(symbols):
            for history_length in range(min(order, index + 1)):
                history = symbols[index - history_length : index]
                successor_counts[history][symbol] += 1

    def predict_symbol(history: tuple[str, ...]) -> str:
        while history and successor_counts[history].total() < MIN_HISTORY_COUNT:
            history = history[1:]
        return successor_counts[history].most_common(1)[0][0]

    prefixes = [tuple(line.split()) for line in input_text.splitlines()]
    return "".join(f"{predict_symbol(prefix)}\n" for prefix in prefixes)


SYSTEMS: dict[str, Callable[[str, str], str]] = {
    "Commonest symbol": partial(_run_system, 1),
    "Bigram": partial(_run_system, 2),
    "Back-off 5-gram": partial(_run_system, 5),
}
"""Each takes the input (a prefix per line) and the training sequences, and returns the text of a submission."""
