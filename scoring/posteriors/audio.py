"""Reading a directory of recordings, one for each utterance."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from scoring.errors import Refused, quote_text

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".sph")
MAX_SECONDS = 120
"""A model's memory is linear in the duration of a recording, and its time quadratic."""


def find_recordings(directory: Path) -> dict[str, Path]:
    """Return the recordings under `directory` by utterance id, which is the file name without its suffix.

    Each header is validated here, so that a long run seldom fails late.
    """
    recordings: dict[str, Path] = {}
    for path in sorted(directory.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(directory).parts)
        if is_hidden or path.suffix.lower() not in AUDIO_SUFFIXES or path.is_dir():
            continue
        utterance_id = unicodedata.normalize("NFC", path.stem)
        if " " in utterance_id or not utterance_id.isprintable():
            raise Refused("an utterance id cannot hold spaces or unprintable characters. Rename the file.", str(path))
        if utterance_id in recordings:
            message = f"has the same id, {quote_text(utterance_id)}, as {recordings[utterance_id]}. Rename one of them."
            raise Refused(message, str(path))
        _validate_duration(path)
        recordings[utterance_id] = path
    if not recordings:
        message = f"holds no recordings. Their names must end in one of {', '.join(AUDIO_SUFFIXES)}."
        raise Refused(message, str(directory))
    return recordings


def read_samples(path: Path, sample_rate: int) -> NDArray[np.float32]:
    """Return the mean of a recording's channels, resampled to `sample_rate`."""
    with _translate_audio_errors(path):
        samples, file_sample_rate = soundfile.read(path, dtype="float32", always_2d=True)
    mono_samples = samples.mean(axis=1)
    if file_sample_rate == sample_rate:
        return mono_samples
    return soxr.resample(mono_samples, file_sample_rate, sample_rate)


def _validate_duration(path: Path) -> None:
    with _translate_audio_errors(path):
        seconds = soundfile.info(path).duration
    if not seconds:
        raise Refused("holds no samples. Remove the file.", str(path))
    if seconds > MAX_SECONDS:
        raise Refused(f"is longer than the limit of {MAX_SECONDS} seconds. Split it into utterances.", str(path))


@contextmanager
def _translate_audio_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".")
        raise Refused(f"cannot be read as audio ({reason}). Convert it to WAV or FLAC.", str(path)) from None
