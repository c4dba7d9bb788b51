import json
import math
from itertools import product

import numpy as np
import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from scoring import Refused, progress
from scoring.speech import Speech, ngram_kernels, search_kernels
from tests.scoring.plain_speech import compute_log_probability, train_kneser_ney
from tests.scoring.speech_samples import build_npz, build_source, get_hypothesis, prepare_speech, synthesize_frames

SYSTEM = build_source("real\nreal ly\nseal\ns ly\n")
CORPUS_TOKENS = [line.split() for line in ("real ly <w> s ly <w>", "real <w> seal <w>", "s ly <w> seal <w>")]
SPELLING_WITH_SILENT_E = "a a\ne\nl l\nr r\ns s\ny\ta l\n"


def score_path(path, **options):
    """Score one utterance, whose reference is "really" and whose frames follow `path`."""
    posteriors = build_npz(u1=synthesize_frames(path))
    return prepare_speech("u1\treally\n", posteriors=posteriors, **options).score(SYSTEM)


def get_path_score(path):
    return score_path(path).tally.table["path_score"][0]


def test_noiseless_speech_is_recognized_without_error():
    report = prepare_speech().score(SYSTEM)
    assert report.counts == {"substitutions": 0, "insertions": 0, "deletions": 0, "reference": 14}
    assert report.metrics["error_rate"] == 0
    assert report.metrics["lexicon_size"] == 4
    assert report.warnings == []
    assert list(report.items["item"]) == ["u1", "u2"]


def test_a_doubled_letter_needs_a_blank_even_across_morphs():
    assert get_hypothesis(score_path("real-ly ")) == "really"
    assert get_path_score("real-ly ") > -10
    assert get_path_score("really ") < -20


def test_the_last_letter_of_a_morph_may_span_frames():
    assert get_path_score("realll-lyyy  ") == get_path_score("real-ly ")


def test_an_unlisted_word_is_recognized_as_a_sequence_of_morphs():
    assert get_hypothesis(score_path("seals ")) == "seals"


def test_without_a_complete_path_the_output_is_the_completed_morphs():
    assert get_hypothesis(score_path("sly rea", beam=1)) == "sly"


def test_an_utterance_with_no_frames_is_all_deletions():
    assert score_path("").counts["deletions"] == 6


def test_a_missing_file_is_all_deletions_and_has_no_perplexity():
    gold = prepare_speech()
    report = gold.score_missing()
    assert report.metrics["error_rate"] == report.metrics["word_error_rate"] == 1
    assert report.metrics["perplexity"] is None
    assert list(report.tally.table) == list(gold.score(SYSTEM).tally.table)


def test_spaces_can_be_excluded_from_the_count():
    assert prepare_speech(count_spaces=False).score(SYSTEM).counts["reference"] == 13


def test_with_a_spelling_table_errors_are_counted_in_phonemes():
    report = score_path("ral ", spelling=SPELLING_WITH_SILENT_E)
    assert report.counts == {"substitutions": 0, "insertions": 0, "deletions": 3, "reference": 6}
    assert Speech.metrics(report.gold.options)[0].title == "Phoneme error rate"


def test_a_silent_morph_is_merged_with_its_neighbor():
    words = "ease\neel\nseee\ne\n"
    posteriors = build_npz(u1=synthesize_frames("as "))
    gold = prepare_speech("u1\tease\n", words, corpus=words, spelling=SPELLING_WITH_SILENT_E, posteriors=posteriors)
    metrics = gold.score(build_source(" e a s  e \ne e l\ns e\te e\ne")).metrics
    assert metrics == gold.score(build_source("ea se\neel\nseee\ne")).metrics
    assert metrics["word_error_rate"] == 0
    assert metrics["lexicon_size"] == 5


def test_perplexity_is_per_word_on_any_subset():
    report = prepare_speech().score(SYSTEM)
    get_probability = train_kneser_ney(CORPUS_TOKENS, 4)
    first = compute_log_probability(get_probability, ["real", "ly", "<w>"])
    second = compute_log_probability(get_probability, CORPUS_TOKENS[2])
    assert report.metrics["perplexity"] == pytest.approx(math.exp(-(first + second) / 5))
    subset_metrics = report.totals(np.array([False, True])).metrics
    assert subset_metrics["perplexity"] == pytest.approx(math.exp(-second / 3))
    assert subset_metrics["lexicon_size"] == 4
    assert set(report.totals(np.array([False, False])).metrics.values()) == {None}


def test_unknown_words_are_counted_and_an_empty_reference_is_a_sentence():
    table = prepare_speech("u1\nu2\tsly seals ly\n").score(SYSTEM).tally.table
    assert table["unknown_words"].tolist() == [0, 1]
    assert table["log_probability"][0] == pytest.approx(compute_log_probability(train_kneser_ney(CORPUS_TOKENS, 4), []))


