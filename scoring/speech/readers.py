"""Readers for the acoustic model's files: its units, the spelling table, and each utterance's log-posteriors."""

import io
from collections.abc import Collection

import numpy as np

from scoring.archives import Archive, is_archive
from scoring.errors import quote_text
from scoring.files import Source
from scoring.text.diagnostics import build_unusable_file_error, describe_file_format
from scoring.text.ranges import Array
from scoring.transcription.diagnostics import describe_id_mismatch
from scoring.transcription.readers import describe_utterances

BLANK_UNIT = "<blank>"
BOUNDARY_UNIT = "<w>"
MAX_UTTERANCES = 200_000
MAX_POSTERIOR_BYTES = 1 << 30
MAX_FRAMES = 200_000
MAX_MAGNITUDE = 1e100
"""Sums of smaller scores remain finite."""
NOT_NPZ_MESSAGE = "is not an .npz file of numeric arrays. Write it with numpy.savez, with an array for each id."


def read_units(source: Source) -> dict[str, int]:
    """Return each unit's column in the posteriors."""
    columns: dict[str, int] = {}
    for column, line in enumerate(source.text().rstrip().split("\n")):
        unit = line.strip()
        if len(unit.split()) != 1:
            problem = f"expected one unit, but found {quote_text(unit)}."
            hint = "Name each column of the posteriors on a line."
            raise build_unusable_file_error(source, problem, hint, column + 1)
        if unit in columns:
            raise source.refuse(f"the unit {quote_text(unit)} is also on line {columns[unit] + 1}.", column + 1)
        columns[unit] = column
    for unit, meaning in ((BLANK_UNIT, "CTC's blank"), (BOUNDARY_UNIT, "the word boundary")):
        if unit not in columns:
            hint = f"Give that name to the column of {meaning}."
            raise build_unusable_file_error(source, f"has no line {unit}.", hint)
    return columns


def read_spelling_table(source: Source, phonemes: Collection[str], units_name: str) -> dict[str, list[str]]:
    """Return each letter's phonemes. `units_name` is the name of the file that lists `phonemes`."""
    spellings: dict[str, list[str]] = {}
    for line_number, line in enumerate(source.text().split("\n"), 1):
        if not line.strip():
            continue
        letter, *spelling = line.split()
        if len(letter) > 1:
            problem = f"expected one letter and then its phonemes, but found {quote_text(line)}."
            raise build_unusable_file_error(source, problem, "", line_number)
        for phoneme in spelling:
            if phoneme not in phonemes:
                raise source.refuse(f"{quote_text(phoneme)} is not a phoneme of {units_name}.", line_number)
        if spellings.setdefault(letter, spelling) != spelling:
            message = f"{quote_text(letter)} has another spelling on an earlier line. Keep one of the two."
            raise source.refuse(message, line_number)
    if 2 * sum(not spelling for spelling in spellings.values()) > len(spellings):
        raise source.refuse("gives most letters no phoneme. Write each letter's phonemes after it, on the same line.")
    return spellings


def read_posteriors(source: Source, unit_count: int) -> dict[str, Array]:
    """Return an array [frames, units] for each utterance id of an .npz file."""
    if not is_archive(source.data):
        raise source.refuse(NOT_NPZ_MESSAGE)
    archive = Archive(source.name, source.data, MAX_POSTERIOR_BYTES, MAX_UTTERANCES)
    archive.validate_total_size()
    posteriors = {}
    for member in archive.members:
        data = archive.read_member(member)
        try:
            frames = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
        except Exception:  # NumPy evaluates an array's header as a Python literal, which can raise almost anything.
            raise source.refuse(NOT_NPZ_MESSAGE) from None
        utterance_id = member.removesuffix(".npy")
        if problem := _describe_invalid_frames(frames, unit_count):
            raise source.refuse(f"the array {quote_text(utterance_id)} {problem}")
        posteriors[utterance_id] = frames
    return posteriors


def validate_same_ids(gold: Source, gold_ids: Collection[str], posteriors: Source, array_ids: Collection[str]) -> None:
    """Reject `posteriors` unless they have exactly the utterances of `gold`, and name the likely cause."""
    missing_ids = [utterance_id for utterance_id in gold_ids if utterance_id not in array_ids]
    unknown_ids = [utterance_id for utterance_id in array_ids if utterance_id not in gold_ids]
    hint = "Give the two files the same ids."
    if len(missing_ids) == len(gold_ids) and (file_format := describe_file_format(gold.to_utf8())):
        raise gold.refuse(f"has no id of the posteriors. {file_format} On each line write the id, a TAB and the text.")
    if missing_ids:
        problem = f"has no array for {describe_utterances(missing_ids)} of the references."
        cause = describe_id_mismatch(missing_ids, unknown_ids)
        raise posteriors.refuse(" ".join(filter(None, [problem, cause, hint])))
    if unknown_ids:
        raise posteriors.refuse(f"has arrays for {describe_utterances(unknown_ids)} that the references lack. {hint}")


def _describe_invalid_frames(frames: Array, unit_count: int) -> str:
    """Return what is wrong with one utterance's array, as the predicate of a sentence, or ""."""
    if frames.ndim != 2 or frames.shape[1] != unit_count:
        expected_shape = f"a row for each frame and a column for each of the {unit_count} units"
        return f"has the shape {frames.shape}. It needs {expected_shape}."
    if frames.dtype.kind != "f":
        return f"holds values of type {frames.dtype.name}. Log-posteriors are floats."
    if len(frames) > MAX_FRAMES:
        return f"has more than the limit of {MAX_FRAMES:,} frames. Split the recording into utterances."
    values = frames.astype(np.float64)
    is_finite = (abs(values) < MAX_MAGNITUDE).all(axis=1)
    if not is_finite.all():
        return f"is not finite in frame {is_finite.argmin() + 1}. Remove NaN, and floor the logs, for example at -20."
    if len(values) and values.min() >= 0 and np.allclose(values.sum(axis=1), 1, atol=0.01):
        return "holds probabilities. Take their natural logs."
    return ""
