"""Two installs that differ only in final gold must give the same responses until the reveal."""

import re

import pytest
from allauth.account.models import EmailAddress
from django.core import mail
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.urls import resolve

from competition.services import administration, corrections, teams
from tests.competition.conftest import create_signed_in_client, create_user
from tests.competition.test_api import create_api_client, post_submission
from tests.helpers import factories
from tests.helpers.pages import list_routes

# Other boundaries, fewer words, and a word that the first does not have.
OTHER_GOLD = factories.GOLD | {"final": ["pl ay ed", "red o", "sp are"]}
TREES = [f"(TOP (S (NP (DT the) (NN dog{number})) (VP (VBZ barks)) (. .)))" for number in range(3)]
# Other brackets, a trace, and tags that change which words are deleted.
OTHER_TREES = [*TREES[:2], "(TOP (FRAG (, the) (NP (-NONE- *)) (X (NN dog2) (NN barks) (NN .))))"]
SUBSET_LISTS = 'subsets = { sample = "one.txt", public = "two.txt", final = "three.txt" }\n'
TOML = 'pages = ["rules.txt"]\npublish_submissions = true\n' + factories.TOML
TOML += '[tracks.overall]\nmetrics = ["f_measure", "recall"]\ngroups = { small = ["fin"] }\n'
TOML += f'[[tracks]]\nslug = "trees"\ntask = "parsing"\n[tracks.languages.eng]\ngold = "trees.txt"\n{SUBSET_LISTS}'
TOML += '[[tracks]]\nslug = "next"\ntask = "prediction"\noptions = { grammar = "grammar.txt" }\n'
TOML += f'[tracks.languages.eng]\ninput = "prefixes.txt"\ngold = "symbols.txt"\n{SUBSET_LISTS}'
# The grammars agree on what follows the sample's prefix, and on nothing else.
GRAMMARS = [
    'S: "a" "x" [4] | "b" "x" [2] | "b" "y" [1] | "c" "x" [3] ;',
    'S: "a" "x" [4] | "b" "x" [3] | "c" "x" [1] | "c" "y" [2] ;',
]
FIRST_SECRETS = {
    "gold": factories.GOLD,
    "trees": factories.join_lines(TREES),
    "symbols": "x\nx\nx\n",
    "grammar": GRAMMARS[0],
}
SECOND_SECRETS = {
    "gold": OTHER_GOLD,
    "trees": factories.join_lines(OTHER_TREES),
    "symbols": "x\nx\ny\n",
    "grammar": GRAMMARS[1],
}
SHARED_FILES = {"one": "1", "two": "2", "three": "3", "prefixes": "a\nb\nc\n", "rules": "# Rules\nBe fair."}
UPLOADS = [
    ("seg", factories.GOOD_IN_PUBLIC),
    ("seg", factories.PERFECT),
    ("seg", factories.PERFECT.replace(b"play ed\n", b"")),
    ("trees", factories.join_lines(TREES).encode()),
    ("trees", factories.join_lines([*TREES[:2], "(S (DT the) (NN dog2) (VBZ barks))"]).encode()),
    ("trees", factories.join_lines([*TREES[:2], "(S (DT the"]).encode()),
    ("next", b"x\nx\ny\n"),
]
HOME = "/competitions/morpho/"
API = "/api/v1/competitions/morpho"
TIMES = r"\d+ \w{3} \d{4}, \d\d:\d\d UTC|\d{4}-\d\d-\d\dT[\d:.]+Z"
TOKENS = r'name="csrfmiddlewaretoken" value="\w+"|gb_[\w-]+'
COMMITMENTS = r'(?<=_hash": ")\w{64}|(?<=<dd><code>)\w{64}'
RANDOM_TEXT = re.compile(f"{TIMES}|{TOKENS}|{COMMITMENTS}")
ACCOUNT_PATHS = [
    "",
    "all/",
    "signup/",
    "login/",
    "inactive/",
    "email/",
    "email/confirm/x/",
    "oidc/login/",
    "oidc/callback/",
    "oidc/signup/",
    "password/",
    "password/set/",
    "password/reset/",
    "password/reset/sent/",
    "password/reset/done/",
    "password/reset/key/1-x/",
]
ORGANIZER_PATHS = [
    "",
    "preview/",
    "news/",
    "log/",
    "teams/",
    "teams/export/",
    "teams/1/",
    "setup/general/",
    "setup/tracks/",
    "setup/new-track/",
    "setup/tracks/seg/",
    "setup/tracks/seg/data/",
    "setup/tracks/seg/data/eng/",
    "files/",
    "files/edit/",
    "files/export/",
    "correction/",
    "archive/",
]


