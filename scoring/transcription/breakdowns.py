"""The groups of utterances that scores are broken down by."""

from collections.abc import Sequence

import numpy as np

from scoring.text.ranges import Array

MIN_LENGTHS = {"0–5": 0, "6–10": 6, "11–20": 11, "21–40": 21, "41–80": 41, "81–160": 81, "over 160": 161}
MAX_SPEAKERS = 100


def build_length_masks(reference_lengths: Array) -> dict[str, Array]:
    bands = np.digitize(reference_lengths, list(MIN_LENGTHS.values())) - 1
    return {name: bands == band for band, name in enumerate(MIN_LENGTHS)}


def build_speaker_masks(utterance_ids: Sequence[str]) -> dict[str, Array]:
    """Group by the start of the id, as Kaldi and sclite do. Ids that share no such start give no groups."""
    speakers = [utterance_id.partition("-")[0].partition("_")[0] for utterance_id in utterance_ids]
    names = sorted(set(speakers))
    if len(names) > min(MAX_SPEAKERS, len(speakers) - 1):
        return {}
    indices = {name: index for index, name in enumerate(names)}
    speaker_indices = np.array([indices[speaker] for speaker in speakers])
    return {name: speaker_indices == index for name, index in indices.items()}
