"""One utterance's alignment, as data and as the text of a trace."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein
lazy from rich.cells import cell_len

from scoring.report import Evidence
from scoring.transcription.metrics import Units

EDIT_NAMES = {"equal": "match", "replace": "substitution", "insert": "insertion", "delete": "deletion"}
EDIT_MARKS = {"match": " ", "substitution": "S", "insertion": "I", "deletion": "D"}
TRACE_WIDTH = 100


class TraceColumn(NamedTuple):
    """One step of an alignment, padded to one width on a terminal."""

    gold: str
    system: str
    mark: str


def build_evidence(utterance_id: str, reference: Units, hypothesis: Units) -> Evidence:
    """Return the alignment that `count_edits` counts. A step has an edit and each side's unit, or "" for none."""
    steps = []
    for opcode in Levenshtein.opcodes(reference, hypothesis):
        gold_units = reference[opcode.src_start : opcode.src_end]
        system_units = hypothesis[opcode.dest_start : opcode.dest_end]
        for gold, system in zip_longest(gold_units, system_units, fillvalue=""):
            steps.append({"edit": EDIT_NAMES[opcode.tag], "gold": gold, "system": system})
    return {"kind": "alignment", "item": utterance_id, "letters": isinstance(reference, str), "steps": steps}


def format_evidence(evidence: Evidence) -> str:
    """Write gold above the system, with stars for what a side lacks and S, I or D under each error."""
    separator = "" if evidence["letters"] else " "
    blocks = [evidence["item"]]
    for columns in _wrap_steps(evidence["steps"], len(separator)):
        gold = separator.join(column.gold for column in columns).rstrip()
        system = separator.join(column.system for column in columns).rstrip()
        marks = separator.join(column.mark for column in columns)
        blocks.append(f"gold:   {gold}\nsystem: {system}\n        {marks}".rstrip())
    return "\n".join(blocks)


def _wrap_steps(steps: Iterable[Mapping[str, str]], separator_width: int) -> Iterator[list[TraceColumn]]:
    """Yield the steps' columns in groups that fit TRACE_WIDTH."""
    columns: list[TraceColumn] = []
    line_width = 0
    for step in steps:
        gold = _escape_unprintable(step["gold"])
        system = _escape_unprintable(step["system"])
        width = max(1, cell_len(gold), cell_len(system))
        if columns and line_width + width > TRACE_WIDTH:
            yield columns
            columns = []
            line_width = 0
        cells = (gold or "*" * width, system or "*" * width, EDIT_MARKS[step["edit"]])
        columns.append(TraceColumn(*(cell + " " * (width - cell_len(cell)) for cell in cells)))
        line_width += width + separator_width
    yield columns


def _escape_unprintable(unit: str) -> str:
    return unit if unit.isprintable() else repr(unit)[1:-1]
