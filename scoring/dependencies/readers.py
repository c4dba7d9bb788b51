"""The annotation of a CoNLL-U file, validated and in the form in which the metrics compare it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.dependencies import kernels
from scoring.dependencies.conllu import Document
from scoring.dependencies.kernels import DEPREL, DEPS, FEATS, HEAD, ROOT, UPOS, XPOS
from scoring.errors import format_count, quote_text
from scoring.text.interning import InternTable
from scoring.text.ranges import Array, ByteRanges

CONTENT_RELATIONS = frozenset(
    """nsubj obj iobj csubj ccomp xcomp obl vocative expl dislocated advcl advmod discourse nmod appos nummod acl amod
    conj fixed flat compound list parataxis orphan goeswith reparandum root dep""".split()  # noqa: SIM905
)
FUNCTIONAL_RELATIONS = frozenset(["aux", "cop", "mark", "det", "clf", "case", "cc"])
UNIVERSAL_FEATURES = frozenset(
    """PronType NumType Poss Reflex Foreign Abbr Gender Animacy Number Case Definite Degree VerbForm Mood Tense Aspect
    Voice Evident Polarity Person Polite""".split()  # noqa: SIM905
)
MAX_EDGE_LABELS = 30_000
"""Distinct labels in DEPS. Those of two files fit in the 16 bits that `encode_edges` has for them."""


@dataclass(frozen=True)
class Labels:
    """A column of labels from a small set: row i has `names[ids[i]]`. The names are distinct."""

    ids: Array
    names: list[str]

    @classmethod
    def from_ranges(cls, ranges: ByteRanges) -> Labels:
        """Intern `ranges`, without the spaces at their edges."""
        table = InternTable()
        ids = table.add(ranges)
        names = table.get_strings().to_list()
        is_padded = any(name != name.strip() for name in names)
        return cls(ids, names).map_names(str.strip) if is_padded else cls(ids, names)

    def map_names(self, convert: Callable[[str], str]) -> Labels:
        """Convert each distinct label once."""
        new_ids: dict[str, int] = {}
        mapping = [new_ids.setdefault(convert(name), len(new_ids)) for name in self.names]
        return Labels(np.array(mapping, np.int32).take(self.ids), list(new_ids))

    def translate_ids(self, other: Labels) -> Array:
        """Return each row's id in `other`. Names that `other` lacks get distinct ids after its last."""
        other_ids = {name: index for index, name in enumerate(other.names)}
        mapping = [other_ids.setdefault(name, len(other_ids)) for name in self.names]
        return np.array(mapping, np.int32).take(self.ids)

    def count_names(self) -> dict[str, int]:
        counts = np.bincount(self.ids, minlength=len(self.names)).tolist()
        return {name: count for name, count in zip(self.names, counts, strict=True) if count}

    def is_in(self, names: frozenset[str]) -> Array:
        return np.array([name in names for name in self.names]).take(self.ids)


@dataclass(frozen=True)
class Edges:
    """The enhanced graph. An edge that DEPS repeats appears once."""

    words: Array
    heads: Array
    labels: Labels


@dataclass(frozen=True)
class Treebank:
    """Each array has a row for each word of `document`."""

    document: Document
    heads: Array
    """The number of the head word in the file, or ROOT."""
    relations: Labels
    """Without subtypes."""
    is_content: Array
    is_functional: Array
    upos: Labels
    features: Labels
    """Only the universal ones, sorted."""
    xpos: Labels
    edges: Edges

    @cached_property
    def interned_lemmas(self) -> tuple[InternTable, Array]:
        """A table of the lemmas, and each word's id in it."""
        table = InternTable()
        return table, table.add(self.document.get_lemmas())


def read_treebank(document: Document, allow_multiple_roots: bool) -> Treebank:
    heads = _read_heads(document)
    if not allow_multiple_roots:
        _validate_single_roots(document, heads)
    relations = Labels.from_ranges(document.get_word_column(DEPREL)).map_names(remove_subtype)
    return Treebank(
        document=document,
        heads=heads,
        relations=relations,
        is_content=relations.is_in(CONTENT_RELATIONS),
        is_functional=relations.is_in(FUNCTIONAL_RELATIONS),
        upos=Labels.from_ranges(document.get_word_column(UPOS)),
        features=Labels.from_ranges(document.get_word_column(FEATS)).map_names(select_universal_features),
        xpos=Labels.from_ranges(document.get_word_column(XPOS)),
        edges=_read_edges(document),
    )


