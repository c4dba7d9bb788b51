"""The language model and the search, against the plain reference implementations on generated tracks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.speech import corpus as corpus_module
from tests.scoring.plain_speech import compute_log_probability, search_exhaustively, train_kneser_ney
from tests.scoring.speech_samples import build_npz, build_source, get_hypothesis, prepare_speech

UNITS = ["a", "<w>", "<blank>", "ä"]
# A word is a list of morphs, and a sentence is a list of words.
WORDS = st.lists(st.text("aä", min_size=1, max_size=2), min_size=1, max_size=3)
VOCABULARIES = st.lists(WORDS, min_size=1, max_size=5, unique_by="".join)


def draw_sentences(data, vocabulary, max_count):
    sentences = st.lists(st.sampled_from(vocabulary), min_size=1, max_size=5)
    return data.draw(st.lists(sentences, min_size=1, max_size=max_count))


def format_sentences(sentences):
    return "".join(" ".join(map("".join, sentence)) + "\n" for sentence in sentences)


def to_tokens(sentence):
    return [token for word in sentence for token in (*word, "<w>")]


def score_track(vocabulary, corpus, references, frames, **options):
    gold = prepare_speech(
        "".join(f"u{number}\t{format_sentences([sentence])}" for number, sentence in enumerate(references)),
        format_sentences([word] for word in vocabulary),
        corpus=format_sentences(corpus),
        units="\n".join(UNITS),
        posteriors=build_npz(**{f"u{number}": frames for number in range(len(references))}),
        **options,
    )
    return gold.score(build_source("".join(" ".join(word) + "\n" for word in vocabulary)))


@settings(max_examples=60)
@given(st.data(), VOCABULARIES, st.integers(1, 6), st.sampled_from([1, 7, 1000]))
def test_the_model_is_kneser_ney_for_any_block_size(data, vocabulary, order, block_size):
    corpus = draw_sentences(data, vocabulary, 25)
    references = draw_sentences(data, vocabulary, 3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus_module, "BLOCK_TOKENS", block_size)
        patch.setattr(corpus_module, "BLOCK_BYTES", block_size)
        report = score_track(vocabulary, corpus, references, np.zeros((0, 4)), order=order)
    get_probability = train_kneser_ney(map(to_tokens, corpus), order)
    expected = [compute_log_probability(get_probability, to_tokens(sentence)) for sentence in references]
    assert report.tally.table["log_probability"] == pytest.approx(expected, abs=1e-4)


@settings(max_examples=60)
@given(st.data(), VOCABULARIES, st.integers(1, 4), st.integers(0, 10**6), st.sampled_from([-1, 0.5, 4]), st.booleans())
def test_a_wide_beam_agrees_with_exhaustive_search(data, vocabulary, order, seed, word_bonus, uses_phonemes):
    corpus = draw_sentences(data, vocabulary, 6)
    rng = np.random.default_rng(seed)
    frames = np.log(rng.dirichlet([0.3] * 4, rng.integers(1, 6))).clip(-20)
    options = {"order": order, "word_bonus": word_bonus, "beam": 5000, "beam_threshold": 1e4}
    translation = {}
    if uses_phonemes:
        # This makes "aa" and "ä" homophones.
        options["spelling"] = "a a\nä a a\n"
        translation = str.maketrans({"ä": "aa", " ": "<w>"})
    report = score_track(vocabulary, corpus, corpus[:1], frames, **options)

    morphs = {morph for sentence in corpus for word in sentence for morph in word}
    spellings = {morph: tuple(morph.translate(translation)) for morph in morphs}
    get_probability = train_kneser_ney(map(to_tokens, corpus), order)
    scores = search_exhaustively(frames.tolist(), UNITS, spellings, get_probability, word_bonus=word_bonus)
    best_score = max(scores.values())
    best_texts = [text.translate(translation) for text, score in scores.items() if score > best_score - 1e-4]
    assert report.tally.table["path_score"][0] == pytest.approx(best_score, abs=1e-4)
    assert get_hypothesis(report) in best_texts


@settings(max_examples=30)
@given(VOCABULARIES, st.integers(1, 6), st.integers(0, 30))
def test_a_narrow_beam_finds_a_best_path_when_all_paths_tie(vocabulary, beam, frame_count):
    frames = np.full((frame_count, 4), -1.0)
    report = score_track(vocabulary, [vocabulary], [vocabulary], frames, beam=beam, lm_weight=0, word_bonus=0)
    assert report.tally.table["path_score"][0] == -frame_count
