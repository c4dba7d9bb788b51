"""Accounts, teams, terms and mail."""

import re

import pytest
from allauth.account.models import EmailAddress
from django.contrib.auth.models import User
from django.core import mail
from django.test import Client

from competition.exceptions import NotAllowed
from competition.services import accounts, submissions, teams
from tests.competition.conftest import create_signed_in_client, create_user
from tests.competition.test_api import LEADERBOARD_API_URL, create_api_client, post_submission
from tests.helpers import factories
from tests.helpers.factories import PERFECT, TOML, load_competition, refetch, submit_and_score, submit_file
from tests.helpers.forms import read_form, submit_form
from tests.helpers.packing import build_zip

HOME = "/competitions/morpho/"
TEAM = f"{HOME}team/"
INPUT = f"{HOME}data/seg/eng/input"
API_INPUT = "/api/v1/competitions/morpho/data/seg/eng/input"


def test_an_invitation_admits_those_without_a_team_until_it_is_replaced(alpha, member, outsider):
    link = re.search(r"/invitations/[\w-]+/", member.get(TEAM).text)[0]
    assert outsider.post(link).status_code == 403
    assert create_signed_in_client(create_user("friend")).post(link).url == TEAM
    member.post(TEAM, {"action": "renew-invitation"})
    assert create_signed_in_client(create_user("stranger")).post(link).status_code == 404
    assert [membership.user.username for membership in alpha.memberships.all()] == ["member", "friend"]


def test_a_user_can_leave_only_a_team_that_has_sent_nothing(competition, alpha, member, outsider):
    submit_file(alpha)
    for reader in (member, outsider):
        reader.post(TEAM, {"action": "leave"})
    assert [(team.name, team.memberships.count()) for team in competition.teams.all()] == [("Alpha", 1)]


def test_a_token_works_until_its_own_team_revokes_it(alpha, beta, member, outsider, organizer):
    secret = re.search(r'id="token">(gb_[\w-]+)', member.post(TEAM, {"action": "new-token"}).text)[1]
    api_client = Client(headers={"Authorization": f"Bearer {secret}"})
    revoke_data = {"action": "revoke-token", "token": alpha.tokens.get().pk}
    assert organizer.post(TEAM, {"action": "new-token"}).status_code == 404
    outsider.post(TEAM, revoke_data)
    assert (
        create_api_client(beta).delete(f"/api/v1/competitions/morpho/team/tokens/{revoke_data['token']}").status_code
        == 404
    )
    assert post_submission(api_client).status_code == 202
    member.post(TEAM, revoke_data)
    assert post_submission(api_client).status_code == 401


def test_a_script_can_replace_its_token(alpha):
    old_client = create_api_client(alpha)
    tokens_url = "/api/v1/competitions/morpho/team/tokens"
    new_client = Client(headers={"Authorization": f"Bearer {old_client.post(tokens_url).json()['token']}"})
    assert new_client.delete(f"{tokens_url}/{alpha.tokens.first().pk}").status_code == 204
    assert [post_submission(reader).status_code for reader in (old_client, new_client)] == [401, 202]


def test_a_team_waits_for_approval_to_download_and_submit(competition, organizer, client, tmp_path):
    load_competition(tmp_path, 'registration = "approved"\n' + TOML)
    new_member = create_signed_in_client(create_user("newcomer"))
    new_member.post(TEAM, {"name": "Gamma"})
    team = competition.teams.get()

    def get_statuses():
        api_client = create_api_client(team)
        return [
            new_member.get(INPUT).status_code,
            api_client.get(API_INPUT).status_code,
            post_submission(api_client).status_code,
        ]

    assert get_statuses() == [403] * 3
    submit_form(organizer, f"{HOME}organize/teams/{team.pk}/", "approve")
    assert get_statuses() == [200, 200, 202]
    assert [client.get(url).status_code for url in (INPUT, API_INPUT, LEADERBOARD_API_URL)] == [403, 403, 200]


def test_terms_come_before_the_data_and_again_when_they_change(competition, alpha, member, client, tmp_path):
    load_competition(tmp_path, 'terms = "terms.txt"\n' + TOML, terms="Research *only*.")

    def get_statuses():
        return [member.get(INPUT).status_code, create_api_client(alpha).get(API_INPUT).status_code]

    assert "<em>only</em>" in client.get(f"{HOME}terms/").text
    assert [*get_statuses(), client.get(INPUT).status_code, client.post(f"{HOME}terms/").status_code] == [
        403,
        403,
        403,
        302,
    ]
    member.post(f"{HOME}terms/")
    assert get_statuses() == [200, 200]
    new_member = create_signed_in_client(create_user("newcomer"))
    assert [new_member.post(TEAM, {"name": "Gamma"} | checkbox).status_code for checkbox in ({}, {"terms": "on"})] == [
        200,
        302,
    ]
    assert new_member.get(INPUT).status_code == 200
    load_competition(tmp_path, 'terms = "terms.txt"\n' + TOML, terms="No use at all.")
    assert get_statuses() == [403, 403]


