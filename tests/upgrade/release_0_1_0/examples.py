"""Extracts the Python examples of the release's manual, and writes the files that they read."""

import json
import re
import subprocess
import sys
from pathlib import Path

import site_data

import scoring


def get_example_files(page_name):
    if page_name == "segmentation":
        gold, system = scoring.find_task(page_name).example
        return {"gold.txt": gold, "system.txt": system, "wordlist.txt": re.sub(r"\t.*", "", gold)}
    if page_name == "morphemes":
        gold, system = scoring.find_task(page_name).example
        return {"gold.tsv": gold, "system.tsv": system}
    if page_name == "transcription":
        return {"references.tsv": "u1\tthe cat sat on the mat\n", "system.tsv": "u1\tthe cats sat on mat\n"}
    gold_path = site_data.DEMO_DIRECTORY / "parsing/gold.mrg"
    gold = scoring.prepare("parsing", gold_path)
    outputs = site_data.get_system_outputs("parsing", gold.excerpt(range(len(gold.keys))).input)
    return {"gold.mrg": gold_path.read_text(), "baseline.mrg": outputs[-2], "parsed.mrg": outputs[-1]}


def record_examples(source_directory, output_directory):
    """Write a directory for each page with Python examples, and return the output of each page's examples."""
    for page in [source_directory / "README.md", *source_directory.glob("docs/**/*.md")]:
        blocks = re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
        if not blocks:
            continue
        directory = output_directory / page.stem
        directory.mkdir(parents=True)
        (directory / "example.py").write_text("\n".join(blocks))
        for name, text in get_example_files(page.stem).items():
            (directory / name).write_text(text)
    command = [sys.executable, "-I", Path(__file__).with_name("run_examples.py")]
    return json.loads(subprocess.check_output(command, cwd=output_directory))
