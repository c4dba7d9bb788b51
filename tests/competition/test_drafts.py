"""Trying, publishing, renaming and deleting a draft."""

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from competition import storage, visibility
from competition.exceptions import NotAllowed
from competition.importing.file_sources import CONFIG_FILENAME
from competition.models import AuditEvent, Competition, DiscardedFile, Submission, Subset
from competition.runtime.database import SiteLock, acquire_site_lock
from competition.services import (
    accounts,
    administration,
    competitions,
    corrections,
    drafts,
    error_analyses,
    job_runner,
    results,
    submissions,
    teams,
    trials,
)
from tests.competition.conftest import create_signed_in_client, create_user
from tests.competition.test_api import create_api_client, post_submission
from tests.competition.test_derived_submissions import SEGMENTATION, SPEECH, UNSEGMENTED
from tests.competition.test_two_installs import list_urls
from tests.helpers import factories, programs
from tests.helpers.factories import GOOD_IN_FINAL, PERFECT, get_standings, refetch, submit_and_score
from tests.helpers.forms import read_form, submit_form
from tests.helpers.organizing import (
    CONSOLE,
    HOME,
    SUBSET_LISTS,
    extract_export,
    get_messages,
    run_without_isolation,  # noqa: F401
)

TOML = f"# Our task.\n{factories.TOML}[tracks.overall]\n"
FUTURE_TOML = TOML.replace("2020-01-01", "2098-01-01")
PAST_TOML = TOML.replace("2099-01-01", "2021-01-01")


@pytest.fixture
def competition(competition, tmp_path):
    factories.load_competition(tmp_path, TOML)
    return mark_as_draft(competition)


@pytest.fixture
def trial_team(competition, organizer):
    return trials.join_trial(competition, competition.organizers.get())


@pytest.fixture(autouse=True)
def empty_storage(settings, tmp_path):
    """Other tests' files would hide those that are left behind."""
    backend = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "storage"}}
    settings.STORAGES = settings.STORAGES | {"default": backend}


def mark_as_draft(competition):
    Competition.objects.filter(pk=competition.pk).update(draft=True, published_items="")
    return refetch(competition)


def join_trial_as_new_organizer(competition):
    user = create_user("organizer")
    competition.organizers.add(user)
    return trials.join_trial(competition, user)


def change_toml(competition, toml, **files):
    files = {CONFIG_FILENAME: toml.encode()} | {f"{name}.txt": data for name, data in files.items()}
    return administration.change_files(refetch(competition), files, "test", isolate=False)


def count_rows():
    models = apps.get_app_config("competition").get_models()
    counts = {model.__name__: model.objects.count() for model in models}
    return {name: count for name, count in counts.items() if count and name not in ("AuditEvent", "IdempotencyRecord")}


def finish_background_work():
    factories.run_jobs(["quick", "slow", "chores"])
    job_runner.run_sweep()


@pytest.mark.parametrize(
    "toml",
    [FUTURE_TOML, PAST_TOML, 'registration = "approved"\n' + TOML.replace("max_sub", "blind = true\nmax_sub")],
    ids=["future", "past", "blind"],
)
def test_an_organizer_downloads_uploads_and_sees_every_score(competition, organizer, toml):
    change_toml(competition, toml)
    assert f"{HOME}data/seg/eng/input" in organizer.get(f"{HOME}data/").text
    assert b"unkindness" in b"".join(organizer.get(f"{HOME}data/seg/eng/input").streaming_content)
    assert organizer.get(f"{HOME}data/seg/eng/gold").status_code == 404
    assert submit_form(organizer, f"{HOME}team/", "try").url == f"{HOME}submit/"
    file = SimpleUploadedFile("run.txt", factories.build_system_output("re do", "bird s"))
    url = organizer.post(f"{HOME}submit/", {"track": "seg", "language": "eng", "file": file}).url
    factories.run_jobs()
    assert "57.14" in organizer.get(url).text
    assert "57.14" in organizer.get(f"{HOME}team/").text
    assert "Joined the trial" in organizer.get(f"{CONSOLE}log/").text


def test_each_phase_can_be_tried_from_the_page_and_the_api(competition, trial_team, organizer):
    phase = factories.PHASE.replace("evaluation", "development").replace("2020", "2010").replace("2099", "2011")
    own_data = '[tracks.languages.fin.phases.development]\ninput = "dev-words.txt"\ngold = "dev.txt"\n'
    toml = FUTURE_TOML + own_data + "split = { public = 1 }\n" + phase
    change_toml(competition, toml, **{"dev-words": b"runs\n", "dev": b"runs\trun s\n"})
    assert organizer.get(f"{HOME}data/seg/fin/input?phase=development").status_code == 200
    assert '<option value="development"' in organizer.get(f"{HOME}submit/").text
    file = SimpleUploadedFile("run.txt", b"run s\n")
    organizer.post(f"{HOME}submit/", {"phase": "development", "track": "seg", "language": "fin", "file": file})
    assert post_submission(create_api_client(refetch(trial_team))).status_code == 202
    factories.run_jobs()
    rows = Submission.objects.values_list("phase__name", "status")
    assert list(rows) == [("development", "scored"), ("evaluation", "scored")]


