"""From a segmentation to a recognizer's output: segment the corpus, train the language model, decode."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from scoring import progress
from scoring.concurrency import THREAD_COUNT
from scoring.segmentation.readers import Segmentations
from scoring.speech.alphabet import Alphabet
from scoring.speech.corpus import LINE_END, Corpus, build_token_table
from scoring.speech.decoder import Decoder
from scoring.speech.language_model import LanguageModel, train_language_model
from scoring.speech.ngram_kernels import FIRST_MORPH, SENTENCE_START, UNKNOWN, WORD_BOUNDARY
from scoring.speech.options import SpeechOptions
from scoring.speech.search_kernels import SearchSettings
from scoring.text.ragged import RaggedArray
from scoring.text.ranges import Array
from scoring.text.splitting import split_words


@dataclass(frozen=True)
class MorphModel:
    """A language model over the morphs that a segmentation finds in the corpus."""

    morphs: list[str]
    """The lexicon, in the order of its tokens."""
    language_model: LanguageModel

    def score_sentences(self, corpus: Corpus, segmentations: Segmentations, silent_letters: str) -> tuple[Array, Array]:
        """Return each sentence's log-probability, and how many of its words have a morph outside the lexicon."""
        morph_ids, morphs = corpus.segment_words(segmentations, silent_letters)
        token_by_morph = {morph: token for token, morph in enumerate(self.morphs, FIRST_MORPH)}
        token_table = build_token_table(morph_ids, np.array([token_by_morph.get(morph, UNKNOWN) for morph in morphs]))
        # The last token starts a sentence after the corpus, so it moves to the front.
        tokens = np.roll(token_table.take_rows(corpus.word_ids).values, 1)
        token_scores = self.language_model.score_tokens(tokens)
        log_probabilities = np.add.reduceat(token_scores, np.flatnonzero(tokens == SENTENCE_START))

        is_unknown_word = np.logical_or.reduceat(token_table.values == UNKNOWN, token_table.offsets[:-1])
        sentence_starts = np.append(0, np.flatnonzero(corpus.word_ids == LINE_END)[:-1] + 1)
        unknown_counts = np.add.reduceat(is_unknown_word[corpus.word_ids], sentence_starts, dtype=np.int64)
        return log_probabilities, unknown_counts


def train_morph_model(corpus: Corpus, segmentations: Segmentations, order: int, silent_letters: str) -> MorphModel:
    progress.report_stage("Segmenting the corpus")
    morph_ids, morphs = corpus.segment_words(segmentations, silent_letters)
    vocabulary_size = FIRST_MORPH + len(morphs)
    token_table = build_token_table(morph_ids, np.arange(FIRST_MORPH, vocabulary_size))
    return MorphModel(morphs, train_language_model(corpus.iterate_token_blocks(token_table), vocabulary_size, order))


def recognize_utterances(
    model: MorphModel, alphabet: Alphabet, posteriors: Sequence[Array], options: SpeechOptions
) -> tuple[list[str], list[float]]:
    """Return the text of each utterance, and the score of its path."""
    progress.report_stage("Recognizing speech", 0)
    decoder = _build_decoder(model, alphabet, options)
    token_texts = [" "] * FIRST_MORPH + model.morphs
    hypotheses = []
    path_scores = []
    executor = ThreadPoolExecutor(THREAD_COUNT)
    try:
        for tokens, path_score in executor.map(decoder.decode_utterance, posteriors):
            text = "".join(token_texts[token] for token in tokens)
            hypotheses.append(" ".join(split_words(text)))
            path_scores.append(path_score)
            progress.report_stage("Recognizing speech", len(hypotheses) / len(posteriors))
    finally:
        executor.shutdown(cancel_futures=True)  # An interrupt or a timeout need not wait for the other utterances.
    return hypotheses, path_scores


def _build_decoder(model: MorphModel, alphabet: Alphabet, options: SpeechOptions) -> Decoder:
    morph_spellings = alphabet.encode_morphs(model.morphs)
    # Of the tokens before the morphs, only the last, WORD_BOUNDARY, has a unit.
    spellings = RaggedArray(
        values=np.append(alphabet.boundary_column, morph_spellings.values),
        offsets=np.append([0] * (WORD_BOUNDARY + 1), 1 + morph_spellings.offsets),
    )
    settings = SearchSettings(
        blank_unit=alphabet.blank_column,
        boundary_unit=alphabet.boundary_column,
        lm_weight=options.lm_weight,
        word_bonus=options.word_bonus,
        beam_threshold=options.beam_threshold,
        beam_size=options.beam,
    )
    return Decoder(model.language_model, spellings, settings)
