"""The dependency measures, written plainly from their definition, and random treebanks to compare the kernels on."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from scoring.dependencies.readers import CONTENT_RELATIONS, FUNCTIONAL_RELATIONS, UNIVERSAL_FEATURES

ROOT = "root"


@dataclass(eq=False)
class Word:
    span: tuple
    is_multiword: bool
    form: str
    lemma: str
    upos: str
    xpos: str
    features: list
    relation: str
    head: object = None
    edges: set = field(default_factory=set)
    functional_children: list = field(default_factory=list)


@dataclass
class Treebank:
    tokens: list = field(default_factory=list)
    sentences: list = field(default_factory=list)
    words: list = field(default_factory=list)


def remove_spaces(text):
    return "".join(character for character in text if unicodedata.category(character) != "Zs")


def read_treebank(text):
    treebank = Treebank()
    offset = 0
    for block in text.strip().split("\n\n"):
        rows = [line.split("\t") for line in block.split("\n") if not line.startswith("#")]
        sentence_start = offset
        words = [ROOT]
        last_multiword_id = 0
        for word_id, form, lemma, upos, xpos, features, _, relation, _, _ in rows:
            if "." in word_id:
                continue
            is_multiword = "-" not in word_id and int(word_id) <= last_multiword_id
            if not is_multiword:
                form = remove_spaces(form)
                treebank.tokens.append((offset, offset + len(form)))
                offset += len(form)
            if "-" in word_id:
                last_multiword_id = int(word_id.split("-")[1])
                continue
            universal = sorted(each for each in features.split("|") if each.split("=")[0] in UNIVERSAL_FEATURES)
            span = treebank.tokens[-1]
            words.append(Word(span, is_multiword, form.lower(), lemma, upos, xpos, universal, relation.split(":")[0]))
        for word, row in zip(words[1:], [row for row in rows if row[0].isdecimal()], strict=True):
            word.head = words[int(row[6])]
            if word.head is not ROOT and word.relation in FUNCTIONAL_RELATIONS:
                word.head.functional_children.append(word)
            edges = [edge.split(":", 1) for edge in row[8].split("|") if edge != "_"]
            word.edges = {(words[int(head)], label) for head, label in edges if "." not in head}
        treebank.sentences.append((sentence_start, offset))
        treebank.words += words[1:]
    return treebank


def align_region(gold, system):
    @cache
    def get_length(row, column):
        if row == len(gold) or column == len(system):
            return 0
        if gold[row].form == system[column].form:
            return 1 + get_length(row + 1, column + 1)
        return max(get_length(row + 1, column), get_length(row, column + 1))

    partners = {}
    row = column = 0
    while row < len(gold) and column < len(system):
        if gold[row].form == system[column].form:
            partners[system[column]] = gold[row]
            row += 1
            column += 1
        elif get_length(row + 1, column) == get_length(row, column):
            row += 1
        else:
            column += 1
    return partners


def is_past(words, end):
    return not words or (words[0].span[0] >= end if words[0].is_multiword else words[0].span[1] > end)


def align_words(gold, system):
    """Return the gold word of each aligned system word."""
    gold = list(gold)
    system = list(system)
    partners = {}

    def get_earlier_side():
        return gold if gold and (not system or gold[0].span[0] <= system[0].span[0]) else system

    while gold and system:
        if not gold[0].is_multiword and not system[0].is_multiword:
            if gold[0].span == system[0].span:
                partners[system.pop(0)] = gold.pop(0)
            else:
                get_earlier_side().pop(0)
            continue
        opening, other = (gold, system) if gold[0].is_multiword else (system, gold)
        end = opening[0].span[1]
        if not other[0].is_multiword and other[0].span[0] < opening[0].span[0]:
            other.pop(0)
        gold_region = []
        system_region = []
        while not (is_past(gold, end) and is_past(system, end)):
            side = get_earlier_side()
            word = side.pop(0)
            (gold_region if side is gold else system_region).append(word)
            if word.is_multiword:
                end = max(end, word.span[1])
        partners |= align_region(gold_region, system_region)
    return partners


def compare_words(gold, system, partners):
    """Return for each word metric whether the aligned pair is correct."""

    def describe(word):
        return word.relation, word.upos, word.features

    head = gold.head is partners.get(system.head)
    arc = head and gold.relation == system.relation
    content_arc = arc and gold.relation in CONTENT_RELATIONS
    lemma = gold.lemma in ("_", system.lemma)
    gold_children = [(child, describe(child)) for child in gold.functional_children]
    system_children = [(partners.get(child), describe(child)) for child in system.functional_children]
    return {
        "words": True,
        "upos": gold.upos == system.upos,
        "xpos": gold.xpos == system.xpos,
        "ufeats": gold.features == system.features,
        "alltags": (gold.upos, gold.xpos, gold.features) == (system.upos, system.xpos, system.features),
        "lemmas": lemma,
        "uas": head,
        "las": arc,
        "clas": content_arc,
        "blex": content_arc and lemma,
        "mlas": content_arc and describe(gold) == describe(system) and gold_children == system_children,
    }


def count_edges(gold, system, partners, convert):
    gold_edges = Counter((head, convert(label)) for head, label in gold.edges)
    system_edges = Counter((partners.get(head), convert(label)) for head, label in system.edges)
    return (gold_edges & system_edges).total()


def remove_subtypes(label):
    return tuple(step.split(":")[0] for step in label.split(">"))


def count_by_sentence(gold_text, system_text):
    """Return a Counter of the count columns for each gold sentence."""
    gold = read_treebank(gold_text)
    system = read_treebank(system_text)
    partners = align_words(gold.words, system.words)
    heads = partners | {ROOT: ROOT}
    rows = [Counter() for _ in gold.sentences]

    def get_row(span):
        return next(row for row, (start, end) in zip(rows, gold.sentences, strict=True) if start <= span[0] < end)

    for kind, treebank in (("gold", gold), ("predicted", system)):
        for name in ("tokens", "sentences"):
            for span in getattr(treebank, name):
                get_row(span)[f"{name}_{kind}"] += 1
                get_row(span)[f"{name}_correct"] += kind == "predicted" and span in getattr(gold, name)
        for word in treebank.words:
            row = get_row(word.span)
            for name in compare_words(word, word, {}):
                row[f"{name}_{kind}"] += name not in ("clas", "mlas", "blex") or word.relation in CONTENT_RELATIONS
            row[f"elas_{kind}"] += len(word.edges)
            row[f"eulas_{kind}"] += len(word.edges)
    for system_word, gold_word in partners.items():
        row = get_row(gold_word.span)
        for name, is_correct in compare_words(gold_word, system_word, heads).items():
            row[f"{name}_correct"] += is_correct
        row["elas_correct"] += count_edges(gold_word, system_word, heads, str)
        row["eulas_correct"] += count_edges(gold_word, system_word, heads, remove_subtypes)
    return rows


def generate_pieces(sequence, rng, cut_probability):
    cuts = [index for index in range(1, len(sequence)) if rng.random() < cut_probability]
    return [sequence[start:end] for start, end in pairwise([0, *cuts, len(sequence)])]


def generate_treebank(text, rng):
    """Return a random tokenization and parse of `text`. The few distinct labels make chance agreement common."""
    blocks = []
    for tokens in generate_pieces(generate_pieces(text, rng, rng.choice([0.5, 0.95])), rng, 0.25):
        lines = []
        word_lines = []
        for token in tokens:
            forms = [token]
            if rng.random() < 0.3:
                forms = [rng.choice([token, token.upper(), "a", "é", "a a"]) for _ in range(rng.randint(1, 3))]
                lines.append([f"{len(word_lines) + 1}-{len(word_lines) + len(forms)}", token, *"_" * 8])
            elif rng.random() < 0.2:
                forms = [rng.choice(" \xa0\u3000").join(token)]
            for form in forms:
                lines.append([str(len(word_lines) + 1), form])
                word_lines.append(lines[-1])
                if rng.random() < 0.05:
                    lines.append([f"{len(word_lines)}.1", "gap", *"_" * 8])
        order = list(range(1, len(word_lines) + 1))
        if rng.random() < 0.3:
            rng.shuffle(order)
        for index, word_id in enumerate(order):
            head = order[max(0, index - rng.choice([1, 1, 1, 2]))] if index else 0
            word_lines[word_id - 1] += generate_annotation(head, len(order), rng)
        blocks.append("".join("\t".join(line) + "\n" for line in lines) + "\n")
    return "".join(blocks)


def generate_annotation(head, word_count, rng):
    def choose(usual, *others):
        return usual if rng.random() < 0.8 else rng.choice(others)

    edge_heads = [head, head, rng.randint(0, word_count), "1.1"]
    labels = ["obl", "obl:in", "obl:on", "conj:and>obl", "conj>obl:in"]
    edges = [f"{rng.choice(edge_heads)}:{rng.choice(labels)}" for _ in range(rng.randint(0, 3))]
    return [
        choose("a", "_", "b"),
        choose("NOUN", "VERB"),
        choose("_", "NN"),
        choose("Case=Nom|Number=Sing", "Number=Sing|Case=Nom|Typo=Yes", "Case=Acc", "_"),
        str(head),
        rng.choice(["obj", "obj", "obj:lvc", "det", "det", "case", "punct"]),
        "|".join(edges) or "_",
        "_",
    ]
