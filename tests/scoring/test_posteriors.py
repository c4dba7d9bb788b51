"""Tests marked `model` need the extra `speech`, espeak-ng and a download. Run them with `pytest -m model`."""

import json
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest
from click.testing import CliRunner
lazy import soxr
lazy import tokenizers
lazy import transformers

import scoring
from competition.cli import main
from scoring import Source
from scoring.cli.posteriors import NO_BOUNDARY_WARNING, REQUIRED_MODULES, WORD_PIECES_WARNING
from scoring.posteriors.units import UnitConverter
from tests.support import find_program, skip_outside_ci

MODEL = "facebook/wav2vec2-base-960h"
SENTENCE = "the workers finished the painting quickly"


def run_posteriors(*arguments):
    return CliRunner().invoke(main, ["posteriors", *map(str, arguments)], catch_exceptions=False)


def test_without_the_extra_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    result = run_posteriors(tmp_path, "--model", MODEL)
    assert result.exit_code == 1
    assert "transformers" in result.stderr
    assert 'pip install ".[speech]"' in result.stderr


def test_tokens_with_one_spelling_share_a_column():
    converter = UnitConverter(["B", "", " ", "b", "", "A\u0308"])
    posteriors = converter.compute_log_posteriors(np.array([[0.1, 0.2, 0.1, 0.3, 0.3, 0]]))
    assert converter.units == ["<blank>", "<w>", "b", "ä"]
    assert posteriors.dtype == np.float16
    assert posteriors[0].tolist() == pytest.approx([*np.log([0.5, 0.1, 0.4]), -20], abs=2e-3)


def test_upper_case_can_be_retained():
    assert UnitConverter(["", " ", "b", "B"], keep_case=True).units == ["<blank>", "<w>", "B", "b"]


def test_pieces_are_spelt_out_once_however_long_they_last():
    converter = UnitConverter(["", " real", "ly", " see"])
    posteriors = converter.compute_log_posteriors(np.eye(4)[[1, 1, 2, 0, 3, 3, 0, 3]])
    assert converter.decode_greedily(posteriors) == "really see see"
    assert np.exp(posteriors[-1, :2]) == pytest.approx([0.5, 0.5], abs=1e-3)


def test_competing_pieces_retain_their_probabilities():
    converter = UnitConverter(["", " ", "ab", "c"])
    frames = np.exp(converter.compute_log_posteriors(np.array([[0.1, 0, 0.6, 0.3]])))
    assert frames[[1, 3]] == pytest.approx(np.array([[0.1, 0, 0.6, 0, 0.3], [0.4, 0, 0, 0.6, 0]]), abs=1e-3)


def test_a_model_without_boundaries_allows_one_at_any_blank():
    frames = np.exp(UnitConverter(["", "a"]).compute_log_posteriors(np.array([[0.8, 0.2]])))
    assert frames[0] == pytest.approx([0.4, 0.4, 0.2], abs=1e-3)


@pytest.fixture(scope="module")
def soundfile():
    if not all(map(find_spec, REQUIRED_MODULES)):
        skip_outside_ci("needs the extra 'speech'")
    return import_module("soundfile")


@pytest.fixture
def audio_directory(soundfile, tmp_path):
    """A directory with one short recording of noise, under an id that numpy.savez would not take."""
    directory = tmp_path / "audio"
    directory.mkdir()
    soundfile.write(directory / "file.wav", np.random.default_rng(1).uniform(-1, 1, 50), 8000)
    return directory


def save_tiny_model(directory, tokens, class_name="Wav2Vec2ForCTC"):
    """Save a model with random weights, whose blank is `tokens[0]`, and return `directory`."""
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.Wav2Vec2Config(vocab_size=len(tokens), conv_dim=[4] * 7, **sizes)
    getattr(transformers, class_name)(config).save_pretrained(directory)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(directory)
    (directory / "vocab.json").write_text(json.dumps({token: column for column, token in enumerate(tokens)}))
    transformers.Wav2Vec2CTCTokenizer(directory / "vocab.json", pad_token=tokens[0]).save_pretrained(directory)
    return directory


