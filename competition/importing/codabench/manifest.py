"""Read competition.yaml of either version into the structure of version 2."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal, Self

import dateutil.parser
import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from scoring import Refused, Source

MANIFEST_FILENAME = "competition.yaml"
MAX_MANIFEST_BYTES = 256 << 10
MAX_NODE_COUNT = 50_000
"""With aliases expanded. A few lines of aliases can expand to billions of nodes."""


def _parse_time(value: object) -> object:
    """Read a time as Codabench does: with the month before the day, and in UTC unless it has a zone."""
    if isinstance(value, str):
        try:
            value = dateutil.parser.parse(value)
        except ValueError, OverflowError:
            raise ValueError("give a date such as 2027-03-01 23:59:59") from None
    if not isinstance(value, date):
        raise ValueError("give a date such as 2027-03-01 23:59:59")
    parsed_time = value if isinstance(value, datetime) else datetime.combine(value, time())
    if not 1970 <= parsed_time.year < 9000:
        raise ValueError("give a year from 1970 to 8999")
    return parsed_time.astimezone(UTC) if parsed_time.tzinfo else parsed_time.replace(tzinfo=UTC)


Time = Annotated[datetime, BeforeValidator(_parse_time)]


class Section(BaseModel):
    """A mapping of competition.yaml. Its undeclared keys are the settings that are not carried over."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_values(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {key: value for key, value in values.items() if value not in (None, "", "null")}


class Page(Section):
    title: str = ""
    file: str


class Task(Section):
    index: int = 0
    name: str = ""
    scoring_program: str = ""
    reference_data: str = ""
    input_data: str = ""
    ingestion_program: str = ""
    ingestion_only_during_scoring: bool = False


class Solution(Section):
    tasks: list[int] = []
    path: str = ""


class Phase(Section):
    index: int = 0
    name: str
    start: Time
    end: Time | None = None
    tasks: list[int] = Field(min_length=1)
    max_submissions: int | None = None
    max_submissions_per_day: int = 5
    hide_output: bool = False
    accepts_only_result_submissions: bool = False
    starting_kit: str = ""
    public_data: str = ""


class Column(Section):
    index: int = 0
    key: str
    title: str = ""
    sorting: Literal["asc", "desc"] = "desc"
    precision: int = Field(2, ge=0)
    hidden: bool = False
    computation: Any = None


class Leaderboard(Section):
    title: str = ""
    key: str = ""
    hidden: bool = False
    primary_index: int = 0
    columns: list[Column]


class Manifest(Section):
    version: str = "1"
    title: str
    description: str = ""
    terms: str = ""
    registration_auto_approve: bool = False
    make_input_data_available: bool = False
    pages: list[Page] = []
    tasks: list[Task] = Field(min_length=1)
    solutions: list[Solution] = []
    phases: list[Phase] = Field(min_length=1)
    leaderboards: list[Leaderboard] = Field(min_length=1)

    @model_validator(mode="after")
    def _validate_task_indices(self) -> Self:
        indices = {task.index for task in self.tasks}
        if len(indices) < len(self.tasks):
            raise ValueError("each task needs an index of its own")
        for phase in self.phases:
            if not indices.issuperset(phase.tasks):
                raise ValueError(f"the phase {phase.name!r} names a task index that no task has")
        return self

    def get_tasks(self, phase: Phase) -> list[Task]:
        tasks_by_index = {task.index: task for task in self.tasks}
        return [tasks_by_index[index] for index in dict.fromkeys(phase.tasks)]

    def iterate_sections(self) -> Iterator[Section]:
        yield from (self, *self.tasks, *self.phases, *self.leaderboards)
        for leaderboard in self.leaderboards:
            yield from leaderboard.columns


class LegacyPhase(Section):
    phasenumber: int
    label: str
    start_date: Time
    max_submissions: int | None = None
    max_submissions_per_day: int = 0
    is_scoring_only: bool = True
    is_parallel_parent: bool = False
    parent_phasenumber: int | None = None
    leaderboard_management_mode: str = "default"
    scoring_program: str = ""
    reference_data: str = ""
    input_data: str = ""
    ingestion_program: str = ""
    starting_kit: str = ""
    public_data: str = ""


class LegacyColumn(Section):
    label: str = ""
    rank: int = 1
    sort: Literal["asc", "desc"] = "desc"
    numeric_format: int = Field(2, ge=0)
    hidden: bool = False
    computed: Any = None


class LegacyLeaderboard(Section):
    columns: dict[str, LegacyColumn]


class LegacyManifest(Section):
    """Version 1, in which each phase has its own data, and lasts until the next one starts."""

    version: str = "1"
    title: str
    description: str = ""
    has_registration: bool = True
    end_date: Time | None = None
    html: dict[str, str] = {}
    phases: dict[str, LegacyPhase] = Field(min_length=1)
    leaderboard: LegacyLeaderboard


