"""Trees and helpers that the parsing tests share."""

from xml.sax.saxutils import escape

import scoring

DOG = "(TOP (S (NP (DT the) (NN dog)) (VP (VBZ barks)) (. .)))"
WRONG_DOG = "(TOP (X (DT the) (X (NN dog) (VBZ barks)) (. .)))"
"""The words of DOG, and none of its brackets."""
CATS = "(TOP (S (NP (NNS cats)) (VP (VBP sleep) (ADVP (RB often))) (. !)))"
CAFE = "(TOP (S (NP (PRP we)) (VP (VBD met) (NP (NNP AT&T) (NN café)))))"


def join_lines(*trees):
    return "".join(f"{tree}\n" for tree in trees)


def make_source(text, name="system"):
    return scoring.Source(name, text.encode())


def prepare_gold(gold, **options):
    return scoring.prepare("parsing", make_source(gold, "gold"), **options)


def score_text(gold, system, **options):
    return prepare_gold(gold, **options).score(make_source(system))


def get_percentage(report, name="f_measure"):
    return round(100 * report.metrics[name], 2)


def indent_tree(tree):
    return tree.replace(" (", "\n  (")


def format_xml(trees, element="tree"):
    elements = [f'<{element} style="penn">\n{escape(indent_tree(tree))}\n</{element}>' for tree in trees]
    return join_lines(*(f'<s id="1">\n{text}\n</s>' for text in elements))