def test_a_team_that_awaits_approval_is_not_asked_for_terms_it_has_accepted(competition, alpha, member, tmp_path):
    load_competition(tmp_path, 'terms = "terms.txt"\nregistration = "approved"\n' + TOML, terms="# Rules of use")
    competition.teams.update(approved=False)
    assert "Read and accept" in member.get(f"{HOME}data/").text
    assert member.get(f"{HOME}terms/").text.count("<h1>") == 1
    member.post(f"{HOME}terms/")
    text = member.get(f"{HOME}data/").text
    assert "Read and accept" not in text
    assert "organizers have approved" in text


def test_an_organizers_reset_link_sets_a_new_password_once(alpha, organizer):
    page = submit_form(organizer, f"{HOME}organize/teams/{alpha.pk}/", "reset", follow=True).text
    link = re.search(r"/accounts/password/reset/key/\S+/(?=<)", page)[0]
    browser = Client()
    browser.post(browser.get(link).url, {"password1": "a new long one", "password2": "a new long one"})
    assert User.objects.get(username="member").check_password("a new long one")
    assert "Bad Token" in Client().get(link, follow=True).text


@pytest.mark.parametrize("role", ["owner", "creator", "organizer elsewhere", "participant elsewhere"])
def test_an_organizer_cannot_reset_an_account_that_has_rights_elsewhere(competition, alpha, organizer, tmp_path, role):
    other = load_competition(tmp_path, TOML.replace('"morpho"', '"other"'))
    account = alpha.memberships.get().user
    match role:
        case "owner":
            accounts.make_owner(account)
        case "creator":
            accounts.set_create_permission(account, True)
        case "organizer elsewhere":
            other.organizers.add(account)
        case "participant elsewhere":
            teams.create_team(other, "Alpha", account)
    with pytest.raises(NotAllowed):
        accounts.create_password_reset_link(refetch(account), competition.organizers.get())


def test_deleting_an_account_changes_no_published_result(competition, alpha, member, client):
    submit_and_score(alpha)
    competition.record_event("member", "Did something.")
    factories.reveal_competition(competition)
    before = client.get(LEADERBOARD_API_URL).json()
    member.post("/accounts/", {"action": "delete", "password": "wrong"})
    assert alpha.memberships.exists()
    member.post("/accounts/", {"action": "delete", "password": "correct horse"})
    assert not User.objects.exists()
    assert not competition.events.filter(actor="member").exists()
    assert client.get(LEADERBOARD_API_URL).json() == before


def test_mail_notifies_verified_members_of_each_upload_and_of_the_reveal(competition, alpha, beta, settings):
    settings.SENDS_MAIL = True
    for team, verified in [(alpha, True), (beta, False)]:
        user = team.memberships.get().user
        EmailAddress.objects.create(user=user, email=f"{user}@example.org", verified=verified).set_as_primary()
    archive = build_zip({"eng.txt": factories.GOOD_IN_FINAL, "fin.txt": PERFECT + b"w alked\n"})
    submissions.create_submissions(alpha, submissions.Upload("run.zip", archive, "seg", system="x\r\nBcc: y"))
    submit_and_score(beta)
    factories.reveal_competition(competition)
    factories.run_background_jobs()
    assert [(email.to, email.subject) for email in mail.outbox] == [
        (["member@example.org"], "Morpho: x Bcc: y was rejected and scored"),
        (["member@example.org"], "Morpho: final results"),
    ]
    assert "F on the public subset: 40\n" in mail.outbox[0].body
    assert "line 12" in mail.outbox[0].body


@pytest.mark.parametrize("cause", ["leaving", "removal", "deletion"])
def test_a_former_member_keeps_no_token_and_no_invitation(alpha, member, organizer, cause):
    friend = create_user("friend")
    teams.join_team(alpha, friend)
    browser = create_signed_in_client(friend)
    team_client = create_api_client(alpha)
    secret = re.search(r'id="token">(gb_[\w-]+)', browser.post(TEAM, {"action": "new-token"}).text)[1]
    first = Client(headers={"Authorization": f"Bearer {secret}"})
    second = Client(
        headers={"Authorization": f"Bearer {first.post('/api/v1/competitions/morpho/team/tokens').json()['token']}"}
    )
    removal = {"member": friend.memberships.get().pk}
    match cause:
        case "leaving":
            browser.post(TEAM, {"action": "leave"})
        case "removal":
            submit_form(organizer, f"{HOME}organize/teams/{alpha.pk}/", "remove-member", **removal)
        case "deletion":
            accounts.delete_account(friend)
    assert [post_submission(api_client).status_code for api_client in (first, second, team_client)] == [401, 401, 202]
    assert refetch(alpha).invitation != alpha.invitation


