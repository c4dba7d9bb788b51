"""Dependency parsers that start from raw text: a chain, and a greedy parser that counts arcs between tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import pairwise

type Arc = tuple[int, str]
"""A word's HEAD and DEPREL."""
type Parser = Callable[[list[str]], list[Arc]]

SENTENCE = re.compile(r"[^.]+\.?|\.")
TOKEN = re.compile(r"\w+|\S")
"""It cuts "doesn't" at the apostrophe, unlike gold, so the demo shows differences in tokenization."""
DEFAULT_TAG = "NOUN"
SUFFIX_LENGTH = 2


def _read_sentences(training_text: str) -> list[list[list[str]]]:
    blocks = training_text.strip().split("\n\n")
    return [[line.split("\t") for line in block.splitlines() if line[0] != "#"] for block in blocks]


def _train_tagger(sentences: list[list[list[str]]]) -> Callable[[str], str]:
    """Tag a known word as it is most often tagged, and another by its suffix."""
    by_word: defaultdict[str, Counter[str]] = defaultdict(Counter)
    by_suffix: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for _, form, _, tag, *_ in sentence:
            by_word[form.lower()][tag] += 1
            if len(form) > 2 * SUFFIX_LENGTH:
                by_suffix[form[-SUFFIX_LENGTH:]][tag] += 1

    def tag_word(form: str) -> str:
        counts = by_word[form.lower()] or by_suffix[form[-SUFFIX_LENGTH:]]
        return counts.most_common(1)[0][0] if counts else DEFAULT_TAG

    return tag_word


def _train_parser(sentences: list[list[list[str]]], is_chain: bool) -> Parser:
    # By the dependent's tag, the head's tag, and whether the head follows.
    relation_counts: defaultdict[tuple[str, str, bool], Counter[str]] = defaultdict(Counter)
    tag_counts: Counter[str] = Counter()
    for sentence in sentences:
        for word_id, _, _, tag, _, _, head_id, relation, *_ in sentence:
            tag_counts[tag] += 1
            if head_id != "0":
                head_tag = sentence[int(head_id) - 1][3]
                relation_counts[tag, head_tag, int(head_id) > int(word_id)][relation] += 1

    def parse_tags(tags: list[str]) -> list[Arc]:
        """Repeatedly attach one unattached word to its unattached neighbour, the likeliest first."""

        def get_counts(dependent: int, head: int) -> Counter[str]:
            return relation_counts[tags[dependent], tags[head], head > dependent]

        def score_arc(pair: tuple[int, int]) -> float:
            return get_counts(*pair).total() / (tag_counts[tags[pair[0]]] + 1)

        arcs = [(0, "root")] * len(tags)
        unattached = list(range(len(tags)))
        while len(unattached) > 1:
            pairs = list(pairwise(unattached))
            dependent, head = pairs[0] if is_chain else max([*pairs, *((b, a) for a, b in pairs)], key=score_arc)
            relations = get_counts(dependent, head)
            arcs[dependent] = (head + 1, relations.most_common(1)[0][0] if relations else "dep")
            unattached.remove(dependent)
        return arcs

    return parse_tags


def _run_system(input_text: str, training_text: str, is_chain: bool) -> str:
    sentences = _read_sentences(training_text)
    tag_word = _train_tagger(sentences)
    parse_tags = _train_parser(sentences, is_chain)
    lines = []
    for sentence in SENTENCE.findall(input_text.strip()):
        forms = TOKEN.findall(sentence)
        tags = list(map(tag_word, forms))
        for word_id, (form, tag, (head, relation)) in enumerate(zip(forms, tags, parse_tags(tags), strict=True), 1):
            lines.append(f"{word_id}\t{form}\t{form.lower()}\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n")
        lines.append("\n")
    return "".join(lines)


SYSTEMS: dict[str, Callable[[str, str], str]] = {
    "Next-word chain": partial(_run_system, is_chain=True),
    "Tag-pair parser": partial(_run_system, is_chain=False),
}
"""Each takes the raw text and the training treebank, and returns the text of a submission."""
