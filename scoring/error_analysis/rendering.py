"""The Jinja2 environment of the templates, and the pagination that they share."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import Any

import jinja2

from scoring.error_analysis import arc_layout, evidence, tree_layout
from scoring.error_analysis.typography import detect_direction
from scoring.errors import format_count

type PageLink = Callable[[int], str]
"""Returns the URL of a page, given its number."""


@dataclass(frozen=True)
class Pagination:
    number: int
    page_count: int
    page_size: int
    link: PageLink

    @classmethod
    def build(cls, requested_number: int, item_count: int, page_size: int, link: PageLink) -> Pagination:
        """Return the requested page, or the nearest one that exists."""
        page_count = max(1, ceil(item_count / page_size))
        return cls(min(max(requested_number, 1), page_count), page_count, page_size, link)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.page_size

    @property
    def item_slice(self) -> slice:
        return slice(self.start, self.start + self.page_size)

    def list_linked_numbers(self) -> list[int]:
        numbers = {1, self.number - 1, self.number, self.number + 1, self.page_count}
        return sorted(number for number in numbers if 1 <= number <= self.page_count)

    def get_url(self, number: int) -> str:
        """Return a page's URL, with a fragment that scrolls to the list of items."""
        return f"{self.link(number).partition('#')[0]}#items"


def render_template(name: str, /, **context: Any) -> str:
    return _get_environment().get_template(name).render(context)


@cache
def compile_template(source: str) -> jinja2.Template:
    """Compile a task's own template. It can import the macros of the built-in ones."""
    return _get_environment().from_string(source)


def _encode_data_uri(svg: str) -> str:
    """Return a data URI for `svg`. As an image, it is exempt from the page's policy against inline styles."""
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


def _format_number(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value == round(value) else f"{value:,.2f}"


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("scoring.error_analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "data_uri": _encode_data_uri,
        "direction": detect_direction,
        "format_count": format_count,
        "number": _format_number,
    }
    environment.globals |= {
        "layout": evidence,
        "lay_out_arcs": arc_layout.lay_out_arcs,
        "lay_out_trees": tree_layout.lay_out_trees,
    }
    return environment