def test_an_upload_is_checked_as_for_segmentation():
    word_list = build_source("real\nreally\nseal\nsly\n")
    incomplete_system = build_source("real\nseal\ns ly\n")
    report = prepare_speech(max_missing=0.5).score(incomplete_system)
    assert report.warnings
    assert report.warnings == scoring.check("segmentation", word_list, incomplete_system, max_missing=0.5)
    assert report.warnings == scoring.check("speech", word_list, incomplete_system, max_missing=0.5)
    assert report.metrics == prepare_speech().score(build_source("real\nreally\nseal\ns ly\n")).metrics
    with pytest.raises(Refused, match="1 of the 4 listed words missing"):
        prepare_speech().score(incomplete_system)


def test_unlisted_corpus_words_remain_whole_and_are_not_in_the_feedback():
    report = prepare_speech(input="real\nreally\nseal\n").score(build_source("real\nreal ly\nseal\n"))
    assert report.metrics == prepare_speech().score(build_source("real\nreal ly\nseal\nsly\n")).metrics
    assert report.tally.feedback == []
    assert report.warnings == ["The word list lacks 1 corpus word, left whole: 'sly'."]


def test_the_corpus_and_the_posteriors_are_secret():
    signature = prepare_speech(order=3).get_masked_signature(1)
    assert "|corpus:secret|posteriors:secret|" in signature
    assert "|order:3|" in signature


def test_an_excerpt_holds_only_its_references():
    assert prepare_speech().excerpt([1]).gold == "u2\tsly seal\n"


def test_each_stage_is_reported_in_order():
    gold = prepare_speech()
    progress_by_stage = {}
    with progress.listen_to_progress(progress_by_stage.__setitem__):
        gold.score(SYSTEM)
    assert list(progress_by_stage) == [
        "Scoring",
        "Segmenting the corpus",
        "Training the language model",
        "Recognizing speech",
        "Counting errors",
    ]
    assert progress_by_stage["Recognizing speech"] == 1


def test_precompiling_covers_every_kernel_signature_that_scoring_needs():
    Speech.precompile()
    score_path("ral ", spelling=SPELLING_WITH_SILENT_E, order=1, lm_weight=1)
    kernels = [
        ngram_kernels.count_block,
        ngram_kernels.fill_slots,
        ngram_kernels.interpolate_order,
        ngram_kernels.score_tokens,
        search_kernels.search_utterance,
    ]
    assert [len(kernel.signatures) for kernel in kernels] == [1] * len(kernels)


@pytest.fixture
def track_directory(tmp_path, monkeypatch):
    """Change to a directory with the files of a track and a system."""
    monkeypatch.chdir(tmp_path)
    gold = prepare_speech("u1\treally\nu2\tsly seals\n")
    for source in (gold.source, gold.options.corpus, gold.options.units, gold.options.posteriors, SYSTEM):
        (tmp_path / source.name).write_bytes(source.data)


def run_command(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False).stdout


@pytest.mark.usefixtures("track_directory")
def test_the_command_scores_and_traces():
    options = ["-Ocorpus=corpus.txt", "-Ounits=units.txt", "-Oposteriors=posteriors.npz", "-Oorder=3"]
    command = ["score", "speech", "gold.txt", "file.txt", *options]
    assert json.loads(run_command(*command, "--json"))["metrics"]["error_rate"] == 1 / 15
    assert "gold:   sly seals\nsystem: sly seal*\n" in run_command(*command, "--trace")


@pytest.mark.usefixtures("track_directory")
def test_the_arpa_file_has_the_probabilities_of_the_model():
    text = run_command("arpa", "file.txt", "-Ocorpus=corpus.txt", "-Oorder=3")
    assert text.startswith("\\data\\\nngram 1=8\nngram 2=10\nngram 3=12\n\n\\1-grams:\n")
    assert text.endswith("\n\n\\end\\\n")
    log_probabilities = {}
    backoffs = {}
    for fields in (line.split("\t") for line in text.splitlines() if "\t" in line):
        ngram = tuple(fields[1].split())
        log_probabilities[ngram] = float(fields[0])
        backoffs[ngram] = float(fields[2]) if len(fields) > 2 else 0

    def get_log_probability(ngram):
        if ngram in log_probabilities:
            return log_probabilities[ngram]
        return backoffs.get(ngram[:-1], 0) + get_log_probability(ngram[1:])

    get_probability = train_kneser_ney(CORPUS_TOKENS, 3)
    tokens = ["real", "ly", "s", "seal", "<w>", "<unk>"]
    for ngram in product(["<s>", *tokens], tokens, [*tokens, "</s>"]):
        assert 10 ** get_log_probability(ngram) == pytest.approx(get_probability(ngram[-1], ngram[:-1]), rel=1e-5)
