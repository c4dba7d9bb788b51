"""Next-symbol probabilities by brute force: the defining equations over all substrings, iterated to a fixed point.

A grammar is {nonterminal: [(right side, weight), ...]}, with capitals for nonterminals and "S" first.
"""

from collections import defaultdict

MAX_ITERATIONS = 400


def format_grammar(rules):
    def format_alternative(right, weight):
        return " ".join(symbol if symbol.isupper() else f'"{symbol}"' for symbol in right) + f" [{weight}]"

    lines = []
    for left, alternatives in rules.items():
        right_sides = " | ".join(format_alternative(right, weight) for right, weight in alternatives)
        lines.append(f"{left}: {right_sides} ;\n")
    return "".join(lines)


class ConvergenceError(Exception):
    """Plain iteration is too slow near a critical grammar."""


class ReferenceParser:
    def __init__(self, rules):
        self.rules = {}
        for left, alternatives in rules.items():
            total_weight = sum(weight for _, weight in alternatives)
            self.rules[left] = [(right, weight / total_weight) for right, weight in alternatives]
        self.inside_cache = {}
        self.prefix_cache = {}

    def compute_distribution(self, text, is_one_sentence, alphabet="ab"):
        """Return the probability of each symbol after `text`."""
        # By position, the probability that a sentence starts there.
        start_probabilities = [1.0]
        for end in range(1, 1 if is_one_sentence else len(text) + 1):
            total = sum(start_probabilities[start] * self.get_inside("S", text[start:end]) for start in range(end))
            start_probabilities.append(total / (1 - self.get_inside("S", "")))
        weights = defaultdict(float)
        for symbol in alphabet:
            for start, probability in enumerate(start_probabilities):
                weights[symbol] += probability * self.get_prefix("S", text[start:] + symbol)
        return {symbol: weight / sum(weights.values()) for symbol, weight in weights.items() if weight}

    def get_inside(self, symbol, text):
        """Return the probability that `symbol` yields exactly `text`."""
        if not symbol.isupper():
            return float(symbol == text)
        return self._solve_equations(self.inside_cache, self._compute_inside, text)[symbol]

    def get_prefix(self, symbol, text):
        """Return the probability that the yield of `symbol` begins with `text`."""
        if not symbol.isupper():
            return float(symbol == text)
        return self._solve_equations(self.prefix_cache, self._compute_prefix, text)[symbol]

    def _compute_inside(self, right, text):
        if not right:
            return float(not text)
        total = 0.0
        for cut in range(len(text) + 1):
            if probability := self.get_inside(right[0], text[:cut]):
                total += probability * self._compute_inside(right[1:], text[cut:])
        return total

    def _compute_prefix(self, right, text):
        if not right:
            return 0.0
        total = self.get_prefix(right[0], text)
        for cut in range(len(text)):
            if probability := self.get_inside(right[0], text[:cut]):
                total += probability * self._compute_prefix(right[1:], text[cut:])
        return total

    def _solve_equations(self, cache, compute_probability, text):
        if text in cache:
            return cache[text]
        cache[text] = defaultdict(float)
        for _ in range(MAX_ITERATIONS):
            previous = cache[text]
            cache[text] = {
                left: sum(probability * compute_probability(right, text) for right, probability in alternatives)
                for left, alternatives in self.rules.items()
            }
            if all(value - previous[left] <= 1e-13 * value for left, value in cache[text].items()):
                return cache[text]
        raise ConvergenceError
