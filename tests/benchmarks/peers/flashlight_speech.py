"""LMPLZ DIRECTORY: train with KenLM and decode with flashlight-text, in a Python that has it. Prints JSON.

The directory holds tokens.txt (the corpus, already segmented), units.txt and posteriors.npz.
"""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from flashlight.lib.text import decoder as flashlight
from flashlight.lib.text.decoder.kenlm import KenLM
from flashlight.lib.text.dictionary import Dictionary

lmplz = sys.argv[1]
directory = Path(sys.argv[2])
units = {unit: column for column, unit in enumerate((directory / "units.txt").read_text("utf-8").split())}
morphs = [*sorted(set((directory / "tokens.txt").read_text("utf-8").split())), "<unk>"]
posteriors = {name: frames.astype(np.float32, "C") for name, frames in np.load(directory / "posteriors.npz").items()}

start_time = time.perf_counter()
start_cpu_time = sum(os.times()[:4])
files = ["--text", directory / "tokens.txt", "--arpa", directory / "model.arpa", "-T", directory]
subprocess.run([lmplz, "-o", "4", "-S", "500M", "--discount_fallback", *files], check=True, capture_output=True)
model = KenLM(str(directory / "model.arpa"), Dictionary(morphs))
tree = flashlight.Trie(len(units), units["<w>"])
for token_id, morph in enumerate(morphs[:-1]):
    spelling = [units[morph]] if morph == "<w>" else [units[letter] for letter in morph]
    tree.insert(spelling, token_id, model.score(model.start(True), token_id)[1])
tree.smear(flashlight.SmearingMode.MAX)
options = flashlight.LexiconDecoderOptions(
    beam_size=100,
    beam_size_token=len(units),
    beam_threshold=20,
    lm_weight=0.8 * math.log(10),
    word_score=0,
    unk_score=-math.inf,
    sil_score=0,
    log_add=False,
    criterion_type=flashlight.CriterionType.CTC,
)
decoder = flashlight.LexiconDecoder(options, tree, model, units["<w>"], units["<blank>"], len(morphs) - 1, [], False)
lines = []
for name, frames in posteriors.items():
    best = decoder.decode(frames.ctypes.data, *frames.shape)[0]
    lines.append(f"{name}\t{''.join(morphs[word] for word in best.words if word >= 0).replace('<w>', ' ')}\n")
seconds = time.perf_counter() - start_time
cpu_seconds = sum(os.times()[:4]) - start_cpu_time
print(json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds, "hypotheses": "".join(lines)}))
