"""The options of a scoring program, and the command that they imply."""

import json
import shlex
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
lazy import yaml

from scoring.errors import Refused
from scoring.files import Source
from scoring.options import File, Options
from scoring.packing import is_valid_path

METADATA_FILENAMES = ("metadata.yaml", "metadata")
MAX_METADATA_BYTES = 64 << 10
COMMAND_VARIABLES = {
    "$input": "/app/input",
    "$output": "/app/output",
    "$program": "/app/program",
    "$hidden": "/app/input/ref",
    "$predictions": "/app/input/res",
    "$tmp": "/app/output",
}
"""As Codabench's compute worker replaces them for a scoring program."""


class MetricDeclaration(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(min_length=1, max_length=100, pattern=r"^\P{Cc}*$")
    title: str = Field(default="", max_length=100, pattern=r"^\P{Cc}*$")
    higher_is_better: bool = True
    percent: bool = True
    places: int | None = Field(default=None, ge=0, le=12)


class ProgramOptions(Options):
    program: Annotated[Source | None, File(secret=True, directory=True, may_be_offered=True)] = Field(
        None, description="The program: a directory, an archive or a single script."
    )
    command: str | None = Field(
        None, pattern=r"^[^\x00]+$", description="The shell command. By default, the one in the program's metadata."
    )
    metrics: tuple[MetricDeclaration, ...] = Field(
        (MetricDeclaration(name="score"),),
        min_length=1,
        description="The scores that the program writes, in ranking order: names separated by commas, or JSON.",
    )
    items: Literal["file", "lines", "blocks"] = Field(
        "file", description="What subsets are made of: lines, blocks between blank lines, or the whole file."
    )
    header: bool = Field(False, description="Whether each file starts with a header line, which is not an item.")
    gold_filename: str | None = Field(None, description="Gold's name in $input/ref. By default, its own.")
    system_filename: str | None = Field(None, description="The upload's name in $input/res. By default, its own.")
    example: Annotated[Source | None, File(secret=True, directory=True, may_be_offered=True)] = Field(
        None, description="A valid submission, for a server's trial run. By default, gold itself."
    )

    @field_validator("metrics", mode="before")
    @classmethod
    def _expand_metric_names(cls, value: Any) -> Any:
        """Accept the forms that a command line can give, and a name in place of a table."""
        if isinstance(value, str):
            value = json.loads(value) if value.startswith("[") else [name.strip() for name in value.split(",")]
        if not isinstance(value, list | tuple):
            return value
        return [{"name": metric} if isinstance(metric, str) else metric for metric in value]

    @field_validator("metrics")
    @classmethod
    def _reject_repeated_metrics(cls, metrics: tuple[MetricDeclaration, ...]) -> tuple[MetricDeclaration, ...]:
        if len({metric.name for metric in metrics}) < len(metrics):
            raise ValueError("declares a metric twice")
        return metrics

    @field_validator("gold_filename", "system_filename")
    @classmethod
    def _validate_filename(cls, filename: str | None) -> str | None:
        if filename is not None and not is_valid_path(filename):
            raise ValueError("should be a relative path, such as answer.txt")
        return filename

    @model_validator(mode="after")
    def _validate_header(self) -> Self:
        if self.header and self.items == "file":
            raise Refused("option 'header' applies only if items is lines or blocks.")
        return self


def build_command(options: ProgramOptions, program_files: Mapping[str, bytes]) -> str:
    """Return the shell command that runs the program, with its variables replaced."""
    command = options.command or _find_default_command(program_files)
    for variable, path in COMMAND_VARIABLES.items():
        command = command.replace(variable, path)
    return command


def _find_default_command(program_files: Mapping[str, bytes]) -> str:
    for filename in METADATA_FILENAMES:
        if filename in program_files:
            return _read_metadata_command(filename, program_files[filename])
    match list(program_files):
        case [script] if script.endswith(".py"):
            return f"python3 $program/{shlex.quote(script)} $input $output"
    example = 'command = "python3 $program/evaluate.py $input $output"'
    raise Refused(f"the program has no metadata.yaml that gives its command. Add an option such as {example}.")


def _read_metadata_command(filename: str, data: bytes) -> str:
    try:
        metadata = yaml.safe_load(data) if len(data) <= MAX_METADATA_BYTES else None
    except yaml.YAMLError, RecursionError, ValueError:
        metadata = None
    command = metadata.get("command") if isinstance(metadata, dict) else None
    if not isinstance(command, str) or "\0" in command:
        raise Refused(
            f"the program's {filename} is not YAML with a key command. Correct it, or add the option command."
        )
    return command
