"""A plain reference implementation of decoding tags into chunks."""

from itertools import pairwise


def decode_plainly(tags):
    """Return the set of (start, end, type). A boundary lies wherever a tag does not continue the previous one."""
    boundaries = [0]
    for index, (previous_tag, tag) in enumerate(pairwise(tags), 1):
        continues_chunk = previous_tag[0] in "BIM" and tag[0] in "IMEL" and previous_tag[1:] == tag[1:]
        if not continues_chunk:
            boundaries.append(index)
    boundaries.append(len(tags))
    return {(start, end, tags[start][2:]) for start, end in pairwise(boundaries) if start < end and tags[start] != "O"}
