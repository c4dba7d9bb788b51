from pathlib import Path

import pytest

import scoring
from competition.demo.baselines import parsing, run_baselines, segmentation

DATA_DIRECTORY = Path(segmentation.__file__).parents[1] / "data"
TRAINING_TREES = (DATA_DIRECTORY / "parsing/train.mrg").read_text("utf-8")


def score_baselines(gold, input_text):
    """Return each baseline's F score that ranks, after asserting that none gets a warning."""
    f_measures = {}
    for name, output in run_baselines(gold.name, input_text, DATA_DIRECTORY).items():
        report = gold.score(scoring.Source(name, output.encode()))
        assert report.warnings == []
        f_measures[name] = report.metrics[gold.ranking(gold.options)[0]]
    return f_measures


def read_sentences(tree_text):
    trees = parsing.read_trees(tree_text)
    return [tuple(node.word for node in tree.iter_nodes() if node.word) for tree in trees]


@pytest.mark.parametrize("language", ["eng", "fin", "tur"])
def test_trained_segmenters_score_higher_than_fixed_length_morphs(language):
    word_list = DATA_DIRECTORY / language / "wordlist.txt"
    gold = scoring.prepare("segmentation", DATA_DIRECTORY / language / "gold.txt", input=word_list)
    scores = score_baselines(gold, word_list.read_text("utf-8"))
    fixed_length_scores = [scores.pop("Every letter"), scores.pop("Four-letter chunks")]
    assert 0 < min(fixed_length_scores) < max(fixed_length_scores) < min(scores.values()) < max(scores.values()) < 0.9


def test_parsers_rank_from_left_branching_to_the_pcfg():
    gold = scoring.prepare("parsing", DATA_DIRECTORY / "parsing/gold.mrg")
    scores = score_baselines(gold, "\n".join(gold.keys))
    expected_order = ["Left-branching", "Right-branching", "Tag-pattern chunker", "Treebank PCFG"]
    assert sorted(scores, key=scores.get) == expected_order


def test_the_context_perceptron_is_the_best_tagger():
    gold = scoring.prepare("chunking", DATA_DIRECTORY / "chunking/gold.conll", scheme="IOB2")
    scores = score_baselines(gold, gold.excerpt(range(len(gold.keys))).input)
    assert max(scores, key=scores.get) == "Context perceptron"


def test_gold_sentences_are_distinct_absent_from_training_and_sometimes_long():
    sentences = read_sentences((DATA_DIRECTORY / "parsing/gold.mrg").read_text("utf-8"))
    assert len(set(sentences)) == len(sentences)
    assert set(sentences).isdisjoint(read_sentences(TRAINING_TREES))
    assert sum(len(sentence) > 40 for sentence in sentences) >= 3


@pytest.mark.parametrize("name", segmentation.SYSTEMS)
@pytest.mark.parametrize("word_list", ["3 a\n2 aaaaa\n1 göl\n", "a\r\naaaaa\r\ngöl\r\n\r\n"])
def test_segmenters_preserve_each_word_of_a_list_with_or_without_counts(name, word_list):
    assert segmentation.SYSTEMS[name](word_list).replace(" ", "") == "a\naaaaa\ngöl\n"


@pytest.mark.parametrize("name", ["Frequent suffixes", "Successor variety", "Minimum description length"])
def test_trained_segmenters_find_the_suffixes_of_regular_verbs(name):
    expected = [f"{stem} {suffix}".strip() for stem in ("walk", "jump", "play") for suffix in ("", "s", "ed", "ing")]
    word_list = "\n".join(word.replace(" ", "") for word in expected)
    assert segmentation.SYSTEMS[name](word_list).splitlines() == expected


def test_byte_pair_encoding_merges_the_most_frequent_pair_first():
    assert segmentation.segment_by_byte_pairs(["abab", "cab"], merge_count=1) == [["ab", "ab"], ["c", "ab"]]


@pytest.mark.parametrize("name", parsing.SYSTEMS)
def test_parsers_preserve_the_words_and_lines_of_unusual_input(name):
    sentences = ["Hello", "", "of of , zzz", "It rained"]
    lines = parsing.SYSTEMS[name]("\n".join(sentences), TRAINING_TREES).splitlines()
    assert [" ".join(word for words in read_sentences(line) for word in words) for line in lines] == sentences


def test_the_pcfg_reproduces_its_only_training_tree():
    tree = "(TOP (S (NP (DT the) (JJ old) (NN dog)) (VP (VBD slept)) (. .)))\n"
    assert parsing.SYSTEMS["Treebank PCFG"]("the old dog slept .", tree) == tree


def test_the_trained_dependency_parser_scores_higher_than_a_chain():
    gold = scoring.prepare("dependencies", DATA_DIRECTORY / "dependencies/gold.conllu")
    scores = score_baselines(gold, gold.derive_input().decode())
    assert 0 < scores["Next-word chain"] < scores["Tag-pair parser"] < 0.9
