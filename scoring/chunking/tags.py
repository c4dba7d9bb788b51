"""Decoding tags into chunks by conlleval's rule, extended to the schemes that mark the end of a chunk."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scoring.chunking.chunks import MAX_TYPE_BYTES, MAX_TYPES, ChunkArray, assign_type_ids, normalize_type
from scoring.errors import Refused, quote_text
from scoring.text.diagnostics import describe_convention
from scoring.text.ranges import Array, ByteRanges
lazy from scoring.text.interning import InternTable

SCHEME_PREFIXES = {
    "any": "BIESLUMW",
    "IOB1": "BI",
    "IOB2": "BI",
    "IOBES": "BIES",
    "BILOU": "BILU",
    "BMES": "BMES",
    "BMEWO": "BMEW",
}
OPENING_PREFIXES = "BSUW"
CLOSING_PREFIXES = "ELSUW"
END_MARKING_SCHEMES = ("IOBES", "BILOU", "BMES", "BMEWO")
OUTSIDE = "O"
UNTYPED = "_"
MAX_TAGS = 4 * MAX_TYPES

PREFIX = f"[{SCHEME_PREFIXES['any']}]"
TAG_PATTERN = re.compile(rf"({PREFIX})(?:-(.+))?")
SECOND_TAG_PATTERN = re.compile(rf"[|,;:+/#&\s](?:{PREFIX}-\w|(?<! )O(?:$|[|,;:+/#&\s]))")
"""Finds a further tag after a separator, as in I-ORG|B-LOC and B-PER#O."""

type ErrorFactory = Callable[[str, int], Refused]
"""Builds the error for a message and the index of the token or record that it is about."""


@dataclass(frozen=True)
class TagSequence:
    """The tags of a file's tokens. Only those that are not OUTSIDE are listed."""

    token_indices: Array
    tag_ids: Array
    """Indices into `names`."""
    names: Sequence[str]

    @classmethod
    def from_column(cls, column: ByteRanges, build_error: ErrorFactory) -> TagSequence:
        token_indices = np.flatnonzero((column.sizes != 1) | (column.get_first_bytes() != ord(OUTSIDE)))
        tags = column[token_indices]
        is_too_long = tags.sizes > MAX_TYPE_BYTES + len("B-")
        if is_too_long.any():
            message = f"the tag is longer than the limit of {MAX_TYPE_BYTES} bytes."
            raise build_error(message, int(token_indices[is_too_long.argmax()]))
        table = InternTable()
        tag_ids = table.add(tags)
        # The table always holds the empty string.
        if len(table) - 1 > MAX_TAGS:
            message = f"the file has more than the limit of {MAX_TAGS:,} different tags. Is this the tag column?"
            raise build_error(message, int(token_indices[0]))
        return cls(token_indices, tag_ids, table.get_strings().to_list())

    @classmethod
    def from_strings(cls, tags: Sequence[str]) -> TagSequence:
        indices = np.arange(len(tags))
        return cls(indices, indices, list(tags)).drop_tag(OUTSIDE)

    def drop_tag(self, name: str) -> TagSequence:
        """Return the sequence with `name` treated as OUTSIDE."""
        is_retained = np.array([other != name for other in self.names], bool)[self.tag_ids]
        return TagSequence(self.token_indices[is_retained], self.tag_ids[is_retained], self.names)


class DecodedTags(NamedTuple):
    chunks: ChunkArray
    """In token offsets."""
    ill_formed_indices: Array
    """The tokens whose tags are ill-formed."""


def is_tag(text: str) -> bool:
    """Return whether `text` has the form of a tag in some scheme."""
    return text == OUTSIDE or TAG_PATTERN.fullmatch(text) is not None


