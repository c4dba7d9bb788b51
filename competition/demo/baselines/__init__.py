"""Simple systems whose output fills the demo's leaderboards. They are deterministic and never read gold."""

from pathlib import Path

from competition.demo.baselines import chunking, dependencies, parsing, prediction, segmentation

SUPERVISED = {
    "Tag-pattern chunker",
    "Treebank PCFG",
    "Remembered words",
    "Word perceptron",
    "Context perceptron",
    *dependencies.SYSTEMS,
}
TRAINED_SYSTEMS = {
    "chunking": (chunking.SYSTEMS, "chunking/train.conll"),
    "dependencies": (dependencies.SYSTEMS, "dependencies/train.conllu"),
    "parsing": (parsing.SYSTEMS, "parsing/train.mrg"),
    "prediction": (prediction.SYSTEMS, "prediction/train.txt"),
}
"""Each task's systems, and the path of their training file in the demo's data directory."""


def run_baselines(task_name: str, input_text: str, data_directory: Path) -> dict[str, str]:
    """Return the output of each baseline of `task_name` on `input_text`, by system name."""
    if task_name == "segmentation":
        return {name: run_system(input_text) for name, run_system in segmentation.SYSTEMS.items()}
    systems, training_path = TRAINED_SYSTEMS[task_name]
    training_text = (data_directory / training_path).read_text("utf-8")
    return {name: run_system(input_text, training_text) for name, run_system in systems.items()}
