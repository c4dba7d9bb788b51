"""evalb's parameter files."""

import re
from dataclasses import dataclass, replace
from typing import Any

from scoring.errors import quote_text
from scoring.files import Source

MAX_PAIRS = 1000
WRAPPER_LABELS = ("TOP", "ROOT", "S1", "VROOT")
"""Goldboard ignores an outermost bracket with one of these labels, or with none. evalb counts it unless deleted."""


@dataclass(frozen=True)
class Parameters:
    """The defaults are those of evalb with no parameter file. The task ignores `debug`, `max_errors`, `quote_tags`."""

    debug: int = 0
    max_errors: int = 10
    cutoff: int = 40
    labelled: int = 1
    deleted_labels: tuple[str, ...] = ()
    uncounted_tags: tuple[str, ...] = ()
    """Tags whose words do not count towards a sentence's length."""
    quote_tags: tuple[str, ...] = ()
    equal_labels: tuple[tuple[str, str], ...] = ()
    equal_words: tuple[tuple[str, str], ...] = ()
    warnings: tuple[str, ...] = ()
    """One for each line that was skipped."""

    def get_deleted_bracket_labels(self) -> set[str]:
        """Return `deleted_labels` and their equivalents. As in evalb, an equivalent tag is not deleted."""
        labels = set(self.deleted_labels)
        deleted_pairs = [pair for pair in self.equal_labels if labels.intersection(pair)]
        return labels.union(*deleted_pairs)


DEFAULTS = Parameters()
COLLINS = Parameters(
    deleted_labels=("TOP", "-NONE-", ",", ":", "``", "''", "."),
    uncounted_tags=("-NONE-",),
    equal_labels=(("ADVP", "PRT"),),
)
PRESETS = {"collins": COLLINS, "charniak": replace(COLLINS, deleted_labels=(*COLLINS.deleted_labels, "S1"))}

_NUMBER_FIELDS = {"DEBUG": "debug", "MAX_ERROR": "max_errors", "CUTOFF_LEN": "cutoff", "LABELED": "labelled"}
_LABEL_FIELDS = {
    "DELETE_LABEL": "deleted_labels",
    "DELETE_LABEL_FOR_LENGTH": "uncounted_tags",
    "QUOTE_LABEL": "quote_tags",
}
_PAIR_FIELDS = {"EQ_LABEL": "equal_labels", "EQ_WORD": "equal_words"}
_KEYS = {*_NUMBER_FIELDS, *_LABEL_FIELDS, *_PAIR_FIELDS}
_LIST_FIELDS = (*_LABEL_FIELDS.values(), *_PAIR_FIELDS.values(), "warnings")


def apply_preset(name: str, base: Parameters = DEFAULTS) -> Parameters:
    """Apply a preset to `base` as if it were a file that sets every number."""
    preset = PRESETS[name]
    return replace(preset, **{field: getattr(base, field) + getattr(preset, field) for field in _LIST_FIELDS})


def read_parameters(source: Source, base: Parameters = DEFAULTS) -> Parameters:
    """Apply a parameter file to `base`, as evalb applies each `-p`: numbers replace, and lists add up."""
    changes: dict[str, Any] = {}
    lists = {field: list(getattr(base, field)) for field in _LIST_FIELDS}
    has_settings = False
    for line_number, line in enumerate(source.text().split("\n"), 1):
        tokens = re.findall(r"\S+", line, re.ASCII)
        if not tokens or tokens[0].startswith("#"):
            continue
        key, *values = tokens
        is_known = line.startswith(key) and key in _KEYS
        if not is_known or (key in _PAIR_FIELDS and len(values) != 2):
            warning = f"Line {line_number} of the parameter file is skipped, as in evalb: {quote_text(line)}."
            lists["warnings"].append(warning)
            continue
        has_settings = True
        if not values:
            raise source.refuse(f"{key} has no value. Give it one, or remove the line.", line_number)
        if key in _LABEL_FIELDS:
            lists[_LABEL_FIELDS[key]].append(" ".join(values))
        elif key in _PAIR_FIELDS:
            pairs = lists[_PAIR_FIELDS[key]]
            pairs.append(tuple(values))
            if len(pairs) > MAX_PAIRS:
                raise source.refuse(f"there are more than the limit of {MAX_PAIRS:,} {key} lines.", line_number)
        elif digits := re.match(r"[+-]?[0-9]{1,9}(?![0-9])", values[0]):
            changes[_NUMBER_FIELDS[key]] = int(digits[0])
        else:
            message = f"{key} needs an integer of up to nine digits, not {quote_text(values[0])}."
            raise source.refuse(message, line_number)
    if not has_settings:
        raise source.refuse("this is not an evalb parameter file: it has no line such as 'DELETE_LABEL TOP'.")
    changes.update((field, tuple(values)) for field, values in lists.items())
    return replace(base, **changes)
