"""A system's three kinds of output as arrays, as millions of tuples would slow Python's garbage collector down."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from scoring.chunking.chunks import ChunkArray
from scoring.chunking.options import EVALUATION_METRICS, ChunkingOptions
from scoring.chunking.readers.json_lines import Record
from scoring.chunking.tags import ErrorFactory
from scoring.errors import quote_text
from scoring.text.ranges import Array


@dataclass(frozen=True)
class Predictions:
    """The output for some sentences, without duplicates and cut to the limits of the options."""

    is_present: dict[str, Array]
    """By an evaluation's key, whether each sentence has output for it."""
    first_best: ChunkArray
    nbest_chunks: ChunkArray
    """Their items are the entries of the n-best lists, numbered through all sentences."""
    nbest_sizes: Array
    """The number of entries of each sentence."""
    nbest_scores: Array
    """NaN for an entry without a score."""
    candidates: ChunkArray
    """Within a sentence, by descending score."""
    candidate_scores: Array

    @classmethod
    def from_records(
        cls, records: Sequence[Record], text_lengths: Array, options: ChunkingOptions, build_error: ErrorFactory
    ) -> Predictions:
        """Convert a record for each text. `build_error` receives an index into `records`."""

        def convert_chunks(chunk_lists: Sequence[Sequence[tuple[Any, ...]]], record_indices: Array) -> ChunkArray:
            """Reject offsets outside the text. List i belongs to record `record_indices[i]`."""
            chunks = ChunkArray.from_lists(chunk_lists)
            lengths = text_lengths[record_indices][chunks.items]
            is_invalid = (chunks.starts < 0) | (chunks.starts > chunks.ends) | (chunks.ends > lengths)
            if is_invalid.any():
                row = is_invalid.argmax()
                chunk = list(chain.from_iterable(chunk_lists))[row]
                message = (
                    f"the chunk {quote_text(str(list(chunk)))} does not lie within the text's {lengths[row]:,} "
                    "characters. Give the start before the end, in code points from 0 at the start of this text, "
                    "not in UTF-8 bytes or UTF-16 units."
                )
                raise build_error(message, int(record_indices[chunks.items[row]]))
            return chunks

        indices = np.arange(len(records))
        first_best = convert_chunks([record.get("chunks") or () for record in records], indices)

        nbest_lists = [(record.get("nbest") or [])[: options.max_nbest] for record in records]
        nbest_sizes = np.fromiter(map(len, nbest_lists), np.intp)
        entries = list(chain.from_iterable(nbest_lists))
        nbest_chunks = convert_chunks([entry["chunks"] for entry in entries], np.repeat(indices, nbest_sizes))

        candidate_lists = [record.get("confidence") or () for record in records]
        candidates = convert_chunks(candidate_lists, indices)
        scores = np.fromiter(map(itemgetter(3), chain.from_iterable(candidate_lists)), float)
        best_rows = _select_best_candidates(candidates, scores, options.max_candidates)

        is_present = {
            key: np.array([record.get(key) is not None for record in records], bool) for key in EVALUATION_METRICS
        }
        return cls(
            is_present=is_present,
            first_best=first_best[first_best.find_distinct_rows()],
            nbest_chunks=nbest_chunks[nbest_chunks.find_distinct_rows()],
            nbest_sizes=nbest_sizes,
            nbest_scores=np.array([entry.get("score") for entry in entries], float),
            candidates=candidates[best_rows],
            candidate_scores=scores[best_rows],
        )

    @classmethod
    def from_first_best(cls, chunks: ChunkArray, sentence_count: int) -> Predictions:
        """Return predictions with no n-best lists and no candidates."""
        return cls(
            is_present={key: np.full(sentence_count, key == "chunks") for key in EVALUATION_METRICS},
            first_best=chunks,
            nbest_chunks=ChunkArray.from_lists([]),
            nbest_sizes=np.zeros(sentence_count, np.intp),
            nbest_scores=np.empty(0),
            candidates=ChunkArray.from_lists([]),
            candidate_scores=np.empty(0),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Predictions]) -> Predictions:
        sentence_counts = [len(part.nbest_sizes) for part in parts]
        entry_counts = [len(part.nbest_scores) for part in parts]
        return cls(
            is_present={key: np.concatenate([part.is_present[key] for part in parts]) for key in EVALUATION_METRICS},
            first_best=ChunkArray.concatenate([part.first_best for part in parts], sentence_counts),
            nbest_chunks=ChunkArray.concatenate([part.nbest_chunks for part in parts], entry_counts),
            nbest_sizes=np.concatenate([part.nbest_sizes for part in parts]),
            nbest_scores=np.concatenate([part.nbest_scores for part in parts]),
            candidates=ChunkArray.concatenate([part.candidates for part in parts], sentence_counts),
            candidate_scores=np.concatenate([part.candidate_scores for part in parts]),
        )

    @property
    def main_chunks(self) -> ChunkArray:
        """The chunks that diagnostics examine: the first-best ones, else the candidates, else the n-best entries'."""
        if len(self.first_best):
            return self.first_best
        if len(self.candidates):
            return self.candidates
        return self.get_nbest_chunks_by_sentence()

    def get_entry_sentences(self) -> Array:
        """Return the sentence of each n-best entry."""
        return np.repeat(np.arange(len(self.nbest_sizes), dtype=np.int32), self.nbest_sizes)

    def get_nbest_chunks_by_sentence(self) -> ChunkArray:
        """Return `nbest_chunks` with sentences as their items."""
        chunks = self.nbest_chunks
        sentences = self.get_entry_sentences()[chunks.items]
        return ChunkArray(sentences, chunks.starts, chunks.ends, chunks.type_ids, chunks.type_names)


def _select_best_candidates(candidates: ChunkArray, scores: Array, limit: int) -> Array:
    """Return the rows of each sentence's `limit` best candidates, in order. A duplicate retains its highest score."""
    descending_rows = np.lexsort((-scores, candidates.items))
    rows = descending_rows[np.sort(candidates[descending_rows].find_distinct_rows())]
    items = candidates.items[rows]
    ranks = np.arange(len(rows)) - np.searchsorted(items, items)
    return rows[ranks < limit]
