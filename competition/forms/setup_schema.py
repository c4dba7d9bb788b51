"""Choose the node, and the form field, for each setting of a pydantic model from its type."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, TypeAliasType, get_args, get_origin

from django import forms
from django.utils.text import capfirst
from pydantic import AwareDatetime, BaseModel
from pydantic.fields import FieldInfo

from competition.forms import setup_fields as fields
from competition.forms.setup_nodes import Collection, Node, Row, Table, Value
from competition.importing.schema import Marker, Section
from scoring.options import File, Options
lazy from competition.forms.setup_base import SettingsForm

MAX_DEPTH = 8
"""Deeper settings are edited as TOML values. A plug-in's model may be recursive."""
SCALAR_FIELDS: dict[Any, type[forms.Field]] = {int: forms.IntegerField, float: forms.FloatField, str: fields.TextField}
SCALAR_VALUE_TYPES: dict[Any, Any] = {int: int, float: int | float, str: str}


class Choices(dict[Any, str]):
    """In place of an annotation: the values that a setting may have on this site, with their labels."""


@dataclass(frozen=True)
class Setting:
    """What a schema declares about one key, and the `value` that competition.toml gives it, if any."""

    name: str
    """The name of its form field, or the prefix of the names of its parts."""
    label: str
    annotation: Any
    value: Any = None
    help_text: str = ""
    default: Any = None
    metadata: tuple[Any, ...] = ()
    is_optional: bool = False
    is_inherited: bool = False
    """Whether an absent value comes from another table, so that the schema's default may not apply."""

    def unwrap(self) -> Self:
        """Return the setting with a bare annotation: without aliases, `Annotated` and `| None`."""
        arguments = get_args(self.annotation)
        if isinstance(self.annotation, TypeAliasType):
            return replace(self, annotation=self.annotation.__value__).unwrap()
        if get_origin(self.annotation) is Annotated:
            titles = [item.title for item in arguments if isinstance(item, FieldInfo) and item.title]
            label = titles[0] if titles else self.label
            return replace(self, annotation=arguments[0], metadata=self.metadata + arguments[1:], label=label).unwrap()
        if isinstance(self.annotation, UnionType) and len(arguments) == 2 and NoneType in arguments:
            annotation = next(argument for argument in arguments if argument is not NoneType)
            return replace(self, annotation=annotation, is_optional=True).unwrap()
        return self

    @property
    def is_path(self) -> bool:
        return any(marker is Marker.PATH or isinstance(marker, File) for marker in self.metadata)

    @property
    def is_model(self) -> bool:
        return isinstance(self.annotation, type) and issubclass(self.annotation, BaseModel)

    def has_value_of_type(self, value_type: Any) -> bool:
        """Return whether the value is absent or a `value_type`. Validators may accept other notations too."""
        return self.value is None or isinstance(self.value, value_type)


def build_children(
    form: SettingsForm, parent: Setting, model_fields: Mapping[str, FieldInfo], overrides: Mapping[str, Any]
) -> dict[str, Node]:
    """Return a node for each of `model_fields` of the table `parent`. `overrides` replaces annotations, by key."""
    children = {}
    for field_name, info in model_fields.items():
        key = info.alias or field_name
        setting = Setting(
            name=f"{parent.name}.{key}" if parent.name else key,
            label=info.title or capfirst(key.replace("_", " ")),
            annotation=overrides.get(key, info.annotation),
            value=(parent.value or {}).get(key),
            help_text=info.description or "",
            default=None if info.is_required() or info.default_factory else info.default,
            metadata=tuple(info.metadata),
            is_inherited=parent.is_inherited,
        )
        if setting.annotation is not Options or setting.value:  # The base class has no options.
            children[key] = build_node(form, setting)
    return children


def build_node(form: SettingsForm, setting: Setting) -> Node:
    setting = setting.unwrap()
    if setting.name.count(".") < MAX_DEPTH and not setting.is_path:
        if setting.is_model and setting.has_value_of_type(dict):
            return _build_table(form, setting)
        if collection := _build_collection(form, setting):
            return collection
    return Value(form, setting.name, _build_field(setting), setting.value)


def _build_table(form: SettingsForm, setting: Setting) -> Table:
    is_options = issubclass(setting.annotation, Options)
    if is_options and form.inherits_options:
        setting = replace(setting, is_inherited=True)
    overrides = form.annotation_overrides if issubclass(setting.annotation, Section) else {}
    children = build_children(form, setting, setting.annotation.model_fields, overrides)
    table = Table(form, setting.label, children, setting.help_text)
    table.is_collapsed = is_options and form.inherits_options and not setting.value
    if setting.is_optional:
        table.add_switch(f"{setting.name}:enabled", is_on=setting.value is not None)
    return table


