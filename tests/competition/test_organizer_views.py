"""What organizers and the site's owner do from pages, and who else may not."""

import pytest

from competition import urls
from competition.models import Competition
from competition.services import accounts, administration, teams
from tests.competition.conftest import create_signed_in_client, create_user
from tests.competition.test_api import LEADERBOARD_API_URL, create_api_client, post_submission
from tests.helpers import factories
from tests.helpers.factories import GOOD_IN_FINAL, TOML, get_standings, load_competition, refetch, submit_and_score
from tests.helpers.forms import read_form, submit_form
from tests.helpers.organizing import (
    CONSOLE,
    HOME,
    build_bundle_upload,
    edit_file,
    get_messages,
    run_without_isolation,  # noqa: F401
)

TEAMS_PAGE = f"{CONSOLE}teams/"
STALE_MESSAGE = "has changed since you opened the page"
ACTIONS_BY_PAGE = {
    "": "publish try clear-trial rename delete reopen reveal retry waive",
    "preview/": "",
    "news/": "announce retract",
    "log/": "",
    "teams/": "add-team approve remove-team add-organizer remove-organizer",
    "teams/export/": "",
    "teams/{team}/": "approve baseline no-baseline disqualify reinstate reset remove-member issue-token revoke-tokens "
    "extend remove-extension set-affiliation remove-links",
    "setup/pages/": "save add-page",
    "setup/tracks/": "",
    "setup/new-track/?task=parsing": "save",
    "setup/tracks/seg/": "save remove",
    "setup/tracks/seg/data/": "upload split",
    "setup/tracks/seg/data/eng/": "save remove",
    "files/": "remove-files",
    "files/edit/": "",
    "files/export/": "",
    "correction/": "apply discard preview-final rescore",
    "archive/": "",
}


@pytest.fixture
def creator(db):
    user = create_user("creator")
    accounts.set_create_permission(user, True)
    return create_signed_in_client(user)


def test_the_owner_decides_who_may_create_competitions(db, tmp_path):
    owner_user = create_user("owner")
    accounts.make_owner(owner_user)
    owner = create_signed_in_client(refetch(owner_user))
    user = create_user("someone")
    client = create_signed_in_client(user)
    form_data = {"action": "allow", "account": user.pk}
    assert client.post("/accounts/all/", form_data).status_code == 404
    assert client.post("/new/", build_bundle_upload(tmp_path)).status_code == 404
    assert client.post("/new/", {"action": "create", "title": "Mine", "task": "parsing"}).status_code == 404
    owner.post("/accounts/all/", form_data)
    assert client.post("/new/", build_bundle_upload(tmp_path)).url == CONSOLE
    owner.post("/accounts/all/", form_data | {"action": "forbid"})
    assert client.get("/new/").status_code == 404


def test_an_uploaded_competition_is_a_draft_until_it_is_published(creator, client, tmp_path):
    creator.post("/new/", build_bundle_upload(tmp_path))
    stale_form = read_form(creator, CONSOLE, "publish")
    edit_file(creator, TOML.replace('"Morpho"', '"Secret plan"'))
    assert STALE_MESSAGE in get_messages(creator.post(*stale_form, follow=True))

    public_urls = [
        HOME,
        f"{HOME}data/seg/eng/input",
        f"{HOME}boards/seg/eng/",
        LEADERBOARD_API_URL,
        "/api/v1/competitions/morpho",
    ]
    assert {client.get(url).status_code for url in public_urls} == {404}
    assert "Secret plan" in creator.get("/").text
    assert "Secret plan" not in client.get("/").text
    assert "Secret plan" not in client.get("/api/v1/competitions").text
    early_team = teams.create_team(Competition.objects.get(), "Early")
    assert post_submission(create_api_client(early_team)).status_code == 403

    submit_form(creator, CONSOLE, "publish")
    assert {client.get(url).status_code for url in public_urls} == {200}


def test_a_creator_cannot_take_over_an_existing_competition(competition, creator, tmp_path):
    response = creator.post("/new/", build_bundle_upload(tmp_path, TOML.replace('"Morpho"', '"Mine"')))
    assert response.status_code == 400
    assert "with this slug already" in response.text
    assert refetch(competition).title == "Morpho"


def test_baselines_and_disqualified_teams_are_shown_without_a_rank(competition, alpha, beta, organizer, client):
    submit_and_score(alpha)
    submit_and_score(beta)
    submit_and_score(teams.create_team(competition, "Gamma"), GOOD_IN_FINAL)
    submit_form(organizer, f"{TEAMS_PAGE}{alpha.pk}/", "disqualify", reason="Used the test data.")
    submit_form(organizer, f"{TEAMS_PAGE}{beta.pk}/", "baseline")
    assert get_standings(competition) == [(None, "Beta"), (1, "Gamma"), (None, "Alpha")]
    assert "Used the test data." in client.get(f"{HOME}boards/seg/eng/").text
    assert post_submission(create_api_client(alpha)).status_code == 403

    factories.reveal_competition(competition)
    submit_form(organizer, f"{TEAMS_PAGE}{alpha.pk}/", "reinstate")
    for release_number, expected_ranks in [(1, [1, None, None]), (2, [1, 1, None])]:
        rows = client.get(f"{LEADERBOARD_API_URL}?release={release_number}").json()["rows"]
        assert [row["rank"] for row in rows] == expected_ranks


