"""The base class of the site's forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from django import forms

from competition.exceptions import get_http_status
from scoring import Refused


class BaseForm(forms.Form):
    """A form that can also show an error raised by a service. `status` is the HTTP status of its page."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.status: int = HTTPStatus.OK

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Turn a `Refused` raised in the block into a non-field error, and set `status` from it."""
        try:
            yield
        except Refused as error:
            self.add_error(None, str(error))
            self.status = get_http_status(error)
