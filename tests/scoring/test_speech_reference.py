"""Real speech, against KenLM and an independent decoder."""

import json
import math

import numpy as np
import pytest

import scoring
from scoring.files import read_source
from scoring.speech.arpa import RESERVED_NAMES, train_from_files
from scoring.speech.ngram_kernels import UNKNOWN
from scoring.speech.options import SpeechOptions
from scoring.transcription.metrics import sum_errors
from tests.support import get_shared_directory


@pytest.fixture(scope="module")
def directory():
    return get_shared_directory("speech/en")


@pytest.fixture(scope="module")
def expected(directory):
    return json.loads((directory / "expected.json").read_text())


@pytest.fixture(scope="module")
def gold(directory):
    return scoring.prepare(
        "speech",
        directory / "references.tsv",
        directory / "wordlist.txt.gz",
        corpus=directory / "corpus.txt.gz",
        posteriors=directory / "posteriors.npz",
        units=directory / "units.txt",
    )


@pytest.mark.parametrize("name", ["no-split", "every-letter", "morfessor", "bpe", "random"])
def test_each_utterance_has_the_errors_of_the_reference_decoder(directory, gold, expected, name):
    report = gold.score(directory / f"systems/{name}.txt.gz")
    reference = expected["systems"][name]["spec_decoder"]
    assert sum_errors(report.tally.table).tolist() == reference["letter_errors_by_utterance"]
    assert report.metrics["error_rate"] == pytest.approx(reference["letters"]["rate"], abs=1e-5)
    assert report.metrics["word_error_rate"] == pytest.approx(reference["words"]["rate"], abs=1e-5)
    assert report.metrics["lexicon_size"] == expected["systems"][name]["lexicon_size"]
    assert report.tally.table["path_score"].sum() == pytest.approx(reference["total_path_score"], abs=0.02)


@pytest.mark.parametrize("name", ["no-split", "every-letter", "morfessor"])
def test_sentences_have_the_probabilities_of_kenlm(directory, expected, name):
    options = SpeechOptions(corpus=directory / "corpus.txt.gz")
    model, _ = train_from_files(read_source(directory / f"systems/{name}.txt.gz"), None, options)
    language_model = model.language_model
    assert np.diff(language_model.order_offsets[1:]).tolist() == expected["systems"][name]["ngram_counts"]
    token_ids = {token: token_id for token_id, token in enumerate([*RESERVED_NAMES, *model.morphs])}
    reference = expected["kneser_ney_check"][name]
    for sentence in reference["sentences"]:
        tokens = np.array([token_ids.get(token, UNKNOWN) for token in [*sentence["tokens"].split(), "</s>"]], np.int32)
        log10_probability = language_model.score_tokens(tokens).sum() / math.log(10)
        assert log10_probability == pytest.approx(sentence["log10_probability"], abs=reference["tolerance"])
