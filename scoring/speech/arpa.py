"""A segmentation's language model in the ARPA format, which other toolkits read."""

import math
from collections.abc import Iterator

import numpy as np

from scoring.errors import Refused, quote_text
from scoring.files import Source
from scoring.segmentation.readers import read_segmentations
from scoring.speech.alphabet import Alphabet
from scoring.speech.corpus import read_corpus
from scoring.speech.language_model import SENTENCE_START_ROW, LanguageModel
from scoring.speech.ngram_kernels import HISTORY, PROBABILITY, TOKEN
from scoring.speech.options import SpeechOptions
from scoring.speech.pipeline import MorphModel, train_morph_model
from scoring.speech.readers import BOUNDARY_UNIT
from scoring.text.ranges import Array

RESERVED_NAMES = ("<unk>", "<s>", "</s>", BOUNDARY_UNIT)
"""The names of the tokens before the morphs."""
LOG_ZERO = -99
BLOCK_ROWS = 1 << 16


def train_from_files(system: Source, input: Source | None, options: SpeechOptions) -> tuple[MorphModel, list[str]]:
    """Return the model that the task would train, which needs no speech, and the warnings about `system`."""
    corpus, word_list = read_corpus(options.get_required_file("corpus"), input)
    silent_letters = ""
    if options.spelling:
        silent_letters = Alphabet(options.get_required_file("units"), options.spelling).silent_letters
    segmentations = read_segmentations(system, word_list, options.max_missing)
    return train_morph_model(corpus, segmentations, options.order, silent_letters), segmentations.feedback


def format_arpa(model: MorphModel) -> Iterator[str]:
    """Yield the text of the ARPA file in parts."""
    for name in RESERVED_NAMES:
        if name in model.morphs:
            message = f"the morph {quote_text(name)} is a reserved name in an ARPA file. Remove it from the corpus."
            raise Refused(message)
    token_names = np.array([*RESERVED_NAMES, *model.morphs], object)
    language_model = model.language_model
    orders = range(1, language_model.order + 1)
    yield "\\data\\\n"
    for order in orders:
        yield f"ngram {order}={len(language_model.get_rows(order))}\n"
    for order in orders:
        yield f"\n\\{order}-grams:\n"
        rows = language_model.get_rows(order)
        for start in rows[::BLOCK_ROWS]:
            block_rows = np.arange(start, min(start + BLOCK_ROWS, rows.stop))
            yield _format_ngrams(language_model, block_rows, order, token_names)
    yield "\n\\end\\\n"


def _format_ngrams(model: LanguageModel, rows: Array, order: int, token_names: Array) -> str:
    """Return a line for each of `rows`, which are n-grams of one `order`."""
    weights = model.weights[rows].astype(np.float64) / math.log(10)
    weights[rows == SENTENCE_START_ROW, PROBABILITY] = LOG_ZERO
    log_probabilities, backoffs = weights.T.tolist()
    name_columns = []
    for _ in range(order):
        name_columns.append(token_names[model.ngrams[rows, TOKEN]].tolist())
        rows = model.ngrams[rows, HISTORY]
    ngram_texts = map(" ".join, zip(*reversed(name_columns), strict=True))
    # The highest order has no backoff weights.
    line_format = "{:.7g}\t{}\t{:.7g}\n" if order < model.order else "{:.7g}\t{}\n"
    return "".join(map(line_format.format, log_probabilities, ngram_texts, backoffs, strict=True))
