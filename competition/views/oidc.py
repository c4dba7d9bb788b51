"""Signing in with OpenID Connect. Each view responds with 404 unless a provider is configured."""

from collections.abc import Callable
from functools import wraps

from allauth.decorators import rate_limit
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST
lazy from allauth.socialaccount import views as social_views

lazy from competition import oidc

type View = Callable[[HttpRequest], HttpResponse]


def provider_required(view: View) -> View:
    @never_cache
    @wraps(view)
    def wrapper(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        return view(request)

    return wrapper


@provider_required
@require_POST
@rate_limit(action="login")
def start_sign_in(request: HttpRequest) -> HttpResponse:
    """Send the browser to the provider, by a page that refreshes at once.

    Chromium applies the CSP's `form-action` to every redirect after a form, and a provider may redirect to any host.
    """
    response = oidc.start_authorization(request)
    if isinstance(response, HttpResponseRedirect):
        return render(request, "socialaccount/redirect.html", {"authorization_url": response.url})
    return response


@provider_required
@require_GET
def finish_sign_in(request: HttpRequest) -> HttpResponse:
    return oidc.finish_authorization(request)


@provider_required
@rate_limit(action="signup")
def sign_up(request: HttpRequest) -> HttpResponse:
    """Ask a new user for a name, after the provider has identified them."""
    if request.user.is_authenticated:
        return redirect("account")
    return social_views.signup(request)
