"""The form field for each type of value that a schema can declare. Each cleans to a TOML value, or None if empty."""

import re
import tomllib
import zoneinfo
from datetime import date, datetime, time, timezone
from functools import cache
from typing import Any

import tomlkit
from django import forms
from django.core.files.uploadedfile import UploadedFile

from competition.importing.file_sources import MAX_PATH_LENGTH

ANYWHERE_ON_EARTH = "-12:00"
FIXED_ZONES = {ANYWHERE_ON_EARTH: "Anywhere on Earth (UTC−12)", "+00:00": "UTC"}
REGION_PATTERN = re.compile(r"(Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/")
MAX_LITERAL_LENGTH = 5000


class TextField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(strip=False, empty_value=None, **kwargs)

    def to_python(self, value: Any) -> str | None:
        text = super().to_python(value)
        return text and text.replace("\r\n", "\n")


class OptionalChoiceField(forms.TypedChoiceField):
    """Chooses one of `labels`' keys, which need not be strings, or nothing."""

    def __init__(self, labels: dict[Any, str], empty_label: str, **kwargs: Any) -> None:
        values_by_text = {str(value): value for value in labels}
        choices = {"": empty_label} | {str(value): label for value, label in labels.items()}
        super().__init__(choices=choices, coerce=values_by_text.get, empty_value=None, **kwargs)


class CommaSeparatedField(forms.CharField):
    """A list of the values that `item_field` accepts."""

    def __init__(self, item_field: forms.Field, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.item_field = item_field

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[Any] | None:
        texts = [text.strip() for text in super().clean(value).split(",")]
        return [self.item_field.clean(text) for text in texts if text] or None


class TomlValueField(forms.CharField):
    """Any value, in TOML's notation. It serves the types that have no field of their own."""

    def __init__(self, initial: Any, **kwargs: Any) -> None:
        text = None
        if initial is not None:
            array = tomlkit.array()  # Inside an array, tables are written inline.
            array.append(initial)
            text = array.as_string()[1:-1]
        super().__init__(initial=text, max_length=MAX_LITERAL_LENGTH, **kwargs)

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        if not text:
            return None
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except ValueError, RecursionError:
            raise forms.ValidationError('Write a TOML value, such as 3, "text", [1, 2] or { name = 1 }.') from None


class CompoundWidget(forms.MultiWidget):
    """Several inputs, of which the field's label names the first."""

    def id_for_label(self, id_: str) -> str:
        return f"{id_}_0"


class ZonedTimeWidget(CompoundWidget):
    def __init__(self, label: str, zones: dict[str, str], default_time: time) -> None:
        widgets = [
            forms.DateInput({"type": "date"}, "%Y-%m-%d"),
            forms.TimeInput({"type": "time", "step": "1", "aria-label": f"{label}: time"}, "%H:%M:%S"),
            forms.Select({"aria-label": f"{label}: time zone"}, list(zones.items())),
        ]
        super().__init__(widgets)
        self.default_time = default_time

    def decompress(self, value: datetime | None) -> list[Any]:
        if value is None:
            return [None, self.default_time, ANYWHERE_ON_EARTH]
        return [value.date(), value.time(), f"{value:%:z}"]


class ZonedTimeField(forms.MultiValueField):
    """A date, a time and a zone. Without a time, a deadline is at the end of its day, and any other at the start."""

    def __init__(self, label: str, initial: datetime | None, is_deadline: bool, **kwargs: Any) -> None:
        self.default_time = time(23, 59, 59) if is_deadline else time.min
        zones = dict(FIXED_ZONES)
        if initial:
            zones.setdefault(f"{initial:%:z}", f"UTC{initial:%:z}")
        zones |= {name: name.replace("_", " ") for name in _list_zone_names()}
        fields = [forms.DateField(), forms.TimeField(), forms.ChoiceField(choices=zones)]
        widget = ZonedTimeWidget(label, zones, self.default_time)
        super().__init__(fields, label=label, initial=initial, widget=widget, **kwargs)

    def compress(self, data_list: list[Any]) -> datetime | None:
        if not data_list or data_list[0] is None:
            return None
        day: date = data_list[0]
        time_of_day = self.default_time if data_list[1] is None else data_list[1]
        zone_name = data_list[2] or ANYWHERE_ON_EARTH
        zone = zoneinfo.ZoneInfo(zone_name) if "/" in zone_name else datetime.strptime(zone_name, "%z").tzinfo
        local_time = datetime.combine(day, time_of_day, zone)
        # TOML has only fixed offsets.
        return local_time.replace(tzinfo=timezone(local_time.utcoffset()))  # type: ignore[arg-type]


@cache
def _list_zone_names() -> list[str]:
    return sorted(filter(REGION_PATTERN.match, zoneinfo.available_timezones()))


class PathWidget(CompoundWidget):
    def __init__(self, label: str) -> None:
        path_input = forms.TextInput({"list": "stored-paths", "placeholder": "Choose a stored file, or upload one"})
        super().__init__([path_input, forms.FileInput({"aria-label": f"{label}: upload a file"})])

    def decompress(self, value: str | None) -> list[Any]:
        return [value, None]


class PathField(forms.MultiValueField):
    """The path of a stored file, or an uploaded file, which takes precedence."""

    def __init__(self, label: str, **kwargs: Any) -> None:
        fields = [forms.CharField(max_length=MAX_PATH_LENGTH), forms.FileField()]
        super().__init__(fields, label=label, widget=PathWidget(label), **kwargs)

    def compress(self, data_list: list[Any]) -> UploadedFile | str | None:
        if not data_list:
            return None
        path, file = data_list
        return file or path or None


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class MultipleFileField(forms.FileField):
    widget = MultipleFileInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        for file in data or []:
            if not file.size:
                raise forms.ValidationError(f"{file.name} is empty.")
        return list(data or [])