def read_manifest(source: Source) -> Manifest:
    """Parse and validate competition.yaml. Reject a competition whose participants submit code."""
    values = _parse_yaml(source)
    version = values.get("version", 1)
    try:
        if version in (2, "2"):
            manifest = Manifest.model_validate(values)
        elif version in (1, 1.5, 1.8, "1", "1.5", "1.8"):
            manifest = _upgrade_manifest(LegacyManifest.model_validate(values))
        else:
            raise source.refuse("has an unknown version. Only versions 1 and 2 can be imported.")
    except ValidationError as validation_error:
        error = validation_error.errors()[0]
        location = ".".join(map(str, error["loc"])) or "the file"
        raise source.refuse(f"in {location}: {error['msg'].removeprefix('Value error, ')}.") from None

    for phase in manifest.phases:
        for task in manifest.get_tasks(phase):
            is_unused = phase.accepts_only_result_submissions and not task.ingestion_only_during_scoring
            if task.ingestion_program and not is_unused:
                raise _build_code_submission_error(phase.name, "it has an ingestion program")
    return manifest


def _build_code_submission_error(phase_name: str, evidence: str) -> Refused:
    return Refused(
        f"the phase {phase_name!r} takes code submissions ({evidence}). Goldboard runs no participant's code, "
        "so only a competition with results submissions can be imported.",
        MANIFEST_FILENAME,
    )


def _parse_yaml(source: Source) -> dict[Any, Any]:
    if len(source.data) > MAX_MANIFEST_BYTES:
        raise source.refuse(f"is larger than the limit of {MAX_MANIFEST_BYTES >> 10} kB.")
    text = source.decode()
    try:
        is_too_large = _exceeds_node_count(yaml.compose(text, yaml.SafeLoader))
        values = None if is_too_large else yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line_number = error.problem_mark.line + 1 if error.problem_mark else None
        raise source.refuse(f"is not valid YAML: {error.problem}.", line_number) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        # PyYAML lets Python's own exceptions through, for a value such as 2027-13-01 or `!!bool maybe`.
        raise source.refuse(f"is not valid YAML: {error}.") from None
    if is_too_large:
        raise source.refuse(f"has more than the limit of {MAX_NODE_COUNT:,} values, with its aliases expanded.")
    if not isinstance(values, dict):
        raise source.refuse("is not a YAML mapping of settings.")
    return values


def _exceeds_node_count(root: yaml.Node | None) -> bool:
    nodes = [root]
    for node in nodes:  # The list grows while it is traversed.
        if len(nodes) > MAX_NODE_COUNT:
            return True
        if isinstance(node, yaml.SequenceNode):
            nodes.extend(node.value)
        elif isinstance(node, yaml.MappingNode):
            nodes.extend(child for pair in node.value for child in pair)
    return False


def _upgrade_manifest(legacy: LegacyManifest) -> Manifest:
    legacy_phases = sorted(legacy.phases.values(), key=lambda phase: phase.phasenumber)
    tasks = []
    phases = []
    for phase in legacy_phases:
        if not phase.is_scoring_only and (phase.input_data or phase.ingestion_program):
            raise _build_code_submission_error(phase.label, "is_scoring_only is false, and there is input for the code")
        if not phase.is_parallel_parent:
            task_values = phase.model_dump(include={"scoring_program", "reference_data", "input_data"})
            tasks.append(task_values | {"index": phase.phasenumber, "name": phase.label})
        if phase.parent_phasenumber is not None:
            continue
        # A parallel parent's children are its tasks.
        children = [child.phasenumber for child in legacy_phases if child.parent_phasenumber == phase.phasenumber]
        phase_values = phase.model_dump(
            include={"max_submissions", "max_submissions_per_day", "starting_kit", "public_data"}
        )
        phase_values |= {"name": phase.label, "start": phase.start_date, "tasks": children or [phase.phasenumber]}
        phase_values["hide_output"] = phase.leaderboard_management_mode == "hide_results"
        phases.append((phase.model_extra or {}) | phase_values)
    if phases:
        phases[-1]["end"] = legacy.end_date

    columns: list[dict[str, Any]] = []
    for key, column in sorted(legacy.leaderboard.columns.items(), key=lambda item: item[1].rank):
        column_values = {"index": len(columns), "key": key, "title": column.label, "sorting": column.sort}
        column_values |= {"precision": column.numeric_format, "hidden": column.hidden, "computation": column.computed}
        columns.append(column_values)
    values = {
        "title": legacy.title,
        "description": legacy.description,
        "registration_auto_approve": not legacy.has_registration,
        "terms": legacy.html.get("terms"),
        "pages": [{"title": name.capitalize(), "file": path} for name, path in legacy.html.items() if name != "terms"],
        "tasks": tasks,
        "phases": phases,
        "leaderboards": [{"columns": columns}],
    }
    return Manifest.model_validate((legacy.model_extra or {}) | values)
