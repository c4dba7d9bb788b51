"""Signing in with OpenID Connect, against a provider on loopback."""

import sys
from urllib.parse import parse_qsl, urlsplit

import pytest
from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.core import mail
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from competition.views.accounts import AccountAdapter
from tests.competition.conftest import create_signed_in_client, create_user
from tests.competition.test_backup import send_form
from tests.helpers.oidc_provider import SUBJECT, OidcProvider
from tests.helpers.organizing import get_messages
from tests.helpers.pages import Page
from tests.helpers.site_process import Site

LOGIN_URL = "/accounts/oidc/login/"
SIGNUP_URL = "/accounts/oidc/signup/"
ADDRESS = "member@example.org"
STARTUP_PROGRAM = "import sys, competition.wsgi, competition.urls; print(*sys.modules)"
FAILURE_MESSAGE = "ORCID cannot be reached, or did not confirm who you are"


@pytest.fixture
def provider(db, settings):
    with OidcProvider() as started_provider:
        configure_provider(settings, started_provider)
        yield started_provider


@pytest.fixture
def university(provider, settings):
    """A provider that gives a name and a verified address, on a site that sends mail."""
    settings.SENDS_MAIL = True
    settings.ACCOUNT_SIGNUP_FIELDS = ["username*", "email", "password1*", "password2*"]
    settings.ACCOUNT_EMAIL_VERIFICATION = "optional"
    provider.metadata["scopes_supported"] += ["profile", "email"]
    provider.claims |= {"preferred_username": "member", "email": ADDRESS, "email_verified": True}
    return provider


def configure_provider(settings, provider):
    for name, value in provider.get_environment().items():
        setattr(settings, name.removeprefix("GOLDBOARD_"), value)


def start_sign_in(client, **fields):
    """Return the parameters of the authorization request."""
    return dict(parse_qsl(urlsplit(client.post(LOGIN_URL, fields).context["authorization_url"]).query))


def sign_in(client, provider, **fields):
    return client.get(provider.authorize(start_sign_in(client, **fields)), follow=True)


def sign_in_over_http(site, provider):
    form = Page(site.url, site.http.get("/accounts/login/").text).forms[-1]
    authorization_url = Page(site.url, site.http.post(form.url, data=form.fields).text).links[-1]
    site.http.get(provider.authorize(dict(parse_qsl(urlsplit(authorization_url).query))))


def sign_up(client, provider, username="newcomer", **fields):
    assert sign_in(client, provider).request["PATH_INFO"] == SIGNUP_URL
    return client.post(SIGNUP_URL, {"username": username, **fields})


@pytest.mark.lengthy
def test_a_backup_keeps_connections_with_or_without_a_provider(site, tmp_path):
    with OidcProvider() as provider, Site(tmp_path / "off") as off_site, Site(tmp_path / "on") as on_site:
        for configured_site in (site, on_site):
            configured_site.environment |= provider.get_environment()
        site.start("web")
        sign_in_over_http(site, provider)
        assert send_form(site, SIGNUP_URL, username="newcomer") == 302
        site.run("backup", tmp_path / "first")

        off_site.run("restore", tmp_path / "first")
        imported_modules = off_site.run_program(sys.executable, "-c", STARTUP_PROGRAM).split()
        assert "competition.views.oidc" in imported_modules
        assert not {"requests", "jwt"} & set(imported_modules)
        off_site.run("backup", tmp_path / "second")

        on_site.run("restore", tmp_path / "second")
        on_site.start("web")
        sign_in_over_http(on_site, provider)
        assert "newcomer" in on_site.http.get("/accounts/").text


def test_it_is_off_by_default_and_costs_no_query(db):
    member = create_signed_in_client(create_user("member"))
    with CaptureQueriesContext(connection) as queries:
        for response in (Client().get("/accounts/login/"), Client().get("/accounts/signup/"), member.get("/accounts/")):
            assert "/oidc/" not in response.text
    assert not [query for query in queries if "socialaccount" in query["sql"]]
    for url in (LOGIN_URL, SIGNUP_URL, "/accounts/oidc/callback/"):
        assert member.get(url).status_code == member.post(url).status_code == 404


def test_a_user_without_an_address_signs_up_and_signs_in_again(provider, client):
    assert 'name="next" value="/invitations/key/"' in client.get("/accounts/login/?next=/invitations/key/").text
    assert "email" not in sign_in(client, provider, next="/invitations/key/").context["form"].fields
    assert client.post(SIGNUP_URL, {"username": "newcomer"}).url == "/invitations/key/"
    assert SUBJECT in client.get("/accounts/").text
    assert SocialAccount.objects.get().extra_data == {}

    other_client = Client()
    assert sign_in(other_client, provider, next="https://example.org/").redirect_chain == [("/", 302)]
    assert get_user(other_client).username == "newcomer"


def test_an_equal_address_or_name_never_gives_an_existing_account(university, client):
    user = create_user("member")
    EmailAddress.objects.create(user=user, email=ADDRESS, verified=True, primary=True)
    response = sign_up(client, university, "member", email=ADDRESS)
    assert response.context["form"].errors.keys() == {"username", "email"}
    assert "sign in to that account first" in response.text
    assert not get_user(client).is_authenticated

    client.post(SIGNUP_URL, {"username": "newcomer", "email": ""})
    assert (get_user(client).username, get_user(client).email) == ("newcomer", "")
    assert SocialAccount.objects.get().user != user
    assert EmailAddress.objects.get().user == user


def test_one_identity_signs_up_only_once(provider, client):
    sign_in(client, provider)
    sign_up(Client(), provider)
    assert "in another browser meanwhile" in client.post(SIGNUP_URL, {"username": "second"}).text
    assert User.objects.count() == 1


