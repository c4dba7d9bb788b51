"""Parsers that are trained on a small treebank. All of them bracket the output of the same tagger."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from math import log
from typing import NamedTuple

TREE_TOKEN = re.compile(r"\(([^\s()]+)\s+([^\s()]+)\)|\(([^\s()]+)|\)")
"""A preterminal with its word, the opening bracket of a phrase with its label, or a closing bracket."""
OPEN_CLASS_TAGS = ("NN", "VB", "JJ", "RB")
CHUNK_PATTERNS = (
    ("NP", r"(<(DT|PRP\$)>)?(<(CD|JJ\w?)>)*(<NN\w*>)+|<(PRP|EX)>"),
    ("PP", r"<(IN|TO)><NP>"),
    ("VP", r"<VB\w?>(<(NP|PP|RB|JJ)>)*"),
)
INTERMEDIATE_PREFIX = "@"
"""Starts the name of each symbol that binarization introduces."""


class Tree(NamedTuple):
    label: str
    children: tuple[Tree, ...] = ()
    word: str = ""

    def __str__(self) -> str:
        content = self.word or " ".join(map(str, self.children))
        return f"({self.label} {content})"

    def iter_nodes(self) -> Iterator[Tree]:
        """Yield the nodes in preorder."""
        yield self
        for child in self.children:
            yield from child.iter_nodes()


class Derivation(NamedTuple):
    cost: float
    """The negative log-probability."""
    trees: tuple[Tree, ...]
    """One tree, or for an intermediate symbol the siblings that it covers."""


type Parser = Callable[[list[Tree]], Tree]
"""Builds the tree of a sentence from its preterminals."""
type Cell = dict[str, Derivation]
"""The best derivation of each symbol that covers a span."""


def read_trees(text: str) -> list[Tree]:
    """Parse trees in Penn Treebank bracket notation."""
    open_labels: list[str] = []
    children_stack: list[list[Tree]] = [[]]
    for tag, word, label in TREE_TOKEN.findall(text):
        if tag:
            children_stack[-1].append(Tree(tag, word=word))
        elif label:
            open_labels.append(label)
            children_stack.append([])
        else:
            phrase = Tree(open_labels.pop(), tuple(children_stack.pop()))
            children_stack[-1].append(phrase)
    return children_stack[0]


class Tagger:
    """Gives a known word its most frequent tag, and an unknown word that of its longest known suffix."""

    def __init__(self, treebank: list[Tree]) -> None:
        self.tag_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        leaves = [node for tree in treebank for node in tree.iter_nodes() if node.word]
        for leaf in leaves:
            features = _extract_features(leaf.word)
            # Unknown words belong to open classes, so the suffixes of "the" or "with" say nothing about them.
            if not leaf.label.startswith(OPEN_CLASS_TAGS):
                features = features[:1]
            for feature in features:
                self.tag_counts[feature][leaf.label] += 1

    def tag_word(self, word: str) -> Tree:
        for feature in _extract_features(word):
            if feature in self.tag_counts:
                tag = self.tag_counts[feature].most_common(1)[0][0]
                return Tree(tag, word=word)
        return Tree("NN", word=word)


def _extract_features(word: str) -> list[str]:
    """Return the lower-cased word, then its suffixes from the longest. A leading space marks a suffix."""
    return [word.lower(), *(f" {word[-length:]}" for length in (3, 2, 1))]


def parse_right_branching(leaves: list[Tree]) -> Tree:
    """Open a phrase at each word, labelled by the word's tag, that extends to the end of the sentence."""
    if len(leaves) == 1:
        return Tree("S", tuple(leaves))
    phrase = leaves[-1]
    for leaf in reversed(leaves[1:-1]):
        phrase = Tree(_get_phrase_label(leaf), (leaf, phrase))
    return Tree("S", (leaves[0], phrase))


def parse_left_branching(leaves: list[Tree]) -> Tree:
    """Close a phrase at each word that extends from the start of the sentence."""
    if len(leaves) == 1:
        return Tree("S", tuple(leaves))
    label = _get_phrase_label(leaves[0])
    phrase = leaves[0]
    for leaf in leaves[1:-1]:
        phrase = Tree(label, (phrase, leaf))
    return Tree("S", (phrase, leaves[-1]))


def _get_phrase_label(first_leaf: Tree) -> str:
    if first_leaf.label.startswith(("VB", "MD")):
        return "VP"
    return "PP" if first_leaf.label in ("IN", "TO") else "NP"


def parse_by_tag_patterns(nodes: list[Tree]) -> Tree:
    """Group runs of tags into phrases with the cascade `CHUNK_PATTERNS`."""
    for label, pattern in CHUNK_PATTERNS:
        tag_string = "".join(f"<{node.label}>" for node in nodes)
        matches = list(re.finditer(pattern, tag_string))
        for match in reversed(matches):
            start = tag_string.count("<", 0, match.start())
            end = tag_string.count("<", 0, match.end())
            nodes = [*nodes[:start], Tree(label, tuple(nodes[start:end])), *nodes[end:]]
    return Tree("S", tuple(nodes))


