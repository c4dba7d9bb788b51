"""Bootstrap intervals and paired randomization tests, for any task.

`statistics` works on item tables, and `comparison` on files. This module imports no numeric library.
"""

MIN_ITEMS = 6
"""The fewest items that get an interval or a rank range. With n items no two-sided p is below 2 / 2**n, so with five or
fewer no difference can be significant, and any 95% interval would overstate what the items show."""

NO_ITEM_COUNTS_MESSAGE = "A scoring program gives no counts per item, so there are no intervals, tests or error views."


def describe_too_few_items(item_count: int) -> str:
    """Return why there are no intervals or rank ranges, or "" if `item_count` is enough. It omits the count."""
    if item_count >= MIN_ITEMS:
        return ""
    return (
        f"With fewer than {MIN_ITEMS} items there are no intervals or rank ranges, "
        "as no difference could be significant."
    )