def test_the_site_confirms_an_address_itself(university, client):
    assert sign_in(client, university).context["form"].initial["email"] == ADDRESS
    client.post(SIGNUP_URL, {"username": "newcomer", "email": ADDRESS})
    assert not EmailAddress.objects.get(user=get_user(client)).verified
    assert [message.to for message in mail.outbox] == [[ADDRESS]]


def test_a_site_without_mail_stores_no_address(provider, client):
    provider.claims |= {"email": ADDRESS, "email_verified": True}
    sign_up(client, provider)
    assert get_user(client).email == ""
    assert not EmailAddress.objects.exists()


def test_sign_ups_share_the_limits_of_the_site(provider, settings, monkeypatch):
    settings.ACCOUNT_RATE_LIMITS = settings.ACCOUNT_RATE_LIMITS | {"signup": "1/m/ip"}
    Client().post("/accounts/signup/")
    assert sign_up(Client(), provider).status_code == 429
    monkeypatch.setattr(AccountAdapter, "is_open_for_signup", lambda *_: False)
    assert "Sign Up Closed" in sign_in(Client(), provider).text
    assert not User.objects.exists()


def test_a_signed_in_user_connects_and_disconnects(provider, client):
    user = create_user("member")
    member = create_signed_in_client(user)
    outsider = create_signed_in_client(create_user("outsider"))
    assert "ORCID is connected" in get_messages(sign_in(member, provider, process="connect"))
    assert "connected to another account" in get_messages(sign_in(outsider, provider, process="connect"))
    outsider.post("/accounts/", {"action": "disconnect"})
    sign_in(client, provider)
    assert get_user(client) == user
    member.post("/accounts/", {"action": "disconnect"})
    assert sign_in(Client(), provider).request["PATH_INFO"] == SIGNUP_URL


def test_an_account_without_a_password_can_set_one_or_be_deleted(provider, client):
    sign_up(client, provider)
    assert "Set a password first" in get_messages(client.post("/accounts/", {"action": "disconnect"}, follow=True))
    assert client.get("/accounts/password/", follow=True).request["PATH_INFO"] == "/accounts/password/set/"
    client.post("/accounts/", {"action": "delete", "username": "other"})
    assert User.objects.exists()
    client.post("/accounts/", {"action": "delete", "username": "newcomer"})
    assert not User.objects.exists()
    assert not SocialAccount.objects.exists()

    sign_up(client, provider)
    client.post("/accounts/password/set/", {"password1": "long enough", "password2": "long enough"})
    client.post("/accounts/", {"action": "delete", "username": "newcomer"})
    assert User.objects.get().check_password("long enough")


def test_the_same_subject_of_another_issuer_is_another_user(provider, settings):
    sign_up(Client(), provider)
    with OidcProvider() as other_provider:
        configure_provider(settings, other_provider)
        assert sign_in(Client(), other_provider).request["PATH_INFO"] == SIGNUP_URL


def test_an_inactive_account_stays_signed_out(provider, client):
    sign_up(Client(), provider)
    User.objects.update(is_active=False)
    assert sign_in(client, provider).request["PATH_INFO"] == "/accounts/inactive/"


def test_a_callback_works_once_and_only_in_the_browser_that_started_it(provider, client):
    callback_url = provider.authorize(start_sign_in(client))
    outsider = create_signed_in_client(create_user("outsider"))
    assert "started in another browser" in outsider.get(callback_url).text
    assert client.get(callback_url).url == SIGNUP_URL
    assert client.get(callback_url).status_code == 400
    assert Client(enforce_csrf_checks=True).post(LOGIN_URL).status_code == 403


def test_cancelling_at_the_provider_keeps_the_destination(provider, client):
    parameters = start_sign_in(client, next="/invitations/key/")
    page = client.get(provider.build_callback_url(parameters, error="access_denied")).text
    assert "You cancelled at ORCID" in page
    assert 'value="/invitations/key/"' in page


@pytest.mark.parametrize(
    "overrides", [{"aud": "other"}, {"iss": "https://other.example"}, {"exp": 1}, {"sub": "other"}]
)
def test_an_invalid_id_token_signs_nobody_in(provider, client, overrides):
    sign_up(Client(), provider)
    provider.id_token_overrides = overrides
    assert FAILURE_MESSAGE in sign_in(client, provider).text
    assert not get_user(client).is_authenticated


@pytest.mark.parametrize("path", ["/.well-known/openid-configuration", "/token", "/userinfo"])
@pytest.mark.parametrize("broken_response", [(503, "Down"), (200, "<p>Maintenance"), (200, "{}"), (200, "[1]")])
def test_a_broken_provider_gives_a_clear_page(provider, client, caplog, path, broken_response):
    callback_url = provider.authorize(start_sign_in(client))
    provider.broken_responses[path] = broken_response
    response = client.get(callback_url)
    assert response.status_code == 502
    assert FAILURE_MESSAGE in response.text
    assert "Signing in with ORCID failed" in caplog.text


def test_a_provider_that_is_down_affects_only_its_own_button(provider, client):
    provider.server_close()
    assert client.get("/accounts/login/").status_code == 200
    assert FAILURE_MESSAGE in client.post(LOGIN_URL).text


def test_a_subject_that_cannot_be_stored_gives_a_clear_page(provider, client):
    provider.claims["sub"] = "1" * 255
    assert FAILURE_MESSAGE in sign_in(client, provider).text


def test_a_wrong_issuer_is_named_in_the_log(provider, client, caplog):
    provider.metadata["issuer"] = "https://other.example"
    assert FAILURE_MESSAGE in client.post(LOGIN_URL).text
    assert "differs from the provider's issuer, https://other.example" in caplog.text
