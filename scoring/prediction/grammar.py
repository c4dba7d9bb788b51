"""Reads a probabilistic context-free grammar in the notation of QSMM."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from scoring.errors import Refused, quote_text
from scoring.files import Source

MAX_BYTES = 2 << 20
MAX_NONTERMINALS = 1000
MAX_TABLE_CELLS = 10_000_000

_TOKEN = re.compile(
    r"""(?P<space>\s+|\#.*) | (?P<name>[A-Za-z_][A-Za-z0-9_]*) | (?P<weight>\[[^\[\]]*\])
    | (?P<terminal>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+') | (?P<other>.)""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"\+?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_RULE_HINT = """A rule reads like this: S: "go" DIR [5] | 'stop' ;"""
_TERMINAL_PREFIX = '"'

type Alternatives = dict[tuple[str, ...], float]
"""A nonterminal's right sides, with their weights. A terminal is its text after _TERMINAL_PREFIX."""


class Rule(NamedTuple):
    left: int
    right: tuple[int, ...]
    probability: float


class Token(NamedTuple):
    kind: str | None
    """A group name of _TOKEN, or None at the end of the file."""
    text: str
    offset: int


@dataclass(frozen=True)
class Grammar:
    """What the start symbol can reach. Symbols are numbered: it is 0, then the other nonterminals, then terminals."""

    source: Source
    nonterminals: list[str]
    terminals: list[str]
    """In code point order."""
    rules: list[Rule]
    """Each nonterminal's are in the order of the file."""
    line_numbers: list[int]
    """Where each nonterminal is first defined."""

    def reject_nonterminal(self, symbol: int, predicate: str) -> Refused:
        """Return an error at the definition of `symbol`, whose message is its name and `predicate`."""
        return self.source.refuse(f"{quote_text(self.nonterminals[symbol])} {predicate}", self.line_numbers[symbol])


def read_grammar(source: Source) -> Grammar:
    if len(source.data) > MAX_BYTES:
        raise source.refuse(f"is larger than the limit of {MAX_BYTES >> 20} MB for a grammar.")
    reader = _GrammarReader(source)
    alternatives = reader.read_rules()
    nonterminals, terminals = _find_reachable_symbols(alternatives)
    if len(nonterminals) > MAX_NONTERMINALS:
        raise source.refuse(f"has more than the limit of {MAX_NONTERMINALS:,} nonterminals.")
    if len(nonterminals) * (len(nonterminals) + len(terminals)) > MAX_TABLE_CELLS:
        message = f"is too large: its nonterminals times all its symbols exceed the limit of {MAX_TABLE_CELLS:,}."
        raise source.refuse(message)
    symbol_ids = {symbol: index for index, symbol in enumerate(nonterminals + terminals)}
    rules = []
    for name in nonterminals:
        total_weight = sum(alternatives[name].values())
        for right, weight in alternatives[name].items():
            rules.append(Rule(symbol_ids[name], tuple(symbol_ids[symbol] for symbol in right), weight / total_weight))
    terminal_texts = [terminal.removeprefix(_TERMINAL_PREFIX) for terminal in terminals]
    line_numbers = [reader.get_line_number(reader.definition_offsets[name]) for name in nonterminals]
    return Grammar(source, nonterminals, terminal_texts, rules, line_numbers)


def unescape_symbol(text: str) -> str:
    """Return the symbol that `text` spells between quotation marks."""
    return re.sub(r"\\(.)", r"\1", text)


def quote_symbol(symbol: str) -> str:
    return '"' + symbol.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _find_reachable_symbols(alternatives: dict[str, Alternatives]) -> tuple[list[str], list[str]]:
    """Return the nonterminals that the first one reaches, breadth first, and their terminals, sorted."""
    nonterminals = [next(iter(alternatives))]
    visited = set(nonterminals)
    for name in nonterminals:
        new_symbols = dict.fromkeys(symbol for right in alternatives[name] for symbol in right if symbol not in visited)
        visited.update(new_symbols)
        nonterminals += [symbol for symbol in new_symbols if symbol in alternatives]
    return nonterminals, sorted(visited - alternatives.keys())


class _GrammarReader:
    """A recursive-descent parser with one token of lookahead."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._text = source.text()
        self.definition_offsets: dict[str, int] = {}
        self._use_offsets: dict[str, int] = {}
        self._tokens = self._iterate_tokens()
        self._token = next(self._tokens)

    def read_rules(self) -> dict[str, Alternatives]:
        rules: dict[str, Alternatives] = defaultdict(dict)
        while self._token.kind:
            name = self._token.text
            self.definition_offsets.setdefault(name, self._token.offset)
            self._expect_token(self._token.kind == "name", "a nonterminal")
            self._expect_token(self._token.text == ":", "':'")
            self._read_alternative(rules[name])
            while self._token.text == "|":
                self._skip_token()
                self._read_alternative(rules[name])
            self._expect_token(self._token.text == ";", "'|' or ';'")
        if not rules:
            raise self._source.refuse(f"has no rules. {_RULE_HINT}")
        for name, offset in self._use_offsets.items():
            if name not in rules:
                raise self._build_error(
                    f"{quote_text(name)} has no rule. Add one, or put a terminal in quotes.", offset
                )
        for name, offset in self.definition_offsets.items():
            total_weight = sum(rules[name].values())
            if not 0 < total_weight < math.inf:
                problem = f"the weights of {quote_text(name)} total {total_weight:g}. Change one of them."
                raise self._build_error(problem, offset)
        return dict(rules)

    def get_line_number(self, offset: int) -> int:
        return self._text.count("\n", 0, offset) + 1

    def _iterate_tokens(self) -> Iterator[Token]:
        for match in _TOKEN.finditer(self._text):
            if match.lastgroup != "space":
                yield Token(match.lastgroup, match[0], match.start())
        yield Token(None, "", len(self._text.rstrip()))

    def _skip_token(self) -> None:
        self._token = next(self._tokens)

    def _expect_token(self, is_expected: bool, description: str) -> None:
        if not is_expected:
            actual = quote_text(self._token.text) if self._token.kind else "the end of the file"
            if self._token.text in ('"', "'", "["):
                actual += ", which is not closed"
            raise self._build_error(f"expected {description} but found {actual}. {_RULE_HINT}", self._token.offset)
        self._skip_token()

    def _read_alternative(self, alternatives: Alternatives) -> None:
        symbols = []
        while self._token.kind in ("name", "terminal"):
            if self._token.kind == "name":
                self._use_offsets.setdefault(self._token.text, self._token.offset)
                symbols.append(self._token.text)
            else:
                symbols.append(_TERMINAL_PREFIX + self._parse_terminal())
            self._skip_token()
        weight = 1.0
        if self._token.kind == "weight":
            weight = self._parse_weight()
            self._skip_token()
        if weight:
            right = tuple(symbols)
            alternatives[right] = alternatives.get(right, 0) + weight

    def _parse_weight(self) -> float:
        number = self._token.text[1:-1].strip()
        if not _NUMBER.fullmatch(number) or float(number) == math.inf:
            problem = f"{quote_text(self._token.text)} is not a weight, such as [5], [0.25] or [1e-3]."
            raise self._build_error(problem, self._token.offset)
        return float(number)

    def _parse_terminal(self) -> str:
        content = self._token.text[1:-1]
        for escape in re.finditer(r"\\(.)", content):
            if escape[1] not in "\"'\\":
                offset = self._token.offset + 1 + escape.start()
                raise self._build_error("a backslash may only escape a quote or a backslash.", offset)
        if content.split() != [content]:
            raise self._build_error("a terminal may not be empty or hold whitespace.", self._token.offset)
        return unescape_symbol(content)

    def _build_error(self, problem: str, offset: int) -> Refused:
        column = offset - self._text.rfind("\n", 0, offset)
        return self._source.refuse(f"at column {column}, {problem}", self.get_line_number(offset))
