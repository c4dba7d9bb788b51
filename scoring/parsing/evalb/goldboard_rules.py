"""evalb's rows by the rules of the `parsing` task."""

import numpy as np

from scoring.files import Source
from scoring.parsing.evalb.parameters import Parameters
from scoring.parsing.evalb.score_table import ERROR, SKIP, VALID, ScoreTable
from scoring.parsing.limits import MAX_DIFFERING
from scoring.parsing.readers import read_gold, read_system
from scoring.parsing.scored_trees import ScoredTrees


def score_as_goldboard(gold: Source, test: Source, parameters: Parameters) -> ScoreTable:
    """Score two files as the task does: a status says why a sentence has no parse, and the sentence still counts."""
    gold_trees = read_gold(gold, parameters)
    comparison, feedback = read_system(test, gold_trees, MAX_DIFFERING)
    scored = ScoredTrees(gold_trees, comparison, parameters)
    columns = scored.build_table(parameters.cutoff)
    columns["status"] = np.select([scored.is_parsed, scored.is_missing], [VALID, SKIP], ERROR)
    messages = [f"Warning: {warning}" for warning in (*feedback, *scored.describe_unmatched_symbols())]
    return ScoreTable(columns, np.ones_like(scored.is_parsed), scored.build_evidence, messages)