def test_a_scoring_program_runs_on_the_final_subset_at_once(db, tmp_path):
    competition = mark_as_draft(programs.load_competition(tmp_path)[0])
    team = join_trial_as_new_organizer(competition)
    submission = factories.submit_file(team, programs.build_output(final1="wrong"), track="emotion")
    factories.run_jobs(["quick"])
    assert visibility.get_scores(refetch(submission)).by_subset["final"].metrics["accuracy"] == 0.5


@pytest.mark.parametrize("is_loaded_from_shell", [False, True])
def test_publishing_leaves_nothing_of_the_trial(competition, organizer, client, tmp_path, is_loaded_from_shell):
    teams.create_team(competition, "Trial")  # The organizers' own team, which stays.
    finish_background_work()
    expected_counts = count_rows()
    expected_keys = set(storage.list_keys())

    team = trials.join_trial(competition, competition.organizers.get())
    api_client = create_api_client(team)
    scored = submit_and_score(team)
    submit_and_score(team, b"\xff")
    error_analyses.request_error_analysis(scored, Subset.SAMPLE)
    finish_background_work()
    factories.submit_file(team, GOOD_IN_FINAL)
    public_urls = [HOME, f"{HOME}boards/seg/", f"{HOME}boards/seg/eng/"]
    assert all("Trial 2" in organizer.get(url).text for url in public_urls)
    trial_keys = set(storage.list_keys()) - expected_keys
    assert len(trial_keys) == 5

    if is_loaded_from_shell:
        factories.load_competition(tmp_path, TOML)
    else:
        submit_form(organizer, CONSOLE, "publish")
    assert not any("Trial 2" in reader.get(url).text for url in public_urls for reader in (client, organizer))
    assert post_submission(api_client).status_code == 401
    finish_background_work()
    assert count_rows() == expected_counts
    assert not trial_keys & set(storage.list_keys())
    assert expected_keys <= set(storage.list_keys())
    submit_and_score(teams.create_team(competition, "Real", competition.organizers.get()))
    assert get_standings(refetch(competition)) == [(1, "Real")]


def test_derived_submissions_are_deleted_too(db, tmp_path):
    competition = mark_as_draft(factories.load_competition(tmp_path, SEGMENTATION + SPEECH))
    factories.submit_file(join_trial_as_new_organizer(competition), UNSEGMENTED)
    assert Submission.objects.count() == 2
    drafts.publish_draft(competition, "test")
    assert not Submission.objects.exists()


@pytest.mark.parametrize("end_trial", [drafts.publish_draft, drafts.delete_draft])
@pytest.mark.parametrize("data", [PERFECT, b"\xff"], ids=["scored", "rejected"])
def test_a_running_job_saves_nothing_after_the_trial(competition, trial_team, monkeypatch, caplog, end_trial, data):
    read_upload = results.read_upload

    def read_upload_and_end_trial(submission):
        end_trial(competition, "test")
        return read_upload(submission)

    monkeypatch.setattr(results, "read_upload", read_upload_and_end_trial)
    factories.submit_file(trial_team, data)
    finish_background_work()
    assert not {"Submission", "Result", "Team"} & count_rows().keys()
    assert not caplog.records


def test_an_upload_that_publishing_overtakes_is_rejected(competition, trial_team):
    drafts.publish_draft(competition, "test")
    with pytest.raises(NotAllowed, match="has ended its trial"):
        submissions.create_submissions(trial_team, submissions.Upload("run.txt", PERFECT, "seg", "eng"))


def test_a_trial_file_stays_during_a_backup_and_while_anything_uses_it(competition, trial_team):
    reused = submit_and_score(trial_team)
    unused = submit_and_score(trial_team, GOOD_IN_FINAL)
    drafts.publish_draft(competition, "test")
    with acquire_site_lock(SiteLock.BACKUP):
        job_runner.run_sweep()
    assert storage.has_file(unused.file)
    entry = submit_and_score(teams.create_team(competition, "Real"))
    job_runner.run_sweep()
    assert not storage.has_file(unused.file)
    assert storage.has_file(reused.file)
    assert storage.has_file(entry.results.get().items)
    assert not DiscardedFile.objects.exists()


def test_clearing_the_trial_restores_its_quota(trial_team, organizer):
    submission = submit_and_score(trial_team)
    assert factories.get_remaining_quota(trial_team, submission) == 2
    submit_form(organizer, CONSOLE, "clear-trial")
    assert factories.get_remaining_quota(trial_team, submission) == 3
    assert "Deleted the trial" in organizer.get(f"{CONSOLE}log/").text


