"""Seeded damage to files. For a longer search, set FUZZ_SCALE (times as many rounds) and FUZZ_SEED."""

import os
import random
import re

SCALE = float(os.environ.get("FUZZ_SCALE", 1))
SEED = os.environ.get("FUZZ_SEED", "0")
PIECES = [
    *(
        letter.encode()
        for letter in "\n\n\n\t\t  \r(()){}[]\"'\\,:;|#=-+*.?&<>/@_0O\v\f\x1c\x85\xa0\u2028\ufeff\u0301İ😀"
    ),
    *(word.encode() for word in ("0", "-1", "1e999", "nan", "9" * 20, "9" * 5000, "٣", "²", "null", "true", "x" * 300)),
    *(word.encode() for word in ("\n\n", "()", "(())", "[]", "{}", '""', " @@", "B-", "I-X", "-NONE-", "-DOCSTART-")),
    *(rb"\u0000", rb"\ud800", b"&#xd800;", b"&#0;", b"&#9999999;", b"# text = ", b";;", b"\0", b"\xff"),
]


def generate_seeded_randoms(count, *name):
    """A generator of chance for each round, so that any one can be repeated by itself."""
    return (random.Random(f"{SEED} {name} {number}") for number in range(int(count * SCALE)))


def mutate_text(data, chance):
    """With a few bytes, words or lines dropped, repeated, swapped or replaced."""
    for _ in range(chance.choice([1, 1, 1, 2, 2, 3, 6])):
        parts = re.findall(chance.choice([rb"(?s).", rb"(?s)[\w\x80-\xff]+|.", rb"\S+|\s", rb".*\n|.+"]), data) or [b""]
        at, other = chance.randrange(len(parts)), chance.randrange(len(parts))
        match chance.randrange(9):
            case 0:
                del parts[at]
            case 1:
                del parts[at:other]
            case 2:
                parts[at] *= chance.choice([2, 2, 3, 40])
            case 3:
                parts[at], parts[other] = parts[other], parts[at]
            case 4:
                parts.insert(at, parts[other])
            case 5:
                parts.insert(at, chance.choice(PIECES))
            case 6:
                piece = chance.choice(PIECES)[:30]
                parts = [piece if part == parts[at] else part for part in parts]
            case 7:
                del parts[at:]
            case _:
                parts[at] = chance.choice(PIECES)
        data = b"".join(parts)[:100_000]
    return data


def mutate_binary(data, chance):
    """For binary files: the same length, with a few bytes changed."""
    damaged = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at = chance.randrange(len(data))
        damaged[at : at + 4] = chance.choice([b"\xff" * 4, bytes(4), chance.randbytes(1) + data[at + 1 : at + 4]])
    return bytes(damaged)