def _build_collection(form: SettingsForm, setting: Setting) -> Collection | None:
    """Return the rows of a dict, or of a list of tables or paths. Return None for any other setting."""
    noun = setting.label.lower().removesuffix("s")
    arguments = get_args(setting.annotation)
    is_keyed = get_origin(setting.annotation) is dict and bool(arguments)
    if is_keyed and setting.has_value_of_type(dict):
        item = Setting("", "Value", arguments[1]).unwrap()
        values = setting.value or {}
    elif (item_annotation := _get_item_annotation(setting)) and setting.has_value_of_type(list):
        item = Setting("", "File", item_annotation).unwrap()
        values = dict(enumerate(setting.value or []))
        if not (item.is_model or item.is_path):
            return None
    else:
        return None
    if item.is_model:
        noun = item.annotation.model_config.get("title") or noun

    rows = []
    for index, (key, value) in enumerate([*values.items(), (None, None)]):
        name = f"{setting.name}.{'new' if key is None else index}"
        # A string in a list of tables is short for a table with only the first key.
        is_shorthand = item.is_model and isinstance(value, str)
        if is_shorthand:
            value = {next(iter(item.annotation.model_fields)): value}
        node = build_node(form, replace(item, name=name, value=value, label="" if item.is_model else item.label))
        rows.append(Row(form, name, node, key, is_keyed, expanded_value=value if is_shorthand else None))
    return Collection(form, setting.label, rows, setting.help_text, noun)


def _get_item_annotation(setting: Setting) -> Any:
    """Return `T` of `list[T]` or `tuple[T, ...]`, and None for any other type."""
    arguments = get_args(setting.annotation)
    origin = get_origin(setting.annotation)
    if arguments and (origin is list or (origin is tuple and arguments[-1] is Ellipsis)):
        return arguments[0]
    return None


def _build_field(setting: Setting) -> forms.Field:
    common: dict[str, Any] = {
        "label": setting.label,
        "help_text": setting.help_text,
        "initial": setting.value,
        "required": False,  # The schema decides that, once it is known whether the field's table exists.
    }
    default = None if setting.is_inherited else setting.default
    annotation = setting.annotation

    if setting.is_path and setting.has_value_of_type(str):
        return fields.PathField(**common)
    if annotation in (datetime, AwareDatetime) and setting.has_value_of_type(datetime):
        return fields.ZonedTimeField(is_deadline=Marker.DEADLINE in setting.metadata, **common)
    if annotation is bool and default is not None and setting.has_value_of_type(bool):
        return forms.BooleanField(**common | {"initial": default if setting.value is None else setting.value})
    if (labels := _get_choice_labels(annotation)) is not None and setting.has_value_of_type(str | int):
        if setting.value is not None:
            labels.setdefault(setting.value, str(setting.value))
        empty_label = "Default" if annotation is bool or setting.is_inherited else "—"
        return fields.OptionalChoiceField(labels, empty_label if default is None else f"Default ({default})", **common)

    field = _build_typed_field(setting, common)
    if field is None:
        return fields.TomlValueField(**common | {"help_text": f"{setting.help_text} Write it as a TOML value."})
    if default is not None:
        field.widget.attrs["placeholder"] = str(field.prepare_value(default))
    return field


def _get_choice_labels(annotation: Any) -> dict[Any, str] | None:
    if isinstance(annotation, Choices):
        return dict(annotation)
    if annotation is bool:
        return {True: "Yes", False: "No"}
    if get_origin(annotation) is Literal:
        return {value: str(value) for value in get_args(annotation)}
    return None


def _build_typed_field(setting: Setting, common: dict[str, Any]) -> forms.Field | None:
    """Return the field for a number, a text or a list of those. Return None for any other setting."""
    if isinstance(setting.annotation, type) and setting.annotation in SCALAR_FIELDS:
        if not setting.has_value_of_type(SCALAR_VALUE_TYPES[setting.annotation]):
            return None
        is_long = Marker.LONG_TEXT in setting.metadata or "\n" in str(setting.value)
        return SCALAR_FIELDS[setting.annotation](widget=forms.Textarea({"rows": 4}) if is_long else None, **common)

    item_type = Setting("", "", _get_item_annotation(setting)).unwrap().annotation
    if not (isinstance(item_type, type) and item_type in SCALAR_FIELDS and setting.has_value_of_type(list)):
        return None
    if any("," in str(item) or not isinstance(item, SCALAR_VALUE_TYPES[item_type]) for item in setting.value or []):
        return None
    if "comma" not in setting.help_text:
        common = common | {"help_text": f"{setting.help_text} Separate them with commas."}
    return fields.CommaSeparatedField(SCALAR_FIELDS[item_type](), **common)
