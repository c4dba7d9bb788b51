"""Gold files and system outputs for every task, derived from the release's demo data."""

import shutil
from functools import cache
from pathlib import Path
from string import Template

from competition.loading.folders import SPLIT_KEY

from competition import demo
from competition.demo import baselines

DEMO_DIRECTORY = Path(demo.__file__).parent / "data"
CONFIG_TEMPLATE = Template(Path(__file__).with_name("competition.toml").read_text())
SPLIT = "{ sample = 0.2, public = 0.3, final = 0.5 }"
SYSTEM_COUNT = 3


def read_segmentations():
    """Return each English word of the demo with the morphs of its first analysis."""
    rows = [line.split("\t") for line in (DEMO_DIRECTORY / "eng/gold.txt").read_text().splitlines()]
    return {word: analyses.split(",")[0].split() for word, analyses in rows}


def format_morphemes(error_period=0):
    """Return a `morphemes` file. With `error_period`, one word in that many is split after its first character."""
    lines = []
    for index, (word, morphs) in enumerate(read_segmentations().items()):
        if error_period and index % error_period == 0 and len(word) > 1:
            morphs = [word[0], word[1:]]
        lines.append(f"{word}\t{' @@'.join(morphs)}\n")
    return "".join(lines)


def format_transcripts(error_period=0):
    """Return a `transcription` file. With `error_period`, one utterance in that many lacks its first word."""
    words = list(read_segmentations())
    lines = []
    for index in range(len(words) // 3):
        utterance = words[3 * index : 3 * index + 3]
        if error_period and index % error_period == 0:
            utterance = utterance[1:]
        lines.append(f"u{index}\t{' '.join(utterance)}\n")
    return "".join(lines)


def get_tags(error_period=0):
    """Return each word's tag. With `error_period`, one tag in that many is wrong."""
    tags = {}
    for index, (word, morphs) in enumerate(read_segmentations().items()):
        is_wrong = error_period and index % error_period == 0
        tags[word] = "UNKNOWN" if is_wrong else f"MORPHS{len(morphs)}"
    return tags


def write_competition(directory, slug, closing_year=2098, track_count=None):
    """Write a competition with the first `track_count` tracks, by default all. Return the path of its TOML file."""
    shutil.copytree(DEMO_DIRECTORY, directory, dirs_exist_ok=True)
    (directory / SPLIT_KEY).write_text("0123456789abcdef" * 4 + "\n")
    (directory / "morphemes.tsv").write_text(format_morphemes())
    (directory / "transcripts.tsv").write_text(format_transcripts())
    (directory / "tags.tsv").write_text("".join(f"{word}\t{tag}\n" for word, tag in get_tags().items()))
    config = CONFIG_TEMPLATE.substitute(slug=slug, closing_year=closing_year, split=SPLIT)
    header, *tracks = config.split("[[tracks]]")
    config_path = directory / "competition.toml"
    config_path.write_text("[[tracks]]".join([header, *tracks[:track_count]]))
    return config_path


def get_corrected_gold():
    """Return the English segmentation gold with every seventh word unsegmented."""
    lines = (DEMO_DIRECTORY / "eng/gold.txt").read_text().splitlines()
    for index in range(0, len(lines), 7):
        word = lines[index].split("\t")[0]
        lines[index] = f"{word}\t{word}"
    return "\n".join(lines) + "\n"


@cache
def get_system_outputs(task_name, input_text):
    """Return the outputs of `SYSTEM_COUNT` different systems."""
    error_periods = range(2, 2 + SYSTEM_COUNT)
    if task_name == "morphemes":
        return [format_morphemes(period) for period in error_periods]
    if task_name == "transcription":
        return [format_transcripts(period) for period in error_periods]
    if task_name == "tagging":
        return ["\n".join(get_tags(period).values()) + "\n" for period in error_periods]
    outputs = baselines.answers(task_name, input_text, DEMO_DIRECTORY)
    return list(outputs.values())[-SYSTEM_COUNT:]