def test_error_views_show_gold_only_to_those_who_may_download_it(competition, alpha, outsider, tmp_path):
    load_competition(
        tmp_path, 'terms = "terms.txt"\npublish_gold = true\npublish_submissions = true\n' + TOML, terms="Be good."
    )
    first = submit_and_score(alpha, factories.build_system_output())
    second = submit_and_score(competition.teams.get(name="Beta"))
    factories.reveal_competition(competition)

    def check_gold_is_shown():
        urls = [first.get_absolute_url(), f"{first.get_absolute_url()}compare/?with={second.pk}"]
        for url in urls:
            outsider.get(url)
        factories.run_jobs()
        return ["bird" in outsider.get(url).text for url in urls]

    assert check_gold_is_shown() == [False, False]
    outsider.post(f"{HOME}terms/")
    assert check_gold_is_shown() == [True, True]


def test_an_invitation_names_its_team_and_survives_sign_up_from_the_header(alpha, client):
    link = f"/invitations/{alpha.invitation}/"
    for page in (client.get(link), client.get(f"/accounts/login/?next={link}")):
        header = page.text.partition("</header>")[0]
        sign_up_url = re.search(r'href="([^"]+)">Sign up', header)[1]
        assert sign_up_url == f"/accounts/signup/?next={link}"
    assert "Join <bdi>Alpha</bdi>" in client.post(link).text
    account = {"username": "friend", "password1": "a long new one", "password2": "a long new one"}
    assert client.post(sign_up_url, account).url == link
    client.post(link)
    assert [membership.user.username for membership in alpha.memberships.all()] == ["member", "friend"]


def test_a_replaced_invitation_says_so(alpha, client):
    teams.renew_invitation(alpha)
    response = client.get(f"/invitations/{alpha.invitation}/")
    assert response.status_code == 404
    assert "no longer valid" in response.text


def test_checks_and_rejected_files_do_not_bind_a_user_to_a_team(alpha, member):
    submissions.create_submissions(alpha, submissions.Upload("run.txt", PERFECT, "seg", "eng", check_only=True))
    assert submit_and_score(alpha, PERFECT + b"w alked\n").status == "rejected"
    submit_form(member, TEAM, "leave")
    assert not alpha.competition.teams.exists()
    assert member.post(TEAM, {"name": "Alpha"}).url == f"{HOME}submit/"


def test_an_empty_team_with_rejections_by_a_program_stays_until_an_organizer_removes_it(alpha, member, organizer):
    submit_and_score(alpha, PERFECT + b"w alked\n")
    alpha.submissions.update(rejected_by_program=True)
    submit_form(member, TEAM, "leave")
    assert (alpha.memberships.count(), alpha.submissions.count()) == (0, 1)
    submit_form(organizer, f"{HOME}organize/teams/", "remove-team")
    assert not alpha.competition.teams.exists()


def test_an_invitation_tells_a_member_of_another_team_how_to_change(alpha, outsider):
    text = outsider.get(f"/invitations/{alpha.invitation}/").text
    assert "You are in the team <bdi>Beta</bdi> already" in text
    assert "Join the team" not in text


def test_the_team_page_says_why_a_user_cannot_leave_and_whom_to_ask(alpha, member, organizer):
    submit_file(alpha)
    text = member.get(TEAM).text
    assert "Leave the team" not in text
    assert "ask <bdi>organizer</bdi>" in text


def test_an_organizer_sees_and_declines_a_waiting_team(competition, alpha, organizer):
    competition.teams.update(approved=False)
    assert "1 team is waiting for your approval" in organizer.get(f"{HOME}organize/").text
    submit_form(organizer, f"{HOME}organize/teams/", "remove-team")
    assert not competition.teams.exists()
    assert "Declined the team Alpha." in organizer.get(f"{HOME}organize/log/").text


def test_a_team_that_has_sent_a_file_cannot_be_removed(competition, alpha, organizer):
    form = read_form(organizer, f"{HOME}organize/teams/", "remove-team")
    submit_file(alpha)
    assert "cannot be removed" in organizer.post(*form, follow=True).text
    assert competition.teams.exists()


def test_the_team_export_has_only_confirmed_addresses_and_no_formula(competition, alpha, beta, organizer):
    for team, verified in [(alpha, True), (beta, False)]:
        user = team.memberships.get().user
        EmailAddress.objects.create(user=user, email=f"{user}@example.org", verified=verified, primary=True)
    teams.create_team(competition, "=Émile", affiliation="@ENS, Paris")
    assert organizer.get(f"{HOME}organize/teams/export/").getvalue().decode().split("\r\n") == [
        "\ufeffteam,affiliation,standing,member,email",
        "'=Émile,\"'@ENS, Paris\",competing,,",
        "Alpha,,competing,member,member@example.org",
        "Beta,,competing,outsider,",
        "",
    ]
