"""Compares a response with the release's, allowing only for the changes that the changelog announces."""

import csv
import io
import json
import math


def parse_cell(text):
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return text


def parse_body(path, body):
    if not path.endswith("format=csv"):
        return json.loads(body)
    rows = csv.DictReader(io.StringIO(body))
    return [{column: parse_cell(text) for column, text in row.items()} for row in rows]


def get_tolerance(value, item_count):
    """Return one unit of the last digit that a public figure has before the reveal."""
    decimal_places = 2 if item_count < 100 else 3 if item_count < 3000 else 4
    integer_digits = math.floor(math.log10(abs(value))) + 1 if abs(value) >= 1 else 0
    return 10.0 ** (integer_digits - decimal_places)


def assert_matches(actual, expected, record, keys=()):
    """Assert that `actual` has all that `expected` has. Objects may have gained fields."""
    location = f"{record['path']} at {keys}: expected {expected!r}, got {actual!r}"
    if isinstance(expected, dict):
        assert isinstance(actual, dict), location
        for key, value in expected.items():
            assert key in actual, f"{key} is missing from {location}"
            assert_matches(actual[key], value, record, (*keys, key))
    elif isinstance(expected, list):
        assert isinstance(actual, list) and len(actual) == len(expected), location
        for index, value in enumerate(expected):
            assert_matches(actual[index], value, record, (*keys, index))
    elif isinstance(expected, float) and record["is_rounded"] and "sample" not in keys:
        assert isinstance(actual, int | float), location
        assert abs(actual - expected) <= get_tolerance(expected, record["item_count"]), location
    elif keys == ("closed",):  # A message, whose wording may change.
        assert bool(actual) == bool(expected), location
    else:
        assert actual == expected, location
