"""Named-entity taggers that are trained on the demo's training file."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

type TrainingSet = list[tuple[list[str], list[str]]]
"""The words of each sentence, and their labels. A label is an entity type, or O."""
type Tagger = Callable[[list[str]], list[str]]
"""Returns the label of each word. A run of one type becomes a chunk."""
type Weights = Counter[tuple[str, str]]
"""Perceptron weights by feature and label."""

OUTSIDE = "O"
EPOCH_COUNT = 8


def train_capitalization_tagger(training_set: TrainingSet) -> Tagger:
    """Return a tagger that gives the most frequent type to each capitalized word except the first."""
    type_counts = Counter(label for _, labels in training_set for label in labels if label != OUTSIDE)
    most_frequent_type = type_counts.most_common(1)[0][0]

    def tag_words(words: list[str]) -> list[str]:
        return [most_frequent_type if index > 0 and word[0].isupper() else OUTSIDE for index, word in enumerate(words)]

    return tag_words


def train_lookup_tagger(training_set: TrainingSet) -> Tagger:
    """Return a tagger that gives each word its most frequent label in `training_set`."""
    label_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for words, labels in training_set:
        for word, label in zip(words, labels, strict=True):
            label_counts[word][label] += 1
    label_by_word = {word: counts.most_common(1)[0][0] for word, counts in label_counts.items()}

    def tag_words(words: list[str]) -> list[str]:
        return [label_by_word.get(word, OUTSIDE) for word in words]

    return tag_words


def train_perceptron(training_set: TrainingSet, use_context: bool) -> Tagger:
    """Return an averaged perceptron that tags from left to right."""
    all_labels = sorted({label for _, labels in training_set for label in labels})

    def predict_label(features: list[str], weights: Weights) -> str:
        return max(all_labels, key=lambda label: sum(weights[feature, label] for feature in features))

    examples = []
    for words, labels in training_set:
        for index, label in enumerate(labels):
            examples.append((_extract_features(words, labels[:index], use_context), label))
    steps = examples * EPOCH_COUNT
    random.Random(0).shuffle(steps)

    current_weights: Weights = Counter()
    summed_weights: Weights = Counter()
    for step_index, (features, gold_label) in enumerate(steps):
        predicted_label = predict_label(features, current_weights)
        if predicted_label == gold_label:
            continue
        remaining_steps = len(steps) - step_index
        for feature in features:
            current_weights[feature, gold_label] += 1
            current_weights[feature, predicted_label] -= 1
            summed_weights[feature, gold_label] += remaining_steps
            summed_weights[feature, predicted_label] -= remaining_steps

    def tag_words(words: list[str]) -> list[str]:
        predicted_labels: list[str] = []
        for _ in words:
            features = _extract_features(words, predicted_labels, use_context)
            predicted_labels.append(predict_label(features, summed_weights))
        return predicted_labels

    return tag_words


def _extract_features(words: list[str], previous_labels: list[str], use_context: bool) -> list[str]:
    """Return the features of the first word that `previous_labels` does not cover."""
    index = len(previous_labels)
    word = words[index]
    is_capitalized = word[0].isupper()
    features = [f"word {word}", f"suffix {word[-2:]}", f"capitalized {is_capitalized} {index == 0}"]
    if not use_context:
        return features

    window = ["", *words, ""][index : index + 3]
    window_shape = [neighbor[:1].isupper() for neighbor in window]
    previous_label = previous_labels[-1] if previous_labels else OUTSIDE
    return [
        *features,
        f"previous word {window[0]}",
        f"next word {window[2]}",
        f"shape {window_shape}",
        f"previous label {previous_label} {is_capitalized}",
    ]


def _parse_sentences(text: str) -> list[list[list[str]]]:
    """Return the fields of each line of each sentence of a CoNLL file."""
    return [[line.split() for line in block.splitlines()] for block in text.strip().split("\n\n")]


def _format_sentence(words: list[str], labels: list[str]) -> str:
    """Return one sentence in CoNLL columns with IOB2 tags."""
    lines = []
    previous_label = OUTSIDE
    for word, label in zip(words, labels, strict=True):
        if label == OUTSIDE:
            tag = OUTSIDE
        elif label == previous_label:
            tag = f"I-{label}"
        else:
            tag = f"B-{label}"
        lines.append(f"{word}\t{tag}\n")
        previous_label = label
    return "".join(lines) + "\n"


def _run_system(train_tagger: Callable[[TrainingSet], Tagger], input_text: str, training_text: str) -> str:
    training_set = []
    for rows in _parse_sentences(training_text):
        words = [word for word, _ in rows]
        labels = [tag.split("-")[-1] for _, tag in rows]
        training_set.append((words, labels))
    tag_words = train_tagger(training_set)

    sentences = [[fields[0] for fields in rows] for rows in _parse_sentences(input_text)]
    return "".join(_format_sentence(words, tag_words(words)) for words in sentences)


SYSTEMS: dict[str, Callable[[str, str], str]] = {
    "Capital letters": partial(_run_system, train_capitalization_tagger),
    "Remembered words": partial(_run_system, train_lookup_tagger),
    "Word perceptron": partial(_run_system, partial(train_perceptron, use_context=False)),
    "Context perceptron": partial(_run_system, partial(train_perceptron, use_context=True)),
}
"""Each takes the text of the input and of the training file, and returns the text of a submission."""
