"""Keeping spreadsheets from evaluating users' text in a CSV file."""

FORMULA_PREFIXES = tuple("=+-@＝＋－＠\t\r")


def escape_formula(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if isinstance(value, str) and value.startswith(FORMULA_PREFIXES):
        return f"'{value}"
    return value


def unescape_formula(text: str) -> str:
    """Undo `escape_formula`."""
    return text[1:] if text.startswith("'") and text.startswith(FORMULA_PREFIXES, 1) else text
