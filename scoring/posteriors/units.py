"""Converting a CTC model's token probabilities to posteriors over the decoder's units, which are single letters."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from scoring.speech.readers import BLANK_UNIT, BOUNDARY_UNIT

type Frames = NDArray[np.floating]
"""An array with a row for each frame."""

MIN_LOG_POSTERIOR = -20
MIN_PIECE_PROBABILITY = 1e-3
"""A less probable word piece adds no frames for its letters."""
BLANK_COLUMN = 0
BOUNDARY_COLUMN = 1


class UnitConverter:
    def __init__(self, token_spellings: Sequence[str], keep_case: bool = False) -> None:
        """`token_spellings` has each token's text, with a space for a word boundary and "" for a blank."""
        spellings = [_normalize_spelling(spelling, keep_case) for spelling in token_spellings]
        characters = set("".join(spellings))
        letters = sorted(characters - {" "})
        self.units = [BLANK_UNIT, BOUNDARY_UNIT, *letters]
        self._unit_texts = ["", " ", *letters]
        self._token_lengths = np.array([len(spelling) for spelling in spellings])
        self.has_word_pieces = bool(self._token_lengths.max() > 1)
        self.has_word_boundary = " " in characters

        column_by_text = {text: column for column, text in enumerate(self._unit_texts)}
        self._unit_columns = np.full((self._token_lengths.max(), len(spellings)), BLANK_COLUMN)
        """Row i has the unit of each token's letter i, or the blank if the token is shorter."""
        for token, spelling in enumerate(spellings):
            self._unit_columns[: len(spelling), token] = [column_by_text[letter] for letter in spelling]

    def compute_log_posteriors(self, token_probabilities: Frames) -> NDArray[np.float16]:
        """Return the log-posteriors of `units`, given the probability of each token in each frame."""
        if self.has_word_pieces:
            posteriors = np.array(self._expand_word_pieces(token_probabilities))
        else:
            posteriors = np.array([self._sum_by_unit(frame, 0) for frame in token_probabilities])
        if not self.has_word_boundary:
            # Any blank may be a word boundary, and the language model decides.
            posteriors[:, BLANK_COLUMN] /= 2
            posteriors[:, BOUNDARY_COLUMN] = posteriors[:, BLANK_COLUMN]
        return np.log(posteriors.clip(np.exp(MIN_LOG_POSTERIOR), 1)).astype(np.float16)

    def decode_greedily(self, log_posteriors: Frames) -> str:
        """Return the text of each frame's best unit, with repeats merged and blanks dropped."""
        best_columns = log_posteriors.argmax(axis=1)
        text = "".join(self._unit_texts[column] for column, _ in groupby(best_columns))
        return " ".join(text.split())

    def _sum_by_unit(self, frame: Frames, letter_index: int) -> Frames:
        """Sum the token probabilities in `frame` by the unit that each token has at `letter_index`."""
        return np.bincount(self._unit_columns[letter_index], frame, len(self.units)).astype(float)

    def _expand_word_pieces(self, token_probabilities: Frames) -> list[Frames]:
        """Return a frame for each letter of the pieces that start in a frame, and a blank to separate repeats."""
        # CTC emits a token where the previous frame does not have it, and frames are independent.
        onset_probabilities = token_probabilities.copy()
        onset_probabilities[1:] *= 1 - token_probabilities[:-1]
        blank_frame, boundary_frame = np.eye(2, len(self.units))
        frames: list[Frames] = [blank_frame]
        for onsets in onset_probabilities:
            no_onset_probability = max(0, 1 - onsets.sum())
            letter_count = self._token_lengths[onsets > MIN_PIECE_PROBABILITY].max(initial=0)
            for letter_index in range(letter_count):
                frames.append(self._sum_by_unit(onsets, letter_index) + blank_frame * no_onset_probability)
                frames.append(blank_frame)
        # Pieces put a boundary before each word, but the language model expects one after the last word too.
        frames.append((blank_frame + boundary_frame) / 2 if self.has_word_boundary else blank_frame)
        return frames


def _normalize_spelling(spelling: str, keep_case: bool) -> str:
    if not keep_case:
        spelling = spelling.lower()
    return re.sub(r"\s", " ", unicodedata.normalize("NFC", spelling))