def test_a_trial_freezes_no_gold_and_publishes_no_sample(competition, trial_team):
    submit_and_score(trial_team)
    change_toml(competition, TOML.replace('"Morpho"', '"New title"'))
    assert Submission.objects.exists()
    report = change_toml(competition, TOML.replace(SUBSET_LISTS, "split = { final = 1 }"))
    assert "deleted the trial's submissions" in report.changes
    assert list(visibility.get_scores(submit_and_score(trial_team)).by_subset) == ["final"]
    drafts.publish_draft(competition, "test")
    assert [commitment.version for commitment in visibility.get_commitments(competition.get_test_sets()[0])] == [2]


def test_outsiders_and_former_organizers_see_nothing_of_a_trial(competition, trial_team, client):
    submission = submit_and_score(trial_team, system="Secret system")
    former_user = create_user("former")
    administration.add_organizer(competition, former_user, "test")
    assert trials.join_trial(competition, former_user) == trial_team
    token = teams.issue_token(trial_team, former_user)
    administration.remove_organizer(competition, former_user, "test")
    assert teams.find_token(token) is None
    outsider_user = create_user("outsider")
    with pytest.raises(NotAllowed):
        trials.join_trial(competition, outsider_user)

    script_client = create_api_client(teams.create_team(competition, "Script"))
    for reader in (client, create_signed_in_client(former_user), create_signed_in_client(outsider_user), script_client):
        for url in list_urls([submission.pk], refetch(trial_team).invitation):
            response = reader.get(url)
            assert not response.streaming, url
            assert b"Secret system" not in response.content, url
            assert b"Morpho" not in response.content, url


def test_a_renamed_draft_agrees_with_its_file_and_with_a_later_load(competition, trial_team, organizer, tmp_path):
    submit_and_score(trial_team)
    for path in ("", "data/", "boards/seg/", "boards/seg/eng/"):
        organizer.get(HOME + path)
    assert submit_form(organizer, CONSOLE, "rename", slug=" morpho-2027 ").url == "/competitions/morpho-2027/organize/"
    assert organizer.get(HOME).status_code == 404
    for path in ("", "data/", "boards/seg/", "boards/seg/eng/"):
        response = organizer.get(f"/competitions/morpho-2027/{path}")
        assert response.status_code == 200
        assert "/morpho/" not in response.text
    assert competition.events.first().message == "Renamed the draft from morpho to morpho-2027."

    path = extract_export(organizer, "morpho-2027", tmp_path / "export")
    assert path.read_text() == TOML.replace('"morpho"', '"morpho-2027"')
    assert competitions.load_competition(path)[0] == competition
    assert factories.load_competition(tmp_path / "other") != competition


@pytest.mark.parametrize(
    ("slug", "message"),
    [("taken", "already. Choose another"), ("morpho", "already")]
    + [(slug, "is not a valid slug") for slug in ("", "my task", "a/b", "-a", "é", "a\0", "a" * 51)],
)
def test_a_bad_slug_changes_nothing(competition, organizer, tmp_path, slug, message):
    factories.load_competition(tmp_path / "other", TOML.replace('"morpho"', '"taken"'))
    file_keys = competition.get_file_keys()
    assert message in get_messages(submit_form(organizer, CONSOLE, "rename", follow=True, slug=slug))
    assert refetch(competition).slug == "morpho"
    assert competition.get_file_keys() == file_keys


def test_deleting_a_draft_removes_its_rows_and_files_and_is_logged(db, tmp_path):
    other = factories.load_competition(tmp_path / "other", factories.TOML.replace('"morpho"', '"other"'))
    finish_background_work()
    expected_counts = count_rows()
    expected_keys = set(storage.list_keys())
    owner_user = create_user("owner")
    accounts.make_owner(owner_user)
    owner = create_signed_in_client(refetch(owner_user))
    path = factories.write_competition(tmp_path / "draft", TOML, factories.GOLD | {"sample": ["walk ed", "t alk s"]})
    files = {file.name: file.read_bytes() for file in path.parent.iterdir()}
    competition, _ = administration.create_competition(files, refetch(owner_user), isolate=False)
    submit_and_score(trials.join_trial(competition, refetch(owner_user)))
    corrections.propose_correction(competition, {"gold.txt": files["gold.txt"].replace(b"re do", b"r edo")}, "Typo", "")
    finish_background_work()

    assert "with the checkbox" in get_messages(submit_form(owner, CONSOLE, "delete", follow=True))
    assert submit_form(owner, CONSOLE, "delete", confirmed="on").url == "/"
    finish_background_work()
    assert count_rows() == expected_counts
    assert set(storage.list_keys()) == expected_keys
    assert "Deleted the draft morpho (Morpho)." in owner.get("/accounts/all/").text
    assert AuditEvent.objects.exclude(competition=other).count() == 1


@pytest.mark.parametrize("action", ["try", "rename", "delete"])
def test_a_page_from_before_publishing_changes_nothing(competition, organizer, action):
    stale_form = read_form(organizer, CONSOLE, action, slug="new", confirmed="on")
    drafts.publish_draft(competition, "test")
    response = organizer.post(*stale_form, follow=True)
    assert [message.level_tag for message in response.context["messages"]] == ["error"]
    assert refetch(competition).slug == "morpho"
    assert not competition.teams.exists()
