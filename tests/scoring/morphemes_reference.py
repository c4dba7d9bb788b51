"""SIGMORPHON's measure, written for clarity."""

import re
from functools import cache
from unicodedata import normalize


def split_morphemes(text):
    return re.split(r" @@| |\|", normalize("NFC", text))


def compute_lcs_length(left, right):
    @cache
    def solve_prefixes(i, j):
        if not i or not j:
            return 0
        if left[i - 1] == right[j - 1]:
            return solve_prefixes(i - 1, j - 1) + 1
        return max(solve_prefixes(i - 1, j), solve_prefixes(i, j - 1))

    return solve_prefixes(len(left), len(right))


def compute_edit_distance(left, right):
    previous_row = list(range(len(right) + 1))
    for left_unit in left:
        row = [previous_row[0] + 1]
        for index, right_unit in enumerate(right):
            substitution_cost = previous_row[index] + (left_unit != right_unit)
            row.append(min(substitution_cost, previous_row[index + 1] + 1, row[-1] + 1))
        previous_row = row
    return previous_row[-1]


def count_item(gold, system):
    expected = split_morphemes(gold)
    predicted = split_morphemes(system)
    return {
        "matched": compute_lcs_length(expected, predicted),
        "predicted": len(predicted),
        "gold": len(expected),
        "distance": compute_edit_distance("|".join(expected), "|".join(predicted)),
    }
