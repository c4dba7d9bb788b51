"""Counting conlleval's input: one file whose last two columns are the gold tag and the predicted tag."""

from dataclasses import dataclass, replace

import numpy as np

from scoring.chunking.chunks import ChunkArray, GoldIndex
from scoring.chunking.comparison import Comparison
from scoring.chunking.predictions import Predictions
from scoring.chunking.readers.layout import find_sentence_offsets
from scoring.chunking.tags import OUTSIDE, TagSequence, decode_tags
from scoring.errors import Refused
from scoring.files import Source
from scoring.text.ranges import Array
from scoring.text.splitting import Delimiter, split_fields

SENTENCE_BOUNDARY = b"-X-"
LAYOUT_HINT = "End each line with the gold tag and the predicted tag, and check the delimiter."


@dataclass(frozen=True)
class ConllevalCounts:
    token_count: int
    correct_tag_count: int
    counts_by_type: dict[str, dict[str, int]]


def count_chunks(
    source: Source, delimiter: Delimiter, raw: bool = False, outside_tag: str = OUTSIDE
) -> ConllevalCounts:
    """Count as conlleval does, for which -DOCSTART- and # are tokens. With `raw`, each tagged token is a chunk."""
    table = split_fields(source.to_utf8(), delimiter, source.name)
    lines = np.flatnonzero(table.widths)
    lines = np.delete(lines, table.get_column(0, lines).find_rows(SENTENCE_BOUNDARY))
    if not len(lines):
        return ConllevalCounts(0, 0, {})

    def build_error(message: str, token_index: int) -> Refused:
        return source.refuse(message, int(lines[token_index]) + 1)

    widths = table.widths[lines]
    usual_width = table.get_usual_width(lines)
    if usual_width == 1:
        raise build_error(f"has one column. {LAYOUT_HINT}", int(np.argmax(widths == 1)))
    if (widths != usual_width).any():
        index = int(np.argmax(widths != usual_width))
        raise build_error(f"has {widths[index]} columns, where most lines have {usual_width}. {LAYOUT_HINT}", index)

    sentence_offsets = find_sentence_offsets(lines)
    shared_tag_ids: dict[str, int] = {}

    def read_tag_column(column: int) -> tuple[ChunkArray, Array]:
        """Return a column's chunks, and each token's id in `shared_tag_ids`, which is -1 outside chunks."""
        tags = TagSequence.from_column(table.get_column(column, lines), build_error).drop_tag(outside_tag)
        id_mapping = np.array([shared_tag_ids.setdefault(name, len(shared_tag_ids)) for name in tags.names])
        tag_ids = np.full(len(lines), -1, np.int32)
        tag_ids[tags.token_indices] = id_mapping[tags.tag_ids]
        if not raw:
            return decode_tags(tags, sentence_offsets, build_error).chunks, tag_ids
        # A raw tag may be any text, so its index stands for the type while the chunks are decoded.
        indexed_tags = replace(tags, names=[f"B-{index}" for index in range(len(tags.names))])
        chunks = decode_tags(indexed_tags, sentence_offsets, build_error).chunks
        return replace(chunks, type_names=tags.names), tag_ids

    gold_chunks, gold_tag_ids = read_tag_column(-2)
    predicted_chunks, predicted_tag_ids = read_tag_column(-1)
    sentence_count = len(sentence_offsets) - 1
    predictions = Predictions.from_first_best(predicted_chunks, sentence_count)
    comparison = Comparison(GoldIndex(gold_chunks, sentence_count), predictions)
    correct_tag_count = int(np.count_nonzero(gold_tag_ids == predicted_tag_ids))
    return ConllevalCounts(len(lines), correct_tag_count, comparison.count_by_type())