def decode_tags(
    tags: TagSequence, sentence_offsets: Array, build_error: ErrorFactory, scheme: str = "any", strict: bool = False
) -> DecodedTags:
    """Return the chunks that `tags` encode. Sentence i has the tokens from `sentence_offsets[i]` to the next offset.

    A tag that cannot continue a chunk of its type opens one. With `strict`, chunks with an ill-formed tag are dropped.
    """
    prefixes, type_names = _parse_tags(tags, scheme, build_error)
    type_id_by_name: dict[str, int] = {}
    type_ids = assign_type_ids(type_names, type_id_by_name).take(tags.tag_ids)
    is_opening = np.array([prefix in OPENING_PREFIXES for prefix in prefixes], bool).take(tags.tag_ids)
    is_closing = np.array([prefix in CLOSING_PREFIXES for prefix in prefixes], bool).take(tags.tag_ids)
    indices = tags.token_indices
    tags_per_sentence = np.diff(np.searchsorted(indices, sentence_offsets))
    items = np.repeat(np.arange(len(tags_per_sentence), dtype=np.int32), tags_per_sentence)

    can_continue = np.zeros(len(indices), bool)
    is_adjacent = (indices[1:] == indices[:-1] + 1) & (items[1:] == items[:-1])
    can_continue[1:] = is_adjacent & (type_ids[1:] == type_ids[:-1]) & ~is_closing[:-1]
    starts_chunk = is_opening | ~can_continue
    first_rows = np.flatnonzero(starts_chunk)
    last_rows = np.flatnonzero(np.roll(starts_chunk, -1))

    # IOB1 uses B only to separate two adjacent chunks of one type.
    is_invalid_first = is_opening & ~can_continue if scheme == "IOB1" else ~is_opening
    has_invalid_first = is_invalid_first[first_rows]
    has_invalid_last = ~is_closing[last_rows] & (scheme in END_MARKING_SCHEMES)
    is_ill_formed = np.zeros(len(indices), bool)
    is_ill_formed[first_rows.compress(has_invalid_first)] = True
    is_ill_formed[last_rows.compress(has_invalid_last)] = True
    if strict:
        is_well_formed = ~(has_invalid_first | has_invalid_last)
        first_rows = first_rows[is_well_formed]
        last_rows = last_rows[is_well_formed]

    chunk_items = items[first_rows]
    sentence_starts = sentence_offsets.take(chunk_items)
    chunks = ChunkArray(
        items=chunk_items,
        starts=indices[first_rows] - sentence_starts,
        ends=indices[last_rows] + 1 - sentence_starts,
        type_ids=type_ids[first_rows],
        type_names=list(type_id_by_name),
    )
    return DecodedTags(chunks, indices.compress(is_ill_formed))


def _parse_tags(tags: TagSequence, scheme: str, build_error: ErrorFactory) -> tuple[list[str], list[str]]:
    """Return the prefix and the type of each of `tags.names`. Reject the first token whose tag is not in `scheme`."""
    prefixes = []
    type_names = []
    is_invalid = np.zeros(len(tags.names), bool)
    for tag_id, name in enumerate(tags.names):
        match = TAG_PATTERN.fullmatch(name)
        if match and match[1] in SCHEME_PREFIXES[scheme] and not SECOND_TAG_PATTERN.search(name):
            prefixes.append(match[1])
            type_names.append(normalize_type(match[2] or UNTYPED))
        else:
            # A name that no token has is harmless, such as the empty string.
            is_invalid[tag_id] = True
            prefixes.append(OUTSIDE)
            type_names.append(UNTYPED)
    has_invalid_tag = is_invalid.take(tags.tag_ids)
    if has_invalid_tag.any():
        row = has_invalid_tag.argmax()
        message = _describe_invalid_tag(tags.names[tags.tag_ids[row]], scheme)
        raise build_error(message, int(tags.token_indices[row]))
    return prefixes, type_names


def _describe_invalid_tag(tag: str, scheme: str) -> str:
    if not tag:
        return f"the tag is missing. Write {OUTSIDE} for a token outside all chunks."
    second_tag = SECOND_TAG_PATTERN.search(tag)
    if second_tag and is_tag(tag[: second_tag.start()]):
        return f"the tag {quote_text(tag)} holds several tags. Give each token one, or use JSON Lines to nest chunks."
    if scheme == "any":
        scheme_names = ", ".join(name for name in SCHEME_PREFIXES if name != "any")
        problem = f"{quote_text(tag)} is not a tag of any scheme ({scheme_names})."
    else:
        problem = f"{quote_text(tag)} is not a tag of the scheme {scheme}."
    prefixes = ", ".join(f"{prefix}-" for prefix in SCHEME_PREFIXES[scheme])
    sentences = [problem, describe_convention([tag]), f"Write {OUTSIDE}, or a type after {prefixes}."]
    return " ".join(filter(None, sentences))
