from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponseBase
from django.views.decorators.cache import never_cache

from competition import visibility
from competition.selectors import get_competition_or_404
from competition.views.base import AuthenticatedRequest

type View = Callable[..., HttpResponseBase]


def organizer_required(view: View) -> View:
    """Restrict `view` to the competition's organizers, and pass it the competition in place of its slug."""

    @login_required
    @never_cache
    @wraps(view)
    def wrapper(request: AuthenticatedRequest, slug: str, **url_kwargs: Any) -> HttpResponseBase:
        competition = get_competition_or_404(slug, request.user)
        if not visibility.is_organizer(request.user, competition):
            raise Http404
        return view(request, competition, **url_kwargs)

    return wrapper
