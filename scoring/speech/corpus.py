"""Sentences, read once as word ids, and the tokens that a segmentation turns them into."""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from scoring import progress
from scoring.files import Source, iterate_line_blocks
from scoring.segmentation.readers import Segmentations
from scoring.segmentation.word_list import MAX_LINE_BYTES, WordList, read_word_list
from scoring.speech.ngram_kernels import SENTENCE_END, SENTENCE_START, WORD_BOUNDARY
from scoring.text.interning import EMPTY, InternTable
from scoring.text.ragged import RaggedArray
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import Delimiter, split_fields, split_lines

LINE_END = EMPTY
"""The id that follows each line's words."""
BLOCK_BYTES = 1 << 20
BLOCK_TOKENS = 1 << 18
MAX_WORD_LETTERS = MAX_LINE_BYTES


class Corpus:
    """Sentences as `word_ids`, with LINE_END after each. Id n stands for row n - 1 of `words`."""

    def __init__(self, word_ids: Array, words: ByteRanges, word_list: WordList) -> None:
        self.word_ids = word_ids
        self.words = words
        self.word_list_rows = word_list.find(words)
        """Each word's row in the word list, or a negative number."""

    def segment_words(self, segmentations: Segmentations, silent_letters: str) -> tuple[Array, list[str]]:
        """Return the morph ids of `words`, with LINE_END after each word, and the morphs from id 1 on.

        A word that is not listed, or has no segmentation, remains whole.
        """
        lines = segmentations.select(self.word_list_rows.clip(0))
        whole_rows = np.flatnonzero((self.word_list_rows < 0) | (lines.sizes == 0))
        text = lines.replace_rows(whole_rows, self.words[whole_rows]).join_lines()
        if silent_letters:
            text = _merge_silent_morphs(text.decode(), silent_letters).encode()
        morph_ids, morphs = intern_words(text)
        return morph_ids, morphs.to_list()

    def iterate_token_blocks(self, token_table: RaggedArray) -> Iterator[Array]:
        """Yield the corpus as tokens, in blocks of about BLOCK_TOKENS."""
        block_size = max(1, BLOCK_TOKENS * len(token_table.offsets) // len(token_table.values))
        for start in range(0, len(self.word_ids), block_size):
            progress.report_stage("Training the language model", start / len(self.word_ids))
            yield token_table.take_rows(self.word_ids[start : start + block_size]).values


def read_corpus(source: Source, word_list_source: Source | None) -> tuple[Corpus, WordList]:
    """Return the corpus, and the words that a system must segment: without `word_list_source`, those of the corpus."""
    progress.report_stage("Reading the corpus")
    data = source.to_utf8()
    word_ids, words = intern_words(data)
    if not words:
        raise source.refuse("is empty. A corpus has one sentence per line.")
    for word in words[words.sizes > MAX_WORD_LETTERS].to_list():
        if len(word) > MAX_WORD_LETTERS:
            line_number = data.count(b"\n", 0, data.index(word.encode())) + 1
            raise source.refuse(f"has a word longer than the limit of {MAX_WORD_LETTERS:,} letters.", line_number)
    words = split_lines(unicodedata.normalize("NFC", words.join_lines().decode()).encode(), source.name)

    # A blank line is not a sentence.
    is_retained = word_ids != LINE_END
    is_retained[1:] |= word_ids[:-1] != LINE_END
    word_list = WordList(words) if word_list_source is None else read_word_list(word_list_source)
    corpus = Corpus(word_ids[is_retained], words, word_list)
    if corpus.word_list_rows.max() < 0:
        raise source.refuse("has no word that is in the word list. Check that the two files belong together.")
    return corpus, word_list


def intern_words(text: bytes) -> tuple[Array, ByteRanges]:
    """Return `text` as word ids with LINE_END after each line, and the words from id 1 on, in order of appearance."""
    table = InternTable()
    id_blocks = [np.empty(0, np.int32)]
    # A corpus may have more words than the splitter takes at once.
    for block in iterate_line_blocks(text, BLOCK_BYTES):
        lines = split_fields(text[block], Delimiter.WHITESPACE)
        id_blocks.append(np.insert(table.add(lines.fields), lines.offsets[1:], LINE_END))
    return np.concatenate(id_blocks), table.get_strings(slice(1, None))


def build_token_table(morph_ids: Array, morph_tokens: Array) -> RaggedArray:
    """Return the tokens for each word id, given the result of `Corpus.segment_words` and each morph's token.

    A word gives its morphs and WORD_BOUNDARY. LINE_END ends one sentence and starts the next.
    """
    line_end_tokens = [SENTENCE_END, SENTENCE_START]
    word_tokens = np.append(WORD_BOUNDARY, morph_tokens)[morph_ids]
    word_ends = len(line_end_tokens) + np.flatnonzero(morph_ids == LINE_END) + 1
    tokens = np.append(line_end_tokens, word_tokens).astype(np.int32)
    return RaggedArray(tokens, np.append([0, len(line_end_tokens)], word_ends))


def _merge_silent_morphs(lines: str, silent_letters: str) -> str:
    """Join each morph of `silent_letters` to the previous one, or at a word's start to the next: no path emits it."""
    silent_morph = f"[{re.escape(silent_letters)}]++"
    lines = re.sub(f"(?<![ \t])[ \t]++(?={silent_morph}(?![^ \t\n]))", "", lines)
    return re.sub(f"(?m)^([ \t]*+{silent_morph})[ \t]++", r"\1", lines)
