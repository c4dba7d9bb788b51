"""A small scoring program, and a competition that it scores."""

import json

from competition.services import competitions
from tests.helpers.factories import PHASE, join_lines

SCRIPT = """
import json, pathlib, sys

[gold_path] = pathlib.Path(sys.argv[1], "ref").iterdir()
[system_path] = pathlib.Path(sys.argv[1], "res").iterdir()
gold = gold_path.read_text().splitlines()
system = system_path.read_text().splitlines()
print("gold is", *gold)
for expected, answer in zip(gold, system, strict=True):
    if answer == f"crash-on-{expected}":
        sys.exit(f"cannot compare {expected}")
errors = sum(expected != answer for expected, answer in zip(gold, system))
scores = {"accuracy": 1 - errors / len(gold), "errors": errors}
pathlib.Path(sys.argv[2], "scores.json").write_text(json.dumps(scores))
"""
METADATA = "command: python3 $program/evaluate.py $input $output\n"
GOLD = ["sample1", "sample2", "public1", "public2", "final1", "final2"]
TRACK = """
[[tracks]]
slug = "emotion"
task = "program"
[tracks.options]
program = "scorer"
metrics = [{ name = "accuracy", title = "Accuracy" }, { name = "errors", higher_is_better = false, percent = false }]
"""
HEADER = f'slug = "morpho"\ntitle = "Morpho"\n{PHASE}{TRACK}'
TOML = f"""{HEADER}items = "lines"
[tracks.languages.eng]
input = "input.txt"
gold = "gold.txt"
subsets = {{ sample = "sample.txt", public = "public.txt", final = "final.txt" }}
"""
FILES = {
    "scorer/evaluate.py": SCRIPT,
    "scorer/metadata.yaml": METADATA,
    "input.txt": join_lines(f"text {number}" for number in range(6)),
    "gold.txt": join_lines(GOLD),
    "sample.txt": "1\n2\n",
    "public.txt": "3\n4\n",
    "final.txt": "5\n6\n",
}


def write_files(directory, files):
    for path, text in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(text)
    return directory


def load_competition(directory, toml=TOML, changes=None):
    """Return the competition and the load's report. `changes` replace or add files, by path."""
    write_files(directory, FILES | {"competition.toml": toml} | (changes or {}))
    return competitions.load_competition(directory / "competition.toml")


def build_output(**changes):
    """Return gold as a system's output, with other answers for the labels in `changes`."""
    return join_lines(changes.get(label, label) for label in GOLD).encode()


def build_writer_command(filename, content):
    """Return a shell command that writes `content` to a file of the output directory."""
    return f"printf {json.dumps(content)} > $output/{filename}"
