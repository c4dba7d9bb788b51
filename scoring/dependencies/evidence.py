"""The evidence for one gold sentence: both sides' words and arcs, with what is wrong about each."""

from dataclasses import dataclass

from scoring.dependencies.kernels import DEPREL, FORM, ROOT, UPOS
from scoring.dependencies.matching import Matching
from scoring.dependencies.readers import Treebank
from scoring.report import Evidence

KIND = "arcs"
MATCHED = "matched"
WRONG_LABEL = "label"
WRONG_HEAD = "head"
NOT_ALIGNED = "token"


@dataclass(frozen=True)
class SentenceEvidence:
    """A `Tally.evidence` that also gives the breakdowns their matching."""

    matching: Matching

    def __call__(self, row: int) -> Evidence:
        """Return the words of each side. `head` and `partner` are indices into these lists.

        `head` is -1 for a root, and None where the system's head lies in another gold sentence.
        """
        matching = self.matching
        gold_range = range(*matching.gold.document.first_words[row : row + 2])
        system_range = range(*matching.system_word_bounds[row : row + 2])
        gold_words = [_describe_word(matching.gold, word, gold_range) for word in gold_range]
        system_words = [_describe_word(matching.system, word, system_range) for word in system_range]

        for pair in range(*matching.pair_bounds[row : row + 2]):
            status = self._get_status(pair)
            gold_index = int(matching.gold_words[pair]) - gold_range.start
            gold_words[gold_index]["status"] = status
            # A multiword region can reach across the end of a gold sentence.
            system_word = int(matching.system_words[pair])
            if system_word in system_range:
                system_index = system_word - system_range.start
                gold_words[gold_index]["partner"] = system_index
                system_words[system_index] |= {"status": status, "partner": gold_index}
        return {"kind": KIND, "gold": gold_words, "system": system_words}

    def _get_status(self, pair: int) -> str:
        is_correct = self.matching.is_correct
        if is_correct["las"][pair]:
            return MATCHED
        return WRONG_LABEL if is_correct["uas"][pair] else WRONG_HEAD


def _describe_word(treebank: Treebank, word: int, words: range) -> Evidence:
    fields = treebank.document.get_word_fields(word)
    head = int(treebank.heads[word])
    head_index: int | None = None
    if head == ROOT:
        head_index = ROOT
    elif head in words:
        head_index = head - words.start
    return {
        "form": fields[FORM],
        "upos": fields[UPOS],
        "relation": fields[DEPREL],
        "head": head_index,
        "status": NOT_ALIGNED,
        "partner": None,
    }


def format_trace(evidence: Evidence) -> str:
    """Return the gold words, and then a line for each word whose arc is wrong."""
    lines = [" ".join(word["form"] for word in evidence["gold"])]
    for word in evidence["gold"]:
        if word["status"] == MATCHED:
            continue
        partner = word["partner"]
        system_arc = "no such word" if partner is None else _format_arc(evidence["system"][partner], evidence["system"])
        lines.append(f"  {word['form']}: gold has {_format_arc(word, evidence['gold'])}, the system has {system_arc}")
    for word in evidence["system"]:
        if word["partner"] is None:
            system_arc = _format_arc(word, evidence["system"])
            lines.append(f"  {word['form']}: gold has no such word, the system has {system_arc}")
    return "\n".join(lines)


def _format_arc(word: Evidence, words: list[Evidence]) -> str:
    if word["head"] == ROOT:
        return word["relation"]
    head = "a word of another sentence" if word["head"] is None else words[word["head"]]["form"]
    return f"{word['relation']} of {head}"
