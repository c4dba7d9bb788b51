"""Running an acoustic model over recordings, and writing the files that a speech track needs."""

import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from scoring import progress
from scoring.errors import Refused
from scoring.posteriors.audio import find_recordings, read_samples
from scoring.posteriors.model import AcousticModel
from scoring.posteriors.units import UnitConverter
from scoring.transcription.readers import format_transcripts

POSTERIORS_FILENAME = "posteriors.npz"
UNITS_FILENAME = "units.txt"
GREEDY_FILENAME = "greedy.tsv"


def write_posteriors(
    audio_directory: Path, model_name: str, output_directory: Path, keep_case: bool = False
) -> tuple[int, UnitConverter]:
    """Write the three files to `output_directory`, and return the number of utterances and the model's units.

    Existing files are replaced only after the whole run has succeeded.
    """
    recordings = find_recordings(audio_directory)
    progress.report_stage("Loading the model")
    model = AcousticModel(model_name)
    converter = UnitConverter(model.token_spellings, keep_case)
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=output_directory, prefix=".") as temporary_directory:
            _write_files(Path(temporary_directory), recordings, model, converter)
            for filename in (POSTERIORS_FILENAME, UNITS_FILENAME, GREEDY_FILENAME):
                Path(temporary_directory, filename).replace(output_directory / filename)
    except OSError as error:
        message = f"cannot be written to ({error.strerror}). Choose another directory."
        raise Refused(message, str(output_directory)) from None
    return len(recordings), converter


def _write_files(
    directory: Path, recordings: Mapping[str, Path], model: AcousticModel, converter: UnitConverter
) -> None:
    greedy_transcripts = {}
    # Unlike numpy.savez, this holds one utterance in memory at a time, and accepts the id "file".
    with zipfile.ZipFile(directory / POSTERIORS_FILENAME, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, (utterance_id, path) in enumerate(recordings.items()):
            progress.report_stage("Running the model", index / len(recordings))
            probabilities = model.compute_probabilities(read_samples(path, model.sample_rate))
            if not np.isfinite(probabilities).all():
                raise Refused("makes the model's output NaN or infinite. Check the recording.", str(path))
            log_posteriors = converter.compute_log_posteriors(probabilities)
            greedy_transcripts[utterance_id] = converter.decode_greedily(log_posteriors)
            with archive.open(f"{utterance_id}.npy", "w") as member:
                np.save(member, log_posteriors)
    (directory / UNITS_FILENAME).write_text("".join(f"{unit}\n" for unit in converter.units), "utf-8")
    (directory / GREEDY_FILENAME).write_text(format_transcripts(greedy_transcripts), "utf-8")
