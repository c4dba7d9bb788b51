"""A speech track that scores the uploads of a segmentation track."""

import pytest

from competition import demo, storage, visibility
from competition.models import Role, Submission
from competition.services import entries, releases, teams
from competition.services.competitions import load_competition
from competition.services.job_runner import run_sweep
from scoring import Refused
from tests.competition.test_api import create_api_client
from tests.helpers import factories
from tests.helpers.factories import get_remaining_quota, refetch, run_jobs

WORDS = [line.split()[1] for line in (demo.DATA / "eng/wordlist.txt").read_text("utf-8").splitlines()]
UNSEGMENTED = factories.join_lines(WORDS).encode()
CHARACTERS = factories.join_lines(map(" ".join, WORDS)).encode()
SPLIT = "split = { sample = 0.3, public = 0.3, final = 0.4 }"
SEGMENTATION = f"""slug = "morpho"\ntitle = "Morpho"\n{factories.PHASE}{factories.TRACK}
[tracks.languages.eng]
input = "{demo.DATA}/eng/wordlist.txt"
gold = "{demo.DATA}/eng/gold.txt"
{SPLIT}
"""
SPEECH = f"""
[[tracks]]
slug = "speech"
task = "speech"
follows = "seg"
[tracks.languages.eng]
gold = "{demo.DATA}/speech/references.tsv"
{SPLIT}
[tracks.languages.eng.options]
corpus = "{demo.DATA}/speech/corpus.txt"
posteriors = "{demo.DATA}/speech/posteriors.npz"
units = "{demo.DATA}/speech/units.txt"
"""


def load_toml(directory, toml):
    (directory / "competition.toml").write_text(toml, encoding="utf-8")
    return load_competition(directory / "competition.toml")[0]


@pytest.fixture
def competition(db, tmp_path):
    return load_toml(tmp_path, SEGMENTATION + SPEECH)


def get_entry_ids(competition, track):
    return [row.submission for row in factories.get_leaderboard(competition, track=track).rows]


def test_one_upload_spends_one_quota_and_its_quick_score_does_not_wait(competition, alpha, member):
    parent = factories.submit_file(alpha, UNSEGMENTED)
    derived = parent.derived_submissions.get()
    run_jobs(["slow"])
    assert refetch(derived).status == "queued"
    run_jobs(["quick"])
    assert (
        get_entry_ids(competition, "seg"),
        get_entry_ids(competition, "speech"),
        get_remaining_quota(alpha, parent),
    ) == (
        [parent.pk],
        [],
        2,
    )
    assert not releases.reveal_competition(competition, "test", confirmed=True)
    run_jobs(["slow"])
    run_sweep()
    assert get_entry_ids(competition, "speech") == [derived.pk]
    assert member.get(derived.get_absolute_url()).context[
        "analysis_html"
    ]  # Kept from the decoding; no second one is needed.


def test_the_lowest_error_rate_leads_and_a_choice_reaches_both_leaderboards(competition, alpha, beta):
    first = factories.submit_and_score(alpha, UNSEGMENTED)
    factories.submit_and_score(beta, CHARACTERS)
    rates = [row.totals.values["error_rate"] for row in factories.get_leaderboard(competition, track="speech").rows]
    assert rates == sorted(rates)
    second = factories.submit_and_score(alpha, UNSEGMENTED)
    entries.set_role(second, Role.PRIMARY)
    assert second.derived_submissions.get().pk in get_entry_ids(competition, "speech")
    entries.withdraw_submission(second)
    assert first.derived_submissions.get().pk in get_entry_ids(competition, "speech")


def post_action(client, submission, action):
    return client.post(f"{submission.get_absolute_url()}change/", {"action": action}, follow=True)


def test_an_explicit_choice_survives_changes_to_any_parent(competition, alpha, member):
    first = factories.submit_and_score(alpha, UNSEGMENTED)
    second = factories.submit_and_score(alpha, CHARACTERS)
    chosen = second.derived_submissions.get()
    post_action(member, chosen, "primary")
    post_action(member, second, "primary")
    assert f"{chosen} remains your primary entry" in post_action(member, first, "primary").text
    assert get_entry_ids(competition, "seg") == [first.pk]
    assert get_entry_ids(competition, "speech") == [chosen.pk]
    post_action(member, second, "unchoose")
    assert "stays, because your team made it primary" in member.get(second.get_absolute_url()).text
    assert f"{chosen} remains a primary entry" in post_action(member, second, "withdraw").text
    assert get_entry_ids(competition, "speech") == [chosen.pk]
    post_action(member, chosen, "withdraw")
    assert get_entry_ids(competition, "speech") == [first.derived_submissions.get().pk]