def remove_subtype(relation: str) -> str:
    return relation.partition(":")[0]


def select_universal_features(features: str) -> str:
    universal = [feature for feature in features.split("|") if feature.partition("=")[0] in UNIVERSAL_FEATURES]
    return "|".join(sorted(universal))


def encode_edges(words: Array, heads: Array, label_ids: Array) -> Array:
    """Return an integer for each edge, equal for equal edges. The limit on fields keeps word numbers below 2**23."""
    return (words.astype(np.int64) << 40) | ((heads - ROOT).astype(np.int64) << 16) | label_ids


def _read_heads(document: Document) -> Array:
    head_ids = document.head_ids
    if head_ids.min(initial=0) == kernels.NOT_A_NUMBER:
        word = int(head_ids.argmin())
        written_head = quote_text(document.get_word_fields(word)[HEAD], 20)
        message = f"HEAD, the seventh column, is {written_head}. Write the ID of the word's head, or 0 for the root."
        raise document.build_word_error(word, message)
    heads = _resolve_head_ids(document, np.arange(len(head_ids)), head_ids, "HEAD")
    word = kernels.find_cycle(heads, np.full(len(heads), ROOT, np.int32))
    if word != ROOT:
        raise document.build_word_error(word, "following HEAD from this word leads back to it. Remove the cycle.")
    return heads


def _resolve_head_ids(document: Document, words: Array, head_ids: Array, column_name: str) -> Array:
    """Convert the head IDs of `words` from numbers in the sentence to numbers in the file."""
    sentences = document.word_sentences.take(words)
    heads = document.first_words.take(sentences) + (head_ids - 1)
    is_outside = heads >= document.first_words[1:].take(sentences)
    if is_outside.any():
        index = is_outside.argmax()
        word_count = int(np.diff(document.first_words)[sentences[index]])
        message = (
            f"{column_name} refers to word {head_ids[index]}, but the sentence has {format_count(word_count, 'word')}. "
            "Write the ID of a word, or 0 for the root."
        )
        raise document.build_word_error(words[index], message)
    heads[head_ids == 0] = ROOT
    return heads


def _validate_single_roots(document: Document, heads: Array) -> None:
    roots = np.flatnonzero(heads == ROOT)
    if len(roots) > document.sentence_count:
        is_repeated = np.diff(document.word_sentences[roots]) == 0
        message = "this is a second root: another word of the sentence has HEAD 0 too. Give each sentence one root."
        raise document.build_word_error(roots[is_repeated.argmax() + 1], message)


def _read_edges(document: Document) -> Edges:
    column = document.get_word_column(DEPS)
    # An edge takes two bytes at least, and a separator.
    capacity = int(((column.sizes + 1) // 3).sum())
    edges = np.empty((4, capacity), np.int32)
    error_code, number = kernels.split_edges(*column.arrays, edges)
    if error_code != kernels.NO_ERROR:
        message = f"DEPS, the ninth column, is {quote_text(column.get_text(number))}."
        raise document.build_word_error(number, f"{message} Write _ or edges such as 2:nsubj|4:nsubj:xsubj.")
    words, head_ids, label_starts, label_sizes = edges[:, :number]
    heads = _resolve_head_ids(document, words, head_ids, "DEPS")
    labels = Labels.from_ranges(ByteRanges(column.data, label_starts, label_sizes))
    if len(labels.names) > MAX_EDGE_LABELS:
        message = f"DEPS has more than the limit of {MAX_EDGE_LABELS:,} distinct labels by this line."
        raise document.build_word_error(words[np.argmax(labels.ids == MAX_EDGE_LABELS)], message)
    distinct = np.unique(encode_edges(words, heads, labels.ids), return_index=True)[1]
    return Edges(words[distinct], heads[distinct], Labels(labels.ids[distinct], labels.names))
