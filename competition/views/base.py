"""Request types and helper functions that the views share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from competition import visibility
from competition.models import Competition
from scoring import Refused

MAX_ID_DIGITS = 18
"""A longer number may overflow the database's 64-bit integers."""


class UserRequest(HttpRequest):
    """A request whose user may be anonymous."""

    user: visibility.AnyUser


class AuthenticatedRequest(HttpRequest):
    """A request that has passed `login_required`."""

    user: User


def get_site_context(request: HttpRequest) -> dict[str, Any]:
    """Return the context variables that every template gets. This is a context processor."""
    return {"sends_mail": settings.SENDS_MAIL, "oidc_name": settings.OIDC_NAME if settings.OIDC_ISSUER else None}


def render_competition_page(
    request: UserRequest | AuthenticatedRequest,
    competition: Competition,
    template_name: str,
    status: int = 200,
    **context: Any,
) -> HttpResponse:
    """Render a template that extends competition_base.html, adding the context of its navigation."""
    if "team" not in context:
        context["team"] = visibility.get_team(request.user, competition)
    if "is_organizer" not in context:
        context["is_organizer"] = visibility.is_organizer(request.user, competition)
    navigation_context = {"competition": competition, "pages": competition.pages.defer("text")}
    return render(request, template_name, navigation_context | context, status=status)


@contextmanager
def report_errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """Turn a `Refused` raised in the block into an error message on the next page."""
    try:
        yield
    except Refused as error:
        messages.error(request, str(error))


def paginate[T](request: HttpRequest, object_list: Sequence[T] | QuerySet[Any, T], per_page: int) -> Page[T]:
    """Return the page that the query parameter `page` names. partials/pagination.html expects it as `page_obj`."""
    return Paginator(object_list, per_page).get_page(request.GET.get("page"))


def parse_id(text: str | None) -> int:
    """Parse a primary key from a form or query parameter. Invalid text gives 0, which matches no row."""
    if text and text.isdecimal() and len(text) <= MAX_ID_DIGITS:
        return int(text)
    return 0
