"""What a team does with its submissions, through pages and through the API."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from competition.exceptions import NotAllowed
from competition.models import Role
from competition.services import entries, teams
from tests.competition.test_api import LEADERBOARD_API_URL, SUBMISSIONS, create_api_client, post_submission
from tests.helpers import factories
from tests.helpers.factories import (
    GOOD_IN_FINAL,
    GOOD_IN_PUBLIC,
    PERFECT,
    TOML,
    get_leaderboard,
    get_remaining_quota,
    load_competition,
    refetch,
    submit_and_score,
)
from tests.helpers.packing import build_zip
from tests.helpers.pages import Page

HOME = "/competitions/morpho/"
CONDITIONS_TOML = TOML.replace(
    "\n[[phases]]", 'max_contrastive = 1\n[conditions]\ndata = ["open", "constrained"]\n[[phases]]'
)


def patch_submission(api_client, submission, **changes):
    return api_client.patch(f"/api/v1/submissions/{submission.pk}", changes, content_type="application/json")


def get_rows(competition):
    return [(row.rank, row.role, row.submission) for row in get_leaderboard(competition).rows]


def test_only_primary_entries_take_ranks_and_contrastive_ones_are_limited(competition, alpha, beta, tmp_path):
    load_competition(tmp_path, CONDITIONS_TOML)
    best = submit_and_score(alpha, PERFECT)
    average = submit_and_score(alpha, GOOD_IN_FINAL)
    worst = submit_and_score(alpha, factories.build_system_output())
    rival = submit_and_score(beta, factories.build_system_output("cat s", "jump ing"))
    api_client = create_api_client(alpha)
    assert patch_submission(api_client, best, role="contrastive").json()["entry"] == "contrastive"
    assert get_rows(competition) == [
        (None, "contrastive", best.pk),
        (1, "primary", rival.pk),
        (2, "primary", average.pk),
    ]
    assert "limit of contrastive entries" in patch_submission(api_client, worst, role="contrastive").json()["detail"]
    patch_submission(api_client, best, role=None)
    assert get_rows(competition) == [(1, "primary", best.pk), (2, "primary", rival.pk)]


def test_the_page_asks_before_the_only_ranked_entry_becomes_contrastive(competition, alpha, member, tmp_path):
    load_competition(tmp_path, CONDITIONS_TOML.replace("max_contrastive = 1", "max_contrastive = 2"))
    first = submit_and_score(alpha)
    second = submit_and_score(alpha)
    assert member.post(f"{first.get_absolute_url()}change/", {"action": "contrastive"}).status_code == 302
    url = f"{second.get_absolute_url()}change/"
    page = Page(url, member.post(url, {"action": "contrastive"}).text)
    assert "would have no rank" in page.text
    assert refetch(second).role == ""
    form = page.forms[-1]
    member.post(form.url, form.fields | form.buttons[0])
    assert refetch(second).role == "contrastive"


def test_the_api_makes_the_only_ranked_entry_contrastive_at_once(alpha, tmp_path):
    load_competition(tmp_path, CONDITIONS_TOML)
    response = patch_submission(create_api_client(alpha), submit_and_score(alpha), role="contrastive")
    assert response.json()["entry"] == "contrastive"


def test_withdrawing_falls_back_to_the_next_best_and_returns_no_quota(competition, alpha):
    best = submit_and_score(alpha, GOOD_IN_PUBLIC)
    other = submit_and_score(alpha, GOOD_IN_FINAL)
    entries.set_role(best, Role.PRIMARY)
    assert create_api_client(alpha).post(f"/api/v1/submissions/{best.pk}/withdraw").json()["withdrawn"]
    assert (get_rows(competition), get_remaining_quota(alpha, best)) == ([(1, "primary", other.pk)], 1)
    with pytest.raises(NotAllowed):
        entries.set_role(best, Role.PRIMARY)


def test_a_submission_withdrawn_while_it_waits_never_reaches_the_leaderboard(competition, alpha):
    entries.withdraw_submission(factories.submit_file(alpha))
    factories.run_jobs()
    assert get_rows(competition) == []


def test_leaderboards_filter_by_declared_conditions_and_keep_their_ranks(alpha, beta, client, member, tmp_path):
    load_competition(tmp_path, CONDITIONS_TOML)
    post_submission(create_api_client(beta), condition="data:open", description="Big\nmodel")
    submission = submit_and_score(alpha, GOOD_IN_FINAL)
    member.post(
        f"{submission.get_absolute_url()}change/",
        {"action": "describe", "system": "x", "condition-data": "constrained"},
    )
    rows = client.get(f"{LEADERBOARD_API_URL}?condition=data:constrained").json()["rows"]
    assert [(row["rank"], row["team"], row["system"]) for row in rows] == [(2, "Alpha", "x")]
    page = client.get(f"{HOME}boards/seg/eng/?condition=data:open").text
    assert ("Big model" in page, "Alpha" in page) == (True, False)
    assert (
        "Choose among: open, constrained"
        in post_submission(create_api_client(beta), condition="data:secret").json()["detail"]
    )


def test_a_check_says_what_an_upload_would_and_costs_nothing(competition, alpha):
    valid = submit_and_score(alpha, PERFECT, check_only=True)
    invalid = submit_and_score(alpha, PERFECT + b"w alked\n", check_only=True)
    assert (valid.status, valid.results.count(), get_rows(competition), get_remaining_quota(alpha, valid)) == (
        "checked",
        0,
        [],
        3,
    )
    assert invalid.error_message == submit_and_score(alpha, PERFECT + b"w alked\n").error_message != ""
    for _ in range(3):
        factories.submit_file(alpha)
    assert submit_and_score(alpha, check_only=True).status == "checked"


def test_the_page_of_an_archive_says_the_status_of_each_file(alpha, member, outsider):
    files = {"run/eng.txt": PERFECT, "run/fin.txt": PERFECT, "old/fin.txt": PERFECT, "run/swe.txt": PERFECT}
    upload = SimpleUploadedFile("run.zip", build_zip(files | {"__MACOSX/run/._eng.txt": b"\0"}))
    url = member.post(f"{HOME}submit/", {"track": "seg", "file": upload}).url
    factories.run_jobs()
    page = member.get(url).text
    for expected in ("Scored", "Rejected", "more than one file for fin", "were not used: &#x27;run/swe.txt&#x27;."):
        assert expected in page
    assert outsider.get(url).status_code == 404


def test_a_team_gets_its_history_and_its_files_back_and_nobody_else_does(alpha, beta, member, outsider, client):
    submission = submit_and_score(alpha, GOOD_IN_FINAL)
    api_client = create_api_client(alpha)
    assert [item["id"] for item in api_client.get(SUBMISSIONS).json()["submissions"]] == [submission.pk]
    assert create_api_client(beta).get(SUBMISSIONS).json() == {"submissions": []}
    page_url = f"/submissions/{submission.pk}/file"
    api_url = f"/api/v1/submissions/{submission.pk}/file"
    assert member.get(page_url).getvalue() == api_client.get(api_url).getvalue() == GOOD_IN_FINAL
    assert [
        outsider.get(page_url).status_code,
        client.get(page_url).status_code,
        create_api_client(beta).get(api_url).status_code,
    ] == [404] * 3


@pytest.mark.parametrize("action", ["primary", "contrastive", "withdraw", "describe"])
def test_only_its_team_changes_a_submission_and_only_until_the_end(
    competition, alpha, beta, member, outsider, organizer, action
):
    first = submit_and_score(alpha)
    second = submit_and_score(alpha)

    def get_state(submission):
        return [getattr(refetch(submission), name) for name in ("role", "withdrawn", "system")]

    def post_action(reader, submission):
        return reader.post(f"{submission.get_absolute_url()}change/", {"action": action, "system": "new"}).status_code

    before = get_state(first)
    assert [
        post_action(outsider, first),
        post_action(organizer, first),
        patch_submission(create_api_client(beta), first, role="primary").status_code,
    ] == [404] * 3
    assert create_api_client(beta).post(f"/api/v1/submissions/{first.pk}/withdraw").status_code == 404
    assert get_state(first) == before
    post_action(member, first)
    factories.reveal_competition(competition)
    post_action(member, second)
    assert get_state(first) != before == get_state(second)


def test_a_submissions_page_opens_to_all_only_by_the_organizers_choice(
    competition, alpha, member, outsider, organizer, client, tmp_path
):
    entry = submit_and_score(alpha)
    other = submit_and_score(alpha, GOOD_IN_FINAL)

    def get_statuses(submission, suffix=""):
        return [
            reader.get(submission.get_absolute_url() + suffix).status_code
            for reader in (member, organizer, outsider, client)
        ]

    load_competition(tmp_path, "publish_submissions = true\n" + TOML)
    assert get_statuses(entry) == [200, 200, 404, 302]
    factories.reveal_competition(competition)
    assert [get_statuses(entry), get_statuses(other), get_statuses(entry, "file")] == [
        [200] * 4,
        [200, 200, 404, 302],
        [200, 200, 404, 404],
    ]
    load_competition(tmp_path)
    assert get_statuses(entry) == [200, 200, 404, 302]


def test_free_uploads_are_rate_limited(competition, alpha, beta, settings):
    settings.UPLOAD_RATE = 2
    api_client = create_api_client(alpha)
    assert [post_submission(api_client, check_only=True).status_code for _ in range(3)] == [202, 202, 429]
    assert post_submission(create_api_client(teams.create_team(competition, "Gamma"))).status_code == 202


def test_a_later_upload_says_that_an_earlier_choice_still_stands(alpha, member):
    chosen = submit_and_score(alpha, GOOD_IN_FINAL)
    entries.set_role(chosen, Role.PRIMARY)
    pages = [member.get(item.get_absolute_url()).text for item in (chosen, submit_and_score(alpha))]
    assert ["This is not your entry" in page for page in pages] == [False, True]


def test_the_page_tells_a_chosen_entry_from_an_automatic_one_and_confirms_the_choice(alpha, member):
    url = submit_and_score(alpha).get_absolute_url()
    assert "Automatic entry" in member.get(url).text
    text = member.post(f"{url}change/", {"action": "primary"}, follow=True).text
    assert "Chosen entry" in text
    assert "is now your primary entry" in text


def test_a_rejected_description_is_shown_again(alpha, member):
    submission = submit_and_score(alpha)
    fields = {"action": "describe", "system": "x" * 500, "description": "A long paragraph."}
    text = member.post(f"{submission.get_absolute_url()}change/", fields).text
    assert "A long paragraph." in text
    assert 'id="description-form" class="editor" hx-preserve open' in text
    assert "http-equiv" not in text
    assert factories.refetch(submission).description == ""
