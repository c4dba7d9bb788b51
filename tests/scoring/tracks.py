"""A tiny track for every registered task, from its `example`, and one for each additional file format."""

import json
from functools import cache

import scoring
from scoring import Source
from tests.scoring.speech_samples import build_npz, synthesize_frames

UNITS = ["<blank>", "<w>", *"cats"]
SPEECH_FILES = {
    "input": "cat\ncats\n",
    "corpus": "cat cats\ncats\n",
    "units": "\n".join(UNITS) + "\n",
    "posteriors": build_npz(u1=synthesize_frames("cats ", UNITS)).data,
}
GRAMMAR = '# A toy.\nS: "a" B "d" [2] | \'e\' S [0.5] ;\nB: "b" | "c" "c" | ;\n'
PARAMETERS = "# Usual.\nCUTOFF_LEN 3\nLABELED 1\nDELETE_LABEL TOP\nDELETE_LABEL .\nEQ_LABEL NP VP\nEQ_WORD dog cat\n"
TREES = "(TOP (S (NP-SBJ (-NONE- *) (NN dog)) (VP (VBZ barks)) (. .)))\n(TOP (NP (DT a) (NN café)))\n"
XML = "".join(f'<s id="1"><tree style="penn">\n{tree}\n</tree></s>\n' for tree in TREES.splitlines())
TAGS = "-DOCSTART- O\n\n# text = Ann Lee left\nAnn B-PER\nLee E-PER\nleft O\n\nKöln S-LOC\n\n"


def format_json_lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


JSON_GOLD = format_json_lines(
    {"id": 1, "text": "Ann Lee left", "chunks": [[0, 7, "PER"]]}, {"id": "b", "text": "Köln", "chunks": [[0, 4, "LOC"]]}
)
JSON_SYSTEM = format_json_lines(
    {"nbest": [{"score": -1.5, "chunks": [[0, 3, "PER"]]}, {"chunks": [[0, 7, "PER"]]}], "confidence": []},
    {"id": "b", "chunks": [[0, 4, "LOC"]], "confidence": [[0, 4, "LOC", 0.5], [1, 2, "PER", 0.1]]},
)
TRACK_VARIANTS = {
    "chunking/columns": {"gold": TAGS, "system": TAGS},
    "chunking/json": {"gold": JSON_GOLD, "system": JSON_SYSTEM},
    "chunking/json-for-columns": {"gold": TAGS, "system": JSON_SYSTEM},
    "chunking/columns-for-json": {"gold": JSON_GOLD, "system": TAGS},
    "morphemes/sentences": {
        "gold": "Cafés ran .\tCafé @@s ran .\nso\tso\n",
        "system": "Cafés ran .\tCafés ran .\nso\ts @@o\n",
    },
    "parsing/parameters": {"gold": TREES, "system": TREES, "params": PARAMETERS},
    "parsing/indented": {"gold": TREES.replace(" (", "\n  ("), "system": TREES.replace(" (", "\n  (")},
    "parsing/xml": {"gold": TREES, "system": f"<corpus>\n{XML}<!-- &amp; --></corpus>\n"},
    "parsing/keyaki": dict.fromkeys(["gold", "system"], "( (IP (NP *pro*) (VB 行く)) (ID 1_a))\n"),
    "parsing/greynir": dict.fromkeys(["gold", "system"], "((META (ID-CORPUS 1)) (S0 (no í dag (lemma í dag))))\n"),
    "prediction/grammar": {"gold": "a b d a\tc\na c\tc\n", "system": "a b d a\tb\na c\tc\n", "grammar": GRAMMAR},
    "segmentation/alternatives": {
        "gold": "cafés\tcafé s, caf é s\nab\ta b\n",
        "input": "3 cafés\n1 ab\n",
        "system": "caf és\nab\n",
    },
    "speech": SPEECH_FILES,
    "speech/phonemes": SPEECH_FILES | {"spelling": "c c\na a t\nt\ns s\n"},
    "tokenization/vocabulary": {"vocabulary": "我们\n好\n"},
    "transcription/trn": {"gold": "the café (a-1)\n(a-2)\n", "system": ";; note\nso (a-2)\nthe cafe (a-1)\n"},
}
COUNTING_TASK_NAMES = [name for name in scoring.list_task_names() if scoring.find_task(name).has_item_counts]
"""All but the task `program`, which needs a program and has tests of its own."""
TRACK_NAMES = sorted({*COUNTING_TASK_NAMES, *TRACK_VARIANTS})


def get_task_name(track):
    return track.partition("/")[0]


@cache
def get_track_files(track):
    """Return the bytes of each file by its role: gold, input, system, or the name of a file option."""
    gold, system = scoring.find_task(get_task_name(track)).example
    files = {"gold": gold, "system": system} | TRACK_VARIANTS.get(track, {})
    files = {role: text.encode() if isinstance(text, str) else text for role, text in files.items()}
    if "input" not in files:
        prepared_gold = prepare_track(track, files)
        files["input"] = prepared_gold.derive_input().data
    return files


def build_sources(files):
    return {role: Source(role, data) for role, data in files.items()}


def prepare_track(track, files):
    sources = build_sources(files)
    sources.pop("system", None)
    return scoring.prepare(get_task_name(track), sources.pop("gold"), **sources)


def score_track(track, **changes):
    files = get_track_files(track) | changes
    return prepare_track(track, files).score(Source("system", files["system"]))


def check_track(track, files):
    sources = build_sources(files)
    del sources["gold"]
    return scoring.check(get_task_name(track), sources.pop("input"), sources.pop("system"), **sources)
