"""The site's OpenID Connect provider, as django-allauth sees it.

This module imports `requests`, and is loaded only when someone signs in through the provider.
"""

import logging
from functools import cached_property
from http import HTTPStatus
from typing import Any

from allauth.account.models import EmailAddress
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount, SocialApp
from allauth.socialaccount.providers.base import AuthError
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from requests import RequestException

logger = logging.getLogger(__name__)

REQUIRED_METADATA_URLS = ("issuer", "authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
MAX_SUBJECT_LENGTH = 191
"""The length of allauth's column."""


class ProtocolAdapter(OpenIDConnectOAuth2Adapter):
    @cached_property
    def openid_config(self) -> dict[str, Any]:
        """The provider's metadata. allauth does not validate it."""
        with SocialAccountAdapter().get_requests_session() as session:
            response = session.get(f"{settings.OIDC_ISSUER}/.well-known/openid-configuration")
        response.raise_for_status()
        metadata = response.json()
        for name in REQUIRED_METADATA_URLS:
            if not isinstance(metadata, dict) or not str(metadata.get(name)).startswith(("https://", "http://")):
                raise OAuth2Error(f"The metadata of GOLDBOARD_OIDC_ISSUER has no valid {name}.")
        if metadata["issuer"].rstrip("/") != settings.OIDC_ISSUER:
            raise OAuth2Error(f"GOLDBOARD_OIDC_ISSUER differs from the provider's issuer, {metadata['issuer']}.")
        return metadata

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return request.build_absolute_uri(reverse("oidc_callback"))


class Provider(OpenIDConnectProvider):
    @cached_property
    def protocol_adapter(self) -> ProtocolAdapter:
        return ProtocolAdapter(self.request, self.app.provider_id)

    def get_oauth2_adapter(self, request: HttpRequest) -> ProtocolAdapter:
        return self.protocol_adapter

    def get_scope_from_request(self, request: HttpRequest) -> list[str]:
        """Return the scopes that the site can use and the provider supports. ORCID has only `openid`."""
        optional_scopes = ["profile", "email"] if settings.SENDS_MAIL else ["profile"]
        supported_scopes = self.protocol_adapter.openid_config.get("scopes_supported") or optional_scopes
        return ["openid", *(scope for scope in optional_scopes if scope in supported_scopes)]

    def extract_uid(self, data: dict[str, Any]) -> str:
        """Return the subject, after the check that OpenID Connect Core requires in section 5.3.2."""
        userinfo = data["userinfo"]
        subject = data.get("id_token", {}).get("sub")
        if not subject or not isinstance(userinfo, dict) or userinfo.get("sub") != subject:
            raise OAuth2Error("The ID token and the UserInfo response do not name the same subject.")
        uid = super().extract_uid(data)
        if len(uid) > MAX_SUBJECT_LENGTH:
            raise OAuth2Error(f"The subject is longer than the limit of {MAX_SUBJECT_LENGTH} characters.")
        return uid

    def extract_extra_data(self, data: dict[str, Any]) -> dict[str, Any]:
        """Store no claims: the subject is enough to sign in."""
        return {}

    def extract_common_fields(self, data: dict[str, Any]) -> dict[str, Any]:
        """Return the values that prefill the sign-up form."""
        fields = super().extract_common_fields(data)
        return {"username": fields["username"], "email": fields["email"] if settings.SENDS_MAIL else None}

    def extract_email_addresses(self, data: dict[str, Any]) -> list[EmailAddress]:
        """Return none. An address counts only once the user has entered it, and the site has confirmed it."""
        return []

    def cleanup_email_addresses(self, email: str | None, addresses: list[EmailAddress], **options: Any) -> str | None:
        """Return `email` if it is valid, without adding it to `addresses`."""
        return super().cleanup_email_addresses(email, [], **options)


class SocialAccountAdapter(DefaultSocialAccountAdapter):
    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> Provider:
        return build_provider(request)

    def get_connect_redirect_url(self, request: HttpRequest, socialaccount: SocialAccount) -> str:
        return reverse("account")

    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: Provider,
        error: str | None = None,
        exception: Exception | None = None,
        extra_context: dict[str, Any] | None = None,
    ) -> None:
        state = (extra_context or {}).get("state")
        next_url = state.get("next", "") if state else ""
        if error == AuthError.CANCELLED:
            response = _render_error_page(request, "cancelled", HTTPStatus.OK, next_url)
        elif state is None and exception is None:
            response = _render_error_page(request, "expired", HTTPStatus.BAD_REQUEST, next_url)
        else:
            response = _report_failure(request, exception or OAuth2Error(request.GET.get("error")), next_url)
        raise ImmediateHttpResponse(response)


def build_provider(request: HttpRequest) -> Provider:
    # Subjects are unique only within one issuer. With it as the provider's id, another issuer matches no account.
    app = SocialApp(
        provider=Provider.id,
        provider_id=settings.OIDC_ISSUER,
        name=settings.OIDC_NAME,
        client_id=settings.OIDC_CLIENT_ID,
        secret=settings.OIDC_CLIENT_SECRET,
        settings={"oauth_pkce_enabled": True},
    )
    return Provider(request, app)


def start_authorization(request: HttpRequest) -> HttpResponse:
    """Return a redirect to the provider, or an error page if its metadata cannot be read."""
    try:
        return build_provider(request).redirect_from_request(request)
    except (OAuth2Error, RequestException) as error:
        return _report_failure(request, error, request.POST.get("next", ""))


def finish_authorization(request: HttpRequest) -> HttpResponse:
    """Exchange the provider's code, and then sign in, connect the identity, or redirect to the sign-up form."""
    return OAuth2CallbackView.adapter_view(build_provider(request).protocol_adapter)(request)


def _report_failure(request: HttpRequest, error: Exception, next_url: str) -> HttpResponse:
    logger.warning("Signing in with %s failed: %r", settings.OIDC_NAME, error)
    return _render_error_page(request, "failed", HTTPStatus.BAD_GATEWAY, next_url)


def _render_error_page(request: HttpRequest, cause: str, status: HTTPStatus, next_url: str) -> HttpResponse:
    return render(request, "socialaccount/error.html", {"cause": cause, "next_url": next_url}, status=status)
