"""A task's options: declared once, then parsed from Python, the command line or competition.toml."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, ValidationError
from pydantic_core import CoreSchema, core_schema

from scoring.errors import Refused, quote_text
from scoring.files import FileLike, Source, read_raw_source, read_source
lazy from scoring.packing import read_packed_source


@dataclass(frozen=True)
class File:
    """Marks an option that names a file: `grammar: Annotated[Source | None, File(secret=True)] = None`.

    Participants can download a track's files, except the secret ones, which are hidden like gold.
    """

    secret: bool = False
    packed: bool = False
    """Whether the format is itself an archive, as .npz is. The task then receives the file without unpacking."""
    directory: bool = False
    """Whether it may be a directory or an archive. The task receives its files as `scoring.packing` packs them."""
    may_be_offered: bool = False
    """Whether organizers may list this secret file among the downloads all the same."""

    def __get_pydantic_core_schema__(self, _type: object, _handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.with_info_plain_validator_function(self._read_file)

    def _read_file(self, file: FileLike | None, info: core_schema.ValidationInfo) -> Source | None:
        if file is None:
            return None
        if not isinstance(file, PathLike | Source | Iterable):
            raise ValueError("should be the path of a file")
        if self.directory:
            return read_packed_source(file, info.field_name or "option")
        read = read_raw_source if self.packed else read_source
        return read(file, info.field_name or "option")


class Options(BaseModel):
    """The base of a task's options. A subclass declares a field for each, with a default and a description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, and raise `Refused` for the first invalid one."""
        try:
            return cls.model_validate(values)
        except ValidationError as validation_error:
            error = validation_error.errors()[0]
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, Refused):
            raise cause
        name = quote_text(".".join(map(str, error["loc"])))
        if error["type"] == "extra_forbidden":
            raise Refused(f"there is no option {name}. The options are: {', '.join(cls.model_fields) or 'none'}.")
        raise Refused(f"option {name}: {error['msg'].removeprefix('Value error, ')}.")

    @classmethod
    def get_file_options(cls) -> dict[str, File]:
        """Return the `File` marker of each option that names a file."""
        fields = cls.model_fields.items()
        return {name: marker for name, field in fields for marker in field.metadata if isinstance(marker, File)}

    def get_changed_values(self) -> Iterator[tuple[str, Any]]:
        """Yield the name and value of each option that differs from its default."""
        for name, value in self:
            if value != type(self).model_fields[name].default:
                yield name, value
