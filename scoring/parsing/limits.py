"""The limits on files of trees."""

MAX_DEPTH = 10_000
MAX_WORDS = 10_000
MAX_BRACKETS = 100_000
MAX_SYMBOL_BYTES = 10_000
"""Normalizing a run of combining marks takes time quadratic in its length."""
MAX_SYMBOLS = 2_000_000
MAX_LINES = 20_000_000
MAX_DIFFERING = 0.25
"""The default of the option `max_differing`."""
