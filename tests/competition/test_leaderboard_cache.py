"""Cached leaderboards are cheap, never stale, and never show one reader's details to another."""

import gzip
import re
import sqlite3
from contextlib import closing

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.cache import caches
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from competition.models import Competition
from competition.services import teams
from tests.helpers import factories
from tests.helpers.factories import submit_and_score

HOME = "/competitions/morpho/"
API = "/api/v1/competitions/morpho"
MATRIX_URL = f"{HOME}boards/seg/"
PAGE_URL = f"{HOME}boards/seg/eng/"
EXPORT_URL = f"{API}/leaderboards/seg/eng"


def get_without_csrf_token(client, url):
    return re.sub(r'token" value="\w{64}"', "", client.get(url).text)


@pytest.mark.parametrize("url", [MATRIX_URL, PAGE_URL, EXPORT_URL])
def test_an_anonymous_reader_costs_one_query_and_sees_every_change(
    alpha, beta, client, member, url, django_assert_num_queries
):
    submit_and_score(alpha)
    member.get(url)
    content = client.get(url).content
    with django_assert_num_queries(1):
        assert gzip.decompress(client.get(url, headers={"Accept-Encoding": "gzip"}).content) == content
    assert b"Alpha" in content
    for absent_text in (b"Beta", b"member", b">You<"):
        assert absent_text not in content
    submit_and_score(beta)
    assert "Beta" in client.get(url).text


@pytest.mark.parametrize("url", [MATRIX_URL, PAGE_URL, f"{PAGE_URL}?subset=final"])
def test_a_reader_gets_the_same_page_whoever_filled_the_cache(alpha, beta, member, outsider, organizer, url):
    for team in (alpha, beta):
        submit_and_score(team)
    User.objects.filter(username="outsider").update(username="<ö>")
    clients = [organizer, member, outsider, Client()]
    cached_pages = [get_without_csrf_token(client, url) for client in clients]
    for client, cached_page in zip(clients, cached_pages, strict=True):
        caches["leaderboards"].clear()
        assert get_without_csrf_token(client, url) == cached_page
    assert [">member<" in page for page in cached_pages] == [False, True, False, False]
    assert "&lt;ö&gt;" in cached_pages[2]


def test_only_its_team_and_the_organizers_get_a_link_to_a_submission(alpha, member, outsider, organizer, client):
    link = f'href="{submit_and_score(alpha).get_absolute_url()}"'
    assert [link in reader.get(PAGE_URL).text for reader in (organizer, member, outsider, client)] == [
        True,
        True,
        False,
        False,
    ]


def test_a_participant_costs_three_queries_and_sees_every_change(
    competition, alpha, beta, member, django_assert_num_queries
):
    def get_labels():
        page = member.get(PAGE_URL).text
        return [label for label in ("Beta", "You", "Organize", "Sign out") if f">{label}<" in page]

    submit_and_score(alpha)
    get_labels()
    with django_assert_num_queries(3):
        assert get_labels() == ["You", "Sign out"]
    submit_and_score(beta)
    assert get_labels() == ["Beta", "You", "Sign out"]
    user = User.objects.get(username="member")
    teams.remove_membership(alpha, user)
    assert get_labels() == ["Beta", "Sign out"]
    competition.organizers.add(user)
    assert get_labels() == ["Beta", "Organize", "Sign out"]
    User.objects.update(is_active=False)
    assert get_labels() == ["Beta"]


@pytest.mark.parametrize("url", [PAGE_URL, MATRIX_URL, EXPORT_URL, f"{EXPORT_URL}?format=csv"])
def test_an_etag_gives_304_until_the_leaderboard_changes(alpha, beta, client, member, url):
    submit_and_score(alpha)
    etags = {reader: reader.get(url)["ETag"] for reader in (client, member)}
    for reader, etag in etags.items():
        response = reader.get(url, headers={"If-None-Match": etag})
        assert (response.status_code, response.content, response["ETag"]) == (304, b"", etag)
    submit_and_score(beta)
    for reader, etag in etags.items():
        assert "Beta" in reader.get(url, headers={"If-None-Match": etag}).text


def test_an_etag_hides_no_change_of_reader_and_no_message(competition, alpha, client, member):
    submit_and_score(alpha)
    assert member.get(PAGE_URL, headers={"If-None-Match": client.get(PAGE_URL)["ETag"]}).status_code == 200
    headers = {"If-None-Match": member.get(PAGE_URL)["ETag"]}
    member.post(f"{HOME}team/", {"action": "leave"})
    assert "only an organizer" in member.get(PAGE_URL, headers=headers).text
    assert member.get(PAGE_URL, headers=headers).status_code == 304
    competition.organizers.add(User.objects.get(username="member"))
    assert ">Organize<" in member.get(PAGE_URL, headers=headers).text


def test_unknown_parameters_do_not_reach_the_cached_page(alpha, client):
    submit_and_score(alpha)
    page = client.get(f"{PAGE_URL}?junk=marker&sort=marker&page=99").text
    assert "marker" not in page
    assert client.get(PAGE_URL).text == page


@pytest.mark.parametrize("url", [PAGE_URL, EXPORT_URL])
def test_a_draft_that_an_organizer_has_cached_stays_hidden(competition, organizer, outsider, client, url):
    Competition.objects.update(draft=True)
    assert [reader.get(url).status_code for reader in (organizer, outsider, client)] == [200, 404, 404]


def test_the_sign_out_button_of_a_cached_page_works(alpha, client):
    client.get(PAGE_URL)
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(User.objects.get(username="member"))
    token = re.search(r'token" value="(\w+)"', browser.get(PAGE_URL).text)[1]
    assert browser.post("/accounts/logout/", {"csrfmiddlewaretoken": token}).status_code == 302
    assert "Sign in" in browser.get(PAGE_URL).text


def test_an_expired_session_gets_the_anonymous_page(member):
    Session.objects.update(expire_date=timezone.now())
    assert "Sign in" in member.get(PAGE_URL).text


@pytest.mark.django_db(transaction=True)
def test_leaderboards_and_the_health_check_respond_while_sqlite_is_locked_for_writing(alpha, client, member):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite has a database-wide write lock.")
    submit_and_score(alpha)
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        for url in ["/healthz", HOME, PAGE_URL, MATRIX_URL, EXPORT_URL] * 2:
            assert [reader.get(url).status_code for reader in (client, member)] == [200, 200]


@pytest.mark.parametrize("is_revealed", [False, True])
def test_query_counts_do_not_grow_with_the_test_sets(db, client, tmp_path, is_revealed):
    query_counts = []
    for language_count in (2, 7):
        slug = f"size{language_count}"
        codes = [f"l{index}" for index in range(language_count)]
        toml = f'slug = "{slug}"\ntitle = "Sized"\n{factories.PHASE}{factories.TRACK}'
        toml += "".join(factories.LANGUAGE.format(code=code) for code in codes)
        competition = factories.load_competition(tmp_path, toml)
        team = teams.create_team(competition, "Alpha")
        for code in codes:
            submit_and_score(team, language=code)
        if is_revealed:
            factories.reveal_competition(competition)
        counts = {}
        for url in (HOME, f"{HOME}data/", API, MATRIX_URL, f"{MATRIX_URL}l0/"):
            caches["leaderboards"].clear()
            with CaptureQueriesContext(connection) as queries:
                assert codes[-1] in client.get(url.replace("morpho", slug)).text
            counts[url] = len(queries)
        query_counts.append(counts)
    assert query_counts[0] == query_counts[1]
