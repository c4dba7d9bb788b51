"""Integer ids for words, tags and labels, with what the parameters say of each."""

import re
import unicodedata
from collections.abc import Sequence
from copy import copy
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from scoring.parsing.evalb.parameters import WRAPPER_LABELS, Parameters
from scoring.text.interning import InternTable
from scoring.text.ranges import Array, ByteRanges

# The bits of `SymbolTable.flags`.
LEXICAL = 1
"""A word that does not look like punctuation."""
DELETED = 2
"""A tag whose word is not scored, or a label whose bracket is not."""
TRACE = 4
"""A tag whose word is no part of the sentence."""
UNCOUNTED = 8
"""A tag whose word does not count towards the sentence's length."""
WRAPPER = 16
"""A label whose bracket is ignored if it is outermost."""

_LEXICAL_WORD = re.compile(r"(?!-[LR][RSC]B-$)[\W_]*+.")
_FEATURES = re.compile(r"(?<=.)##.*")
_FUNCTION_TAGS = re.compile(r"[-=].*")
_FEATURES_IN_TREE = re.compile(rb"\([^\s()#]++##[^\s()]*?##[\s(]")


class SymbolArrays(NamedTuple):
    """A `SymbolTable` for kernels."""

    normalized_ids: Array
    flags: Array


class SymbolTable:
    """Ids for one kind of symbol. Symbols are compared by the id of their normalized form."""

    def __init__(self, equivalent_pairs: Sequence[tuple[str, str]]) -> None:
        self._table = InternTable()
        self.texts: list[str] = []
        self.normalized_ids = np.empty(0, np.int32)
        self.flags = np.empty(0, np.uint8)
        # The paired symbols get the lowest ids, which keeps the matrix small.
        pair_ids = self.add_symbols(ByteRanges.from_strings(chain(*equivalent_pairs)))
        id_count = int(pair_ids.max(initial=0)) + 1
        self.equivalences = np.zeros((id_count, id_count), np.bool_)
        """Which of the lowest ids are equivalent. Pairs do not chain."""
        self.equivalences[pair_ids[0::2], pair_ids[1::2]] = True
        self.equivalences[pair_ids[1::2], pair_ids[0::2]] = True

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def arrays(self) -> SymbolArrays:
        return SymbolArrays(self.normalized_ids, self.flags)

    def normalize_symbol(self, text: str) -> str:
        return unicodedata.normalize("NFC", text)

    def get_flags(self, text: str) -> int:
        return LEXICAL if _LEXICAL_WORD.match(text) else 0

    def add_symbols(self, symbols: ByteRanges) -> Array:
        """Return the id of each of `symbols` as written. Raise UnicodeDecodeError unless they are UTF-8."""
        ids = self._table.add(symbols)
        # A normalized form may be new too.
        while len(self.texts) < len(self._table):
            first_id = len(self.texts)
            texts = self._table.get_strings(slice(first_id, None)).to_list()
            normalized_texts = list(map(self.normalize_symbol, texts))
            changed = [index for index, text in enumerate(texts) if text != normalized_texts[index]]
            normalized_ids = np.arange(first_id, first_id + len(texts), dtype=np.int32)
            normalized_ids[changed] = self._table.add(ByteRanges.from_strings(normalized_texts[i] for i in changed))
            self.texts += texts
            self.normalized_ids = np.append(self.normalized_ids, normalized_ids)
            self.flags = np.append(self.flags, np.fromiter(map(self.get_flags, texts), np.uint8))
        return ids

    def get_texts(self, ids: Array) -> list[str]:
        return [self.texts[symbol_id] for symbol_id in ids.tolist()]

    def copy(self) -> Self:
        duplicate = copy(self)
        duplicate._table = self._table.copy()
        duplicate.texts = self.texts.copy()
        return duplicate


class TagTable(SymbolTable):
    def __init__(self, parameters: Parameters, cuts_function_tags: bool) -> None:
        self._parameters = parameters
        self._cuts_function_tags = cuts_function_tags
        super().__init__(parameters.equal_labels)

    def normalize_symbol(self, text: str) -> str:
        tag = _FEATURES.sub("", super().normalize_symbol(text))
        if self._cuts_function_tags:
            return _FUNCTION_TAGS.sub("", tag) or tag
        return tag

    def get_flags(self, text: str) -> int:
        tag = self.normalize_symbol(text)
        flags = 0
        if tag in self._parameters.deleted_labels:
            flags |= DELETED | TRACE if tag == "-NONE-" else DELETED
        if tag in self._parameters.uncounted_tags:
            flags |= UNCOUNTED
        return flags


class LabelTable(SymbolTable):
    def __init__(self, parameters: Parameters) -> None:
        self._deleted_labels = parameters.get_deleted_bracket_labels()
        super().__init__(parameters.equal_labels)

    def normalize_symbol(self, text: str) -> str:
        return _FUNCTION_TAGS.sub("", _FEATURES.sub("", super().normalize_symbol(text)))

    def get_flags(self, text: str) -> int:
        label = self.normalize_symbol(text)
        flags = 0
        if label in self._deleted_labels:
            flags |= DELETED
        if label in WRAPPER_LABELS or not text:
            flags |= WRAPPER
        return flags


class Vocabulary(NamedTuple):
    """The ids that gold and the files compared with it share. Each such file extends a copy of gold's."""

    words: SymbolTable
    tags: TagTable
    labels: LabelTable

    @classmethod
    def create(cls, parameters: Parameters, gold_head: bytes = b"") -> Self:
        """Return an empty vocabulary. If gold has SPMRL's ##features##, tags are cut like labels, as in evalb_spmrl."""
        has_features = _FEATURES_IN_TREE.search(gold_head) is not None if b"##" in gold_head else False
        return cls(SymbolTable(parameters.equal_words), TagTable(parameters, has_features), LabelTable(parameters))

    def copy(self) -> Vocabulary:
        return Vocabulary(self.words.copy(), self.tags.copy(), self.labels.copy())

    def count_symbols(self) -> int:
        return sum(map(len, self))
