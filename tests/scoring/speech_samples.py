"""Tiny speech tracks."""

import io

import numpy as np

import scoring
from scoring import Source

UNITS = ["<blank>", "<w>", *"aelrsy"]
UNIT_BY_SYMBOL = {"-": "<blank>", " ": "<w>"}


def build_source(text, name="file.txt"):
    return Source(name, text.encode())


def build_npz(**arrays):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return Source("posteriors.npz", buffer.getvalue())


def synthesize_frames(path, units=UNITS):
    """Return noiseless log-posteriors with a frame for each character of `path`: - is blank, and a space is <w>."""
    columns = [units.index(UNIT_BY_SYMBOL.get(symbol, symbol)) for symbol in path]
    return (20 * np.eye(len(units))[columns] - 20).astype(np.float16)


def prepare_speech(gold="u1\treally\nu2\tsly seal\n", input="real\nreally\nseal\nsly\n", **overrides):
    """Prepare a track. An option that is a string is the text of a file."""
    options = {
        "corpus": "really sly\nreal seal\nsly seal\n",
        "units": "\n".join(UNITS) + "\n",
        "posteriors": build_npz(u1=synthesize_frames("real-ly "), u2=synthesize_frames("sly seal ")),
        **overrides,
    }
    for name, value in options.items():
        if isinstance(value, str):
            options[name] = build_source(value, f"{name}.txt")
    word_list = None if input is None else build_source(input, "words.txt")
    return scoring.prepare("speech", build_source(gold, "gold.txt"), word_list, **options)


def get_hypothesis(report, row=0):
    return "".join(step["system"] for step in report.tally.evidence(row)["steps"])