class Grammar:
    """The treebank's PCFG over tags, binarized with first-order horizontal Markovization and parsed with CKY."""

    def __init__(self, treebank: list[Tree]) -> None:
        nodes = [node for tree in treebank for node in tree.iter_nodes()]
        rule_counts = Counter(rule for node in nodes for rule in _extract_rules(node))
        parent_counts = Counter(parent for parent, _, _ in rule_counts.elements())
        self.unary_rules: list[tuple[str, str, float]] = []
        self.binary_rules_by_left: defaultdict[str, list[tuple[str, str, float]]] = defaultdict(list)
        for (parent, left, right), count in rule_counts.items():
            cost = log(parent_counts[parent] / count)
            if right:
                self.binary_rules_by_left[left].append((parent, right, cost))
            else:
                self.unary_rules.append((parent, left, cost))

    def parse_sentence(self, leaves: list[Tree]) -> Tree:
        """Return the most probable tree, or that of `parse_by_tag_patterns` if the grammar derives none."""
        chart: dict[tuple[int, int], Cell] = {}
        for index, leaf in enumerate(leaves):
            cell = {_get_symbol(leaf): Derivation(0.0, (leaf,))}
            self._apply_unary_rules(cell)
            chart[index, index + 1] = cell
        for end in range(2, len(leaves) + 1):
            for start in reversed(range(end - 1)):
                cell = {}
                for middle in range(start + 1, end):
                    self._apply_binary_rules(chart[start, middle], chart[middle, end], cell)
                self._apply_unary_rules(cell)
                chart[start, end] = cell
        derivation = chart[0, len(leaves)].get("TOP")
        if derivation is None:
            return parse_by_tag_patterns(leaves)
        return derivation.trees[0].children[0]

    def _apply_binary_rules(self, left_cell: Cell, right_cell: Cell, cell: Cell) -> None:
        for left_symbol, left in left_cell.items():
            for parent, right_symbol, rule_cost in self.binary_rules_by_left[left_symbol]:
                if right := right_cell.get(right_symbol):
                    _update_cell(cell, parent, rule_cost + left.cost + right.cost, left.trees + right.trees)

    def _apply_unary_rules(self, cell: Cell) -> None:
        """Apply unary rules until no derivation in `cell` improves."""
        has_improved = True
        while has_improved:
            has_improved = False
            for parent, child_symbol, rule_cost in self.unary_rules:
                if child := cell.get(child_symbol):
                    has_improved |= _update_cell(cell, parent, rule_cost + child.cost, child.trees)


def _extract_rules(node: Tree) -> Iterator[tuple[str, str, str]]:
    """Yield the binarized rules of `node` as parent, left child and right child, which is "" in a unary rule."""
    parent = node.label
    symbols = [_get_symbol(child) for child in node.children]
    while len(symbols) > 2:
        left = symbols.pop(0)
        intermediate = f"{INTERMEDIATE_PREFIX}{node.label} {left}"
        yield parent, left, intermediate
        parent = intermediate
    if len(symbols) == 2:
        yield parent, symbols[0], symbols[1]
    elif symbols:
        yield parent, symbols[0], ""


def _get_symbol(node: Tree) -> str:
    """Return the label of `node`, with the inflected tags of a word class merged, as the treebank is small."""
    return node.label[:2] if node.label.startswith(("NN", "VB", "JJ")) else node.label


def _update_cell(cell: Cell, symbol: str, cost: float, children: tuple[Tree, ...]) -> bool:
    """Store a derivation of `symbol` if its `cost` is the lowest so far, and return whether it is."""
    if symbol in cell and cost >= cell[symbol].cost:
        return False
    trees = children if symbol.startswith(INTERMEDIATE_PREFIX) else (Tree(symbol, children),)
    cell[symbol] = Derivation(cost, trees)
    return True


def _run_system(train_parser: Callable[[list[Tree]], Parser], input_text: str, training_text: str) -> str:
    treebank = read_trees(training_text)
    tagger = Tagger(treebank)
    parse_sentence = train_parser(treebank)
    lines = []
    for sentence in input_text.splitlines():
        leaves = [tagger.tag_word(word) for word in sentence.split()]
        lines.append(f"(TOP {parse_sentence(leaves)})\n" if leaves else "\n")
    return "".join(lines)


SYSTEMS: dict[str, Callable[[str, str], str]] = {
    "Left-branching": partial(_run_system, lambda _: parse_left_branching),
    "Right-branching": partial(_run_system, lambda _: parse_right_branching),
    "Tag-pattern chunker": partial(_run_system, lambda _: parse_by_tag_patterns),
    "Treebank PCFG": partial(_run_system, lambda treebank: Grammar(treebank).parse_sentence),
}
"""Each takes the input (a tokenized sentence per line) and training trees under TOP, and returns a submission."""
