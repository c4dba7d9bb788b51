"""The commands that need no server, and the command group that `goldboard` mounts them in."""

import atexit
import gc
import os
import sys
from collections.abc import Collection, Mapping
from pkgutil import resolve_name
from typing import Any

import click

from scoring.cli.terminal import announce_compilation
from scoring.errors import Refused

type CommandSections = Mapping[str, Mapping[str, str]]
"""For each section title of --help, the commands' names and their import paths."""

SECTIONS = {
    "Scoring": {
        "score": "scoring.cli.score:score",
        "check": "scoring.cli.score:check",
        "compare": "scoring.cli.compare:compare",
        "tasks": "scoring.cli.tasks:tasks",
    },
    "In place of the classic scorers": {
        "evalb": "scoring.cli.evalb:evalb",
        "evaluation": "scoring.cli.evaluation:evaluation",
        "conlleval": "scoring.cli.conlleval:conlleval",
        "ud-eval": "scoring.cli.ud_eval:ud_eval",
        "pcfg-predict-eval": "scoring.cli.prediction:pcfg_predict_eval",
    },
    "Preparing data": {
        "generate": "scoring.cli.prediction:generate",
        "posteriors": "scoring.cli.posteriors:posteriors",
        "arpa": "scoring.cli.arpa:arpa",
    },
}


class LazyCommandGroup(click.Group):
    """A command group that imports a subcommand's module only when that subcommand runs."""

    def __init__(self, *, sections: CommandSections, server_commands: Collection[str], **options: Any) -> None:
        """`server_commands` names the long-running commands, which get no start-up tuning."""
        super().__init__(**options)
        self.sections = sections
        self.server_commands = server_commands
        self.import_paths = {name: path for section in sections.values() for name, path in section.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.import_paths)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.import_paths:
            return None
        return resolve_name(self.import_paths[cmd_name])

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in self.sections.items():
            rows = [(name, resolve_name(path).get_short_help_str(200)) for name, path in section.items()]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        # A server must exit promptly when it is told to, so it compiles nothing on exit.
        with announce_compilation(precompile_on_exit=not self._is_server_process()):
            try:
                return super().invoke(ctx)
            except Refused as error:
                raise click.ClickException(str(error)) from None

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Run as the process's entry point, and shorten the process's start-up and exit."""
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # Otherwise NumPy's idle threads busy-wait.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # Otherwise it scans every installed package.
        atexit.register(gc.freeze)  # Skips the final garbage collection.
        if not self._is_server_process():
            gc.set_threshold(200_000)  # Imports allocate many objects and little garbage.
        return super().__call__(*arguments, **options)

    def _is_server_process(self) -> bool:
        return len(sys.argv) > 1 and sys.argv[1] in self.server_commands