def test_a_page_from_before_the_reveal_cannot_publish_a_new_release(competition, alpha, organizer):
    submit_and_score(alpha)
    stale_form = read_form(organizer, f"{TEAMS_PAGE}{alpha.pk}/", "baseline")
    factories.reveal_competition(competition)
    assert STALE_MESSAGE in get_messages(organizer.post(*stale_form, follow=True))
    assert competition.releases.count() == 1


def test_a_stale_page_cannot_remove_another_announcement_with_the_same_id(competition, organizer):
    administration.post_announcement(competition, "First", "test")
    stale_form = read_form(organizer, f"{CONSOLE}news/", "retract")
    reused_id = competition.announcements.get().pk
    submit_form(organizer, f"{CONSOLE}news/", "retract")
    competition.announcements.create(pk=reused_id, text="Second")
    assert STALE_MESSAGE in get_messages(organizer.post(*stale_form, follow=True))
    assert competition.announcements.get().text == "Second"


def test_final_scores_reach_an_organizer_only_through_the_logged_preview(competition, alpha, organizer):
    submission = submit_and_score(alpha, factories.build_system_output("re do", "bird s"))
    for url in (CONSOLE, submission.get_absolute_url(), f"{TEAMS_PAGE}{alpha.pk}/", f"{CONSOLE}preview/"):
        assert "57.14" not in organizer.get(url).text
    assert "Previewed" not in organizer.get(f"{CONSOLE}log/").text
    assert "57.14" in organizer.post(f"{CONSOLE}preview/").text
    assert "Previewed the final scores" in organizer.get(f"{CONSOLE}log/").text


def test_teams_are_approved_from_their_list_and_only_by_their_own_organizers(competition, organizer, tmp_path):
    toml = 'registration = "approved"\n' + TOML
    team = teams.create_team(load_competition(tmp_path, toml), "New", create_user("one"))
    other_competition = load_competition(tmp_path, toml.replace('"morpho"', '"other"'))
    foreign_team = teams.create_team(other_competition, "New", create_user("two"))
    url = f"{TEAMS_PAGE}?q=n"
    assert submit_form(organizer, url, "approve", id=foreign_team.pk).status_code == 404
    assert submit_form(organizer, url, "approve").url == url
    assert refetch(team).approved
    assert not refetch(foreign_team).approved


def test_adding_a_team_says_when_the_name_exists(alpha, organizer):
    response = submit_form(organizer, TEAMS_PAGE, "add-team", follow=True, name="Alpha")
    assert "There is a team called Alpha already" in get_messages(response)
    assert not alpha.tokens.exists()


@pytest.mark.parametrize(
    ("page", "action", "expected_team"), [("", "add-team", "Script"), ("{team}/", "issue-token", "Alpha")]
)
def test_an_organizer_gets_a_working_token(alpha, organizer, page, action, expected_team):
    response = submit_form(organizer, TEAMS_PAGE + page.format(team=alpha.pk), action, follow=True, name="Script")
    token = get_messages(response).split()[-1]
    assert teams.find_token(token).team.name == expected_team


def test_co_organizers_are_added_and_removed_but_one_remains(competition, organizer, outsider):
    submit_form(organizer, TEAMS_PAGE, "add-organizer", name="Outsider")
    for name in ("organizer", "outsider"):
        submit_form(outsider, TEAMS_PAGE, "remove-organizer", name=name)
    assert organizer.get(CONSOLE).status_code == 404
    assert outsider.get(CONSOLE).status_code == 200


def test_every_action_is_closed_to_participants_and_to_other_organizers(competition, alpha, member, client, tmp_path):
    rival_user = create_user("rival")
    load_competition(tmp_path, TOML.replace('"morpho"', '"other"')).organizers.add(rival_user)
    rival = create_signed_in_client(rival_user)
    event_count = competition.events.count()
    fields = {"name": "rival", "text": "x", "reason": "x", "confirmed": "on", "member": alpha.memberships.get().pk}

    for page, actions in ACTIONS_BY_PAGE.items():
        url = CONSOLE + page.format(team=alpha.pk)
        for outsider, expected_status in [(member, 404), (rival, 404), (client, 302)]:
            assert outsider.get(url).status_code == expected_status
            for action in actions.split() or [""]:
                assert outsider.post(url, fields | {"action": action}).status_code == expected_status
    url_in_own_competition = f"/competitions/other/organize/teams/{alpha.pk}/"
    assert rival.post(url_in_own_competition, fields | {"action": "disqualify"}).status_code == 404
    assert competition.events.count() == event_count
    assert len(ACTIONS_BY_PAGE) == len(urls.organizer_patterns)