@pytest.mark.model
def test_speech_is_recognized_at_any_rate_and_channel_count(soundfile, tmp_path):
    audio_directory = tmp_path / "audio" / "speaker"
    audio_directory.mkdir(parents=True)
    subprocess.run([find_program("espeak-ng"), "-v", "en-us", "-w", audio_directory / "mono.wav", SENTENCE], check=True)
    samples, rate = soundfile.read(audio_directory / "mono.wav")
    right_channel = soxr.resample(samples, rate, 48_000)
    soundfile.write(audio_directory / "right.FLAC", np.column_stack([0 * right_channel, right_channel / 2]), 48_000)
    (audio_directory / "._mono.wav").write_text("left by macOS")
    (audio_directory / "notes.txt").write_text("no recording")

    result = run_posteriors(audio_directory.parent, "--model", MODEL, "-o", tmp_path)
    assert result.exit_code == 0
    assert result.stderr == ""
    units = (tmp_path / "units.txt").read_text().split()
    assert units == ["<blank>", "<w>", *"'abcdefghijklmnopqrstuvwxyz"]
    with np.load(tmp_path / "posteriors.npz") as arrays:
        assert list(arrays) == ["mono", "right"]
        for frames in arrays.values():
            assert frames.dtype == np.float16
            assert frames.min() == -20
            assert frames.shape == (pytest.approx(50 * len(samples) / rate, abs=2), len(units))
            assert np.exp(frames.astype(float)).sum(axis=1) == pytest.approx(1, abs=0.01)

    gold = Source("gold", f"mono\t{SENTENCE}\nright\t{SENTENCE}\n".encode())
    greedy = scoring.prepare("transcription", gold, unit="letters").score(tmp_path / "greedy.tsv")
    assert greedy.metrics["error_rate"] < 0.1
    files = {"posteriors": tmp_path / "posteriors.npz", "units": tmp_path / "units.txt"}
    speech = scoring.prepare("speech", gold, corpus=Source("corpus", SENTENCE.encode()), **files)
    segmented = Source("system", b"the\nwork er s\nfinish ed\npaint ing\nquick ly\n")
    assert speech.score(segmented).metrics["error_rate"] == 0


@pytest.mark.model
@pytest.mark.parametrize(
    ("tokens", "units", "warnings"),
    [
        (["[PAD]", "[UNK]", "|", "Ö", "<"], ["<", "ö"], []),
        (["<pad>", "▁the", "n"], ["e", "h", "n", "t"], [WORD_PIECES_WARNING]),
        (["<pad>", "語"], ["語"], [NO_BOUNDARY_WARNING]),
    ],
)
def test_a_model_in_a_directory_gives_its_own_letters(audio_directory, tmp_path, tokens, units, warnings):
    result = run_posteriors(audio_directory, "--model", save_tiny_model(tmp_path / "model", tokens), "-o", tmp_path)
    assert result.stderr.splitlines() == [f"Warning: {warning}" for warning in warnings]
    assert (tmp_path / "units.txt").read_text("utf-8").split() == ["<blank>", "<w>", *units]
    with np.load(tmp_path / "posteriors.npz") as arrays:
        assert arrays["file"].shape[1] == len(units) + 2


@pytest.mark.model
def test_pieces_are_spelt_as_their_tokenizer_decodes_them(audio_directory, tmp_path):
    tokens = ["<pad>", "Ġto", "Ã¤", "Ã"]  # In bytes: " to", "ä", and half of a letter.
    vocabulary = {token: column for column, token in enumerate(tokens)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    model_directory = save_tiny_model(tmp_path / "model", tokens)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(model_directory)
    assert (
        run_posteriors(audio_directory, "--model", tmp_path / "model", "-o", tmp_path).stderr
        == f"Warning: {WORD_PIECES_WARNING}\n"
    )
    assert (tmp_path / "units.txt").read_text("utf-8").split() == ["<blank>", "<w>", "o", "t", "ä"]


@pytest.mark.model
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("bad.wav", b"text", "bad.wav: cannot be read as audio"),
        ("two words.wav", np.zeros(10), "cannot hold spaces"),
        ("file.flac", np.zeros(10), "has the same id, 'file'"),
        ("empty.wav", np.zeros(0), "empty.wav: holds no samples"),
        ("long.wav", np.zeros(121 * 8000), "long.wav: is longer than the limit of 120 seconds"),
    ],
)
def test_invalid_recordings_are_rejected_before_the_model_is_loaded(soundfile, audio_directory, name, content, message):
    if isinstance(content, bytes):
        (audio_directory / name).write_bytes(content)
    else:
        soundfile.write(audio_directory / name, content, 8000)
    result = run_posteriors(audio_directory, "--model", audio_directory)
    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.model
def test_a_directory_without_recordings_or_a_trained_model_is_rejected(audio_directory, tmp_path):
    untrained = save_tiny_model(tmp_path / "model", ["<pad>", "a"], "Wav2Vec2Model")
    assert "holds no recordings" in run_posteriors(untrained, "--model", untrained).stderr
    assert "audio: cannot be loaded" in run_posteriors(audio_directory, "--model", audio_directory).stderr
    assert "no trained output layer" in run_posteriors(audio_directory, "--model", untrained).stderr


@pytest.mark.model
def test_a_failed_run_leaves_the_earlier_files(soundfile, audio_directory, tmp_path):
    arguments = (
        audio_directory,
        "--model",
        save_tiny_model(tmp_path / "model", ["<pad>", "|", "a"]),
        "-o",
        tmp_path / "out",
    )
    assert run_posteriors(*arguments).exit_code == 0
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    soundfile.write(audio_directory / "nan.wav", np.full(16_000, np.nan), 16_000, "FLOAT")
    assert "nan.wav: makes the model's output NaN or infinite" in run_posteriors(*arguments).stderr
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before
