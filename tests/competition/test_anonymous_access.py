"""An anonymous user's primary key is None, which a filter reads as IS NULL: that must never match a row."""

import pytest
from django.contrib.auth.models import AnonymousUser
from django.db import connection
from django.test.utils import CaptureQueriesContext

from competition import visibility
from competition.models import Competition
from competition.services import teams
from tests.competition.test_two_installs import list_urls
from tests.helpers import factories

HOME = "/competitions/morpho/"


@pytest.fixture
def submission(competition, tmp_path):
    """A submission by a team without members, to a competition with terms and without organizers."""
    factories.load_competition(tmp_path, 'terms = "terms.txt"\n' + factories.TOML, terms="Research only.")
    team = teams.create_team(competition, "Without members")
    factories.submit_and_score(team)
    return factories.submit_and_score(team)


def test_an_anonymous_user_is_no_member_and_no_organizer(submission):
    user = AnonymousUser()
    competition = submission.test_set.competition
    assert visibility.get_team(user, competition) is None
    assert visibility.get_acceptance(user, competition) is None
    assert not visibility.is_organizer(user, competition)
    assert not visibility.may_create_competition(user)
    assert not visibility.may_see_submission(user, submission)
    assert not visibility.may_download_upload(user, submission)
    assert not visibility.get_comparable_submissions(submission, user_team=None, user_is_organizer=False)
    assert not visibility.get_itemized_subsets(user, submission)
    assert visibility.get_download_restriction(competition, user) == visibility.ACCEPT_TERMS
    Competition.objects.update(draft=True)
    assert not visibility.get_visible_competitions(user)


@pytest.mark.parametrize("is_draft", [False, True])
def test_no_url_queries_for_a_null_user_or_shows_a_draft(submission, client, is_draft):
    Competition.objects.update(draft=is_draft)
    urls = list_urls([submission.pk], submission.team.invitation)
    with CaptureQueriesContext(connection) as queries:
        for url in urls:
            for response in (client.get(url), client.post(url)):
                assert response.status_code < 500 or url == "/readyz", url
                if "/organize/" in url or "/submissions/" in url or (is_draft and "/morpho" in url):
                    assert response.status_code != 200, url
    assert queries
    for query in queries:
        for column in ("user_id", "holder_id", "recipient_id", 'auth_user"."id'):
            assert f'{column}" IS NULL' not in query["sql"]


def test_a_signed_out_participant_is_asked_to_sign_in_for_a_comparison(submission, client):
    for submission_id in (submission.pk, submission.pk + 100):
        response = client.get(f"/submissions/{submission_id}/compare/?with={submission.pk - 1}")
        assert response.url.startswith(f"/accounts/login/?next=/submissions/{submission_id}/compare/")