def test_an_inherited_role_follows_the_parent_and_a_withdrawal_names_what_it_takes(competition, alpha, member):
    parents = [factories.submit_and_score(alpha, UNSEGMENTED) for _ in range(2)]
    first_derived, second_derived = (parent.derived_submissions.get() for parent in parents)
    for parent in parents:
        entries.set_role(parent, Role.PRIMARY)
    assert refetch(first_derived).role == ""
    assert get_entry_ids(competition, "speech") == [second_derived.pk]
    assert "is withdrawn with it" in member.get(parents[1].get_absolute_url()).text
    assert f"{second_derived} ({second_derived.test_set})." in post_action(member, parents[1], "withdraw").text
    response = create_api_client(alpha).post(f"/api/v1/submissions/{parents[0].pk}/withdraw")
    assert response.json()["also_withdrawn"] == [first_derived.pk]
    assert get_entry_ids(competition, "speech") == []


def test_a_derived_submission_gets_the_status_of_a_parent_that_cost_nothing(competition, alpha):
    rejected = factories.submit_and_score(alpha, b"nonsense\n")
    assert list(rejected.derived_submissions.values_list("status", "error_message")) == [
        ("rejected", rejected.error_message)
    ]
    failed = factories.submit_file(alpha, UNSEGMENTED)
    Submission.objects.filter(pk=failed.pk).update(status="failed")
    run_sweep()
    assert (failed.derived_submissions.get().status, list(releases.get_unresolved_failures(competition))) == (
        "failed",
        [failed],
    )
    releases.retry_submission(failed, "test")
    run_jobs()
    assert failed.derived_submissions.get().status == "scored"


def test_entries_made_before_the_track_was_added_are_scored_once(db, tmp_path):
    team = teams.create_team(load_toml(tmp_path, SEGMENTATION), "Alpha")
    earlier = factories.submit_and_score(team, UNSEGMENTED)
    factories.submit_and_score(team, b"nonsense\n")
    for _ in range(2):
        competition = load_toml(tmp_path, SEGMENTATION + SPEECH)
    run_jobs()
    assert (get_entry_ids(competition, "speech"), Submission.objects.count()) == (
        [earlier.derived_submissions.get().pk],
        3,
    )


def test_the_track_takes_no_uploads_and_hides_its_files_like_gold(competition, alpha, tmp_path):
    with pytest.raises(Refused, match="uploaded to the track seg"):
        factories.submit_file(alpha, UNSEGMENTED, track="speech")

    def get_secret_downloads():
        return set(visibility.get_downloads(competition.get_test_sets().last())) & {"gold", "option-posteriors"}

    assert not get_secret_downloads()
    factories.reveal_competition(competition)
    assert not get_secret_downloads()
    load_toml(tmp_path, "publish_gold = true\n" + SEGMENTATION + SPEECH)
    assert len(get_secret_downloads()) == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('follows = "seg"', 'follows = "other"', "no test set other/eng"),
        ("speech/references.tsv", "eng/gold.txt", "line 1|no posteriors|posteriors"),
    ],
)
def test_an_invalid_speech_track_is_rejected_at_load(db, tmp_path, old, new, message):
    with pytest.raises(Refused, match=message):
        load_toml(tmp_path, SEGMENTATION + SPEECH.replace(old, new))


def test_a_running_site_scores_an_upload_on_both_leaderboards_from_the_command_line(site):
    (site.directory / "competition.toml").write_text(SEGMENTATION + SPEECH, encoding="utf-8")
    (site.directory / "mine.txt").write_bytes(UNSEGMENTED)
    site.run("load", "competition.toml")
    site.environment["GOLDBOARD_TOKEN"] = site.add_team("Alpha")["Authorization"].split()[1]
    site.start()
    output = site.run("submit", "morpho", "seg", "mine.txt", "--url", site.url)
    for expected in ("seg/eng: scored", "speech/eng: scored", "public: error_rate 0."):
        assert expected in output
    assert [len(site.get_leaderboard_rows(track)) for track in ("seg", "speech")] == [1, 1]


def test_an_upload_during_a_load_still_reaches_the_new_track(db, tmp_path, monkeypatch):
    team = teams.create_team(load_toml(tmp_path, SEGMENTATION), "Alpha")
    save_bytes = storage.save_bytes

    def load_and_save(data):
        monkeypatch.undo()
        load_toml(tmp_path, SEGMENTATION + SPEECH)
        return save_bytes(data)

    monkeypatch.setattr(storage, "save_bytes", load_and_save)
    assert factories.submit_file(team, UNSEGMENTED).derived_submissions.count() == 1


def test_a_role_requested_with_the_upload_reaches_the_derived_submission(alpha):
    first = factories.submit_file(alpha, UNSEGMENTED, role=Role.PRIMARY)
    run_jobs(["quick"])
    assert first.derived_submissions.get().role == "primary"
    second = factories.submit_file(alpha, CHARACTERS, role=Role.PRIMARY)
    run_jobs(["quick"])
    assert [parent.derived_submissions.get().role for parent in (first, second)] == ["", "primary"]
