"""Precompile a task, run it on varied inputs, and print each kernel signature that had to be loaded afterwards.

It takes the arguments of `goldboard score`, and needs a process of its own, in which no kernel is loaded yet.
"""

import gc
import sys
from itertools import product
from pathlib import Path
from typing import Literal, get_args, get_origin

from click.testing import CliRunner

import scoring
from competition.cli import main

TEXT_TRANSFORMS = [
    lambda text: "",
    lambda text: "\n",
    lambda text: text * 3,
    lambda text: text.partition("\n")[0],
    lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
    lambda text: text.replace("a", "я").replace("e", "木"),
    lambda text: text.replace("a", "a\u0301"),
    lambda text: text.replace("a", "b", 1),
    lambda text: text.replace(" (", "\n  (").replace("TOP", "ROOT"),
    lambda text: text + text.replace(" ", "", 1),
]
OPTION_FILES = {
    "prediction": {"grammar": 'S: "a" B "d" | "a" ; B: "b" | B B | ;'},
    "parsing": {"params": "EQ_WORD a b"},
}


def get_compiled_signatures():
    dispatchers = [candidate for candidate in gc.get_objects() if type(candidate).__name__ == "CPUDispatcher"]
    return {f"{kernel.py_func.__qualname__}{signature}" for kernel in dispatchers for signature in kernel.signatures}


def generate_option_flags(task, directory):
    for name, field in task.option_type.model_fields.items():
        if get_origin(field.annotation) is Literal:
            yield from (f"-O{name}={value}" for value in get_args(field.annotation))
        elif isinstance(field.default, int | float):
            yield from (f"-O{name}={value}" for value in (0, 1, 2))
    for name, text in OPTION_FILES.get(task.name, {}).items():
        (directory / name).write_text(text)
        yield f"-O{name}={directory / name}"


def run_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code


def print_late_signatures(name, gold, system, *options):
    task = scoring.find_task(name)
    gold = Path(gold)
    system = Path(system)
    task.precompile()
    precompiled_signatures = get_compiled_signatures()
    assert run_command("score", name, gold, system, *options) == 0
    option_flags = list(generate_option_flags(task, gold.parent))
    for option in option_flags:
        run_command("score", name, gold, system, *options, option, "--trace")
    for transform, files in product(TEXT_TRANSFORMS, [[gold], [system], [gold, system]]):
        for file, text in zip((gold, system), task.example, strict=True):
            file.write_text(transform(text) if file in files else text, "utf-8")
        run_command("score", name, gold, system, *options, "--trace")
        run_command("score", name, gold, system, *options, *option_flags[-1:])
        run_command("check", name, gold, system)
        if name == "parsing":
            run_command("evalb", gold, system)
            run_command("evalb", "--original", "-d", gold, system)
        if name == "segmentation":
            run_command("evaluation", "-desired", gold, "-suggested", system, "-trace")
    for signature in sorted(get_compiled_signatures() - precompiled_signatures):
        print(signature)


if __name__ == "__main__":
    print_late_signatures(*sys.argv[1:])