def list_urls(submission_ids, invitation_key):
    """Return URLs that cover every route of the site. Signing out comes last."""
    urls = ["/", "/healthz", "/readyz", "/metrics", "/new/", "/new/example.zip", f"/invitations/{invitation_key}/"]
    urls += [f"/api/v1/{path}" for path in ("", "openapi.json", "docs", "competitions")]
    urls += [API + path for path in ("", "/submissions", "/team", "/team/tokens", "/team/tokens/99")]
    urls += [f"/accounts/{path}" for path in ACCOUNT_PATHS]
    urls += [HOME + path for path in ("", "pages/rules/", "terms/", "data/", "team/", "submit/")]
    urls += [f"{HOME}organize/{path}" for path in ORGANIZER_PATHS]
    for leaderboard in ("seg", "seg/eng", "seg/fin", "trees/eng", "next/eng"):
        for query in ("", "subset=public", "subset=final", "subset=sample", "release=1", "sort=bound"):
            urls.append(f"{HOME}boards/{leaderboard}/?{query}")
            for export_format in ("json", "csv", "tex", "svg"):
                urls.append(f"{API}/leaderboards/{leaderboard}?{query}&format={export_format}")
    for query in ("metric=recall", "group=small", "by=system", "metric=recall&group=small&by=system&subset=final"):
        urls.append(f"{HOME}boards/seg/?{query}")
        urls += [f"{API}/leaderboards/seg?{query}&format={export_format}" for export_format in ("json", "csv", "tex")]
    urls.append(f"{API}/leaderboards/next?metric=efficiency")
    for test_set in ("seg/eng", "trees/eng", "next/eng"):
        for query in ("subset=public", "subset=final&format=csv"):
            urls += [
                f"{HOME}boards/{test_set}/categories/?{query}",
                f"{API}/leaderboards/{test_set}/categories?{query}",
            ]
        for name in ("input", "sample-gold", "sample-input", "gold", "gold?version=1", "subsets", "option-grammar"):
            urls += [f"{HOME}data/{test_set}/{name}", f"{API}/data/{test_set}/{name}"]
    for submission_id in submission_ids:
        page_url = f"/submissions/{submission_id}/"
        urls += [f"/uploads/{submission_id}/", f"{page_url}change/", f"{page_url}file"]
        urls += [
            f"/uploads/{submission_id}/role/",
            f"/uploads/{submission_id}/submit/",
            f"/api/v1/uploads/{submission_id}",
        ]
        for subset in ("sample", "public", "final"):
            urls += [f"{page_url}?subset={subset}", f"{page_url}compare/?with={submission_id + 1}&subset={subset}"]
        urls += [f"/api/v1/submissions/{submission_id}{suffix}" for suffix in ("", "/file", "/withdraw")]
    urls.append("/accounts/logout/")
    return urls


