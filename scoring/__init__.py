"""Scorers for shared tasks, as a plain library.

    gold = scoring.prepare("parsing", "gold.mrg")
    report = gold.score("system.mrg")

Importing the package loads no numeric library: a task's module does that when it is first used.
"""

from scoring.errors import Refused
from scoring.files import Source
from scoring.registry import check, find_task, list_task_names, prepare
lazy from scoring.chunking.evaluator import ChunkerEvaluator
lazy from scoring.significance.comparison import compare, compare_evalb

__all__ = [
    "ChunkerEvaluator",
    "Refused",
    "Source",
    "check",
    "compare",
    "compare_evalb",
    "find_task",
    "list_task_names",
    "prepare",
]
