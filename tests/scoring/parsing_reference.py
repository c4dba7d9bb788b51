"""A plain reference implementation of the parsing task. A tree is (label, [children]) or (tag, word)."""

import re
import unicodedata

WRAPPER_LABELS = ("", "TOP", "ROOT", "S1", "VROOT")


def format_tree(tree):
    label, content = tree
    if isinstance(content, str):
        return f"({label} {content})"
    return f"({label} {' '.join(map(format_tree, content))})"


def list_leaves(tree):
    label, content = tree
    if isinstance(content, str):
        return [(label, unicodedata.normalize("NFC", content))]
    return [leaf for child in content for leaf in list_leaves(child)]


def list_overt_leaves(tree, parameters):
    """Return the leaves that are not traces."""
    if "-NONE-" not in parameters.deleted_labels:
        return list_leaves(tree)
    return [(tag, word) for tag, word in list_leaves(tree) if tag != "-NONE-"]


def is_equivalent(first, second, pairs):
    return first == second or (first, second) in pairs or (second, first) in pairs


def have_same_words(first_leaves, second_leaves, parameters):
    if len(first_leaves) != len(second_leaves):
        return False
    leaf_pairs = zip(first_leaves, second_leaves, strict=True)
    return all(is_equivalent(first, second, parameters.equal_words) for (_, first), (_, second) in leaf_pairs)


def reduce_tree(tree, deciding_leaves, parameters):
    """Return the kept leaves and the scored brackets, where the tags of `deciding_leaves` say what is deleted."""
    retained_leaves = []
    brackets = []
    deciding_tags = (tag for tag, _ in deciding_leaves)

    def visit_node(node, is_outermost):
        label, content = node
        if isinstance(content, str):
            for leaf in list_overt_leaves(node, parameters):
                if next(deciding_tags) not in parameters.deleted_labels:
                    retained_leaves.append(leaf)
            return
        base_label = re.split("[-=]", label)[0]
        is_wrapper = is_outermost and (base_label or label) in WRAPPER_LABELS
        is_deleted = any(
            is_equivalent(base_label, other, parameters.equal_labels) for other in parameters.deleted_labels
        )
        bracket = [base_label, len(retained_leaves)]
        if not is_wrapper and not is_deleted:
            brackets.append(bracket)
        for child in content:
            visit_node(child, is_wrapper)
        bracket.append(len(retained_leaves))

    visit_node(tree, True)
    return retained_leaves, [(label, start, end) for label, start, end in brackets if start < end]


def count_matches(gold_brackets, system_brackets, parameters):
    unmatched = list(system_brackets)
    for label, start, end in gold_brackets:
        for candidate in unmatched:
            has_same_label = not parameters.labelled or is_equivalent(label, candidate[0], parameters.equal_labels)
            if candidate[1:] == (start, end) and has_same_label:
                unmatched.remove(candidate)
                break
    return len(system_brackets) - len(unmatched)


def count_crossing(gold_brackets, system_brackets):
    return sum(
        any(left < start < right < end or start < left < end < right for _, left, right in gold_brackets)
        for _, start, end in system_brackets
    )


def score_sentence(gold, parse, parameters):
    """Return one sentence's counts. `parse` is None if it is missing or malformed."""
    gold_leaves = list_overt_leaves(gold, parameters)
    retained_gold, gold_brackets = reduce_tree(gold, gold_leaves, parameters)
    length = sum(tag not in parameters.uncounted_tags for tag, _ in list_leaves(gold))
    counts = {
        "gold": len(gold_brackets),
        "words": len(retained_gold),
        "length": length,
        "short": length <= parameters.cutoff,
    }
    unparsed_counts = counts | dict.fromkeys(("matched", "predicted", "crossing", "correct_tags", "parsed"), 0)
    system_leaves = [] if parse is None else list_overt_leaves(parse, parameters)
    if not system_leaves:
        return unparsed_counts
    deciding_leaves = gold_leaves if have_same_words(system_leaves, gold_leaves, parameters) else system_leaves
    retained_system, system_brackets = reduce_tree(parse, deciding_leaves, parameters)
    if not have_same_words(retained_system, retained_gold, parameters):
        return unparsed_counts
    leaf_pairs = zip(retained_system, retained_gold, strict=True)
    return counts | {
        "parsed": 1,
        "predicted": len(system_brackets),
        "matched": count_matches(gold_brackets, system_brackets, parameters),
        "crossing": count_crossing(gold_brackets, system_brackets),
        "correct_tags": sum(is_equivalent(tag, other, parameters.equal_labels) for (tag, _), (other, _) in leaf_pairs),
    }