def reset_sequences():
    """Restart the ids on PostgreSQL, whose sequences, unlike SQLite's, are not rolled back."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            condition = "relkind = 'S' AND relname ~ '^competition|^auth_user_id'"
            cursor.execute(f"SELECT setval(oid, 1, false) FROM pg_class WHERE {condition}")


def normalize_response(response):
    """Return the status, and the headers and body without what differs by chance.

    A private page's ETag is derived from random values: the CSRF cookie and the cache version. Other ETags stay.
    """
    headers = dict(response.items())
    headers.pop("Expires", None)
    if "private" in headers.get("Cache-Control", ""):
        headers.pop("ETag", None)
    return response.status_code, RANDOM_TEXT.sub("", f"{sorted(headers.items())}{response.getvalue().decode()}")


def collect_responses(directory, secret_files, toml, reveal=False):
    """Return every response and email that a non-organizer gets, in an install that is then rolled back."""
    mail.outbox.clear()
    responses = {}
    with transaction.atomic():
        reset_sequences()
        competition = factories.load_competition(directory, toml, **secret_files, **SHARED_FILES)
        administration.post_announcement(competition, "Welcome.", "test")
        user = create_user("member")
        team = teams.create_team(competition, "Alpha", user)
        EmailAddress.objects.create(user=user, email="member@example.org", verified=True).set_as_primary()
        clients = {
            "member": create_signed_in_client(user),
            "api": create_api_client(team),
            "anonymous": Client(),
            "outsider": create_signed_in_client(create_user("outsider")),
        }

        for index, (track, data) in enumerate(UPLOADS):
            responses[index] = normalize_response(post_submission(clients["api"], data, track=track))
            factories.run_jobs()
        form_data = {"track": "seg", "language": "fin"}
        form_data["csrfmiddlewaretoken"] = str(clients["member"].get(f"{HOME}submit/").context["csrf_token"])
        for key in ("form", "repeated form"):
            form_data["file"] = SimpleUploadedFile("a", factories.PERFECT)
            responses[key] = normalize_response(clients["member"].post(f"{HOME}submit/", form_data))
        responses["check"] = normalize_response(post_submission(clients["api"], factories.PERFECT, check_only=True))
        other_output = factories.build_system_output(*factories.GOLD["public"], "red o")
        factories.submit_and_score(teams.create_team(competition, "Beta"), other_output)
        corrected_gold = (directory / "gold.txt").read_bytes().replace(b"cat s", b"ca ts")
        correction = corrections.propose_correction(competition, {"gold.txt": corrected_gold}, "A typo.", "test")
        factories.run_background_jobs()
        assert corrections.approve_correction(correction, "test")
        if reveal:
            factories.reveal_competition(competition)

        urls = list_urls(team.submissions.values_list("id", flat=True), team.invitation)
        # The first request for a page queues its error analysis.
        for url in urls:
            if url.startswith("/submissions/"):
                clients["member"].get(url)
        factories.run_jobs(["quick", "chores"])
        for method, client_names in [("get", list(clients)), ("post", ["member", "api"])]:
            for url in urls:
                for name in client_names:
                    response = getattr(clients[name], method)(url)
                    responses[method, name, RANDOM_TEXT.sub("", url)] = normalize_response(response)
        responses["mail"] = [(email.to, email.subject, email.body) for email in mail.outbox]
        transaction.set_rollback(True)
    return responses


@pytest.fixture(autouse=True)
def _enable_mail(settings, db):
    settings.SENDS_MAIL = True


@pytest.mark.parametrize("phase_option", ["", pytest.param("blind = true", marks=pytest.mark.lengthy)])
def test_final_gold_changes_no_response_before_the_reveal(tmp_path, phase_option):
    toml = "publish_gold = true\n" + TOML.replace("= 3", f"= 3\n{phase_option}")
    first = collect_responses(tmp_path, FIRST_SECRETS, toml)
    second = collect_responses(tmp_path, SECOND_SECRETS, toml)
    assert first["get", "member", f"{HOME}team/"][1].count("Scored") >= 6
    assert "walk" in first["get", "member", "/submissions/1/?subset=sample"][1]
    assert len(first["mail"]) > len(UPLOADS)
    assert first["repeated form"] == first["form"]
    assert phase_option or "<svg" in first["get", "anonymous", f"{API}/leaderboards/seg/eng?&format=svg"][1]
    assert phase_option or '"rank_range": [1, ' in first["get", "anonymous", f"{API}/leaderboards/seg?&format=json"][1]
    assert first.keys() == second.keys()
    for key in first:
        assert first[key] == second[key], key


@pytest.mark.lengthy
def test_the_comparison_detects_the_difference_after_the_reveal(tmp_path):
    first = collect_responses(tmp_path, FIRST_SECRETS, TOML, reveal=True)
    second = collect_responses(tmp_path, SECOND_SECRETS, TOML, reveal=True)
    urls = [f"{HOME}boards/{leaderboard}/?" for leaderboard in ("seg", "seg/eng", "trees/eng", "next/eng")]
    urls += [f"{HOME}boards/seg/?by=system", f"{API}/leaderboards/seg?metric=recall&format=csv"]
    urls += [f"{HOME}data/seg/eng/subsets", f"{API}/leaderboards/seg/eng?&format=tex", HOME]
    for url in urls:
        assert first["get", "anonymous", url] != second["get", "anonymous", url]


def test_the_comparison_covers_every_route():
    visited_routes = {resolve(url.split("?")[0]).route for url in list_urls([1], "x")}
    assert visited_routes == set(list_routes())
