"""Populates the site with three competitions.

finished   revealed, then corrected, so that it has two releases; it has post-evaluation uploads
running    open, with waiting uploads, statistics jobs, an error view and mail
pending    open, with a pending correction; the test modifies this competition and no other
"""

import json
import shutil
from datetime import UTC, datetime

import examples
import recording
import site_data
from allauth.account.models import EmailAddress
from competition.actions import accounts, correcting, entries, organizing, revealing, submitting, teams
from competition.queue import jobs, leases
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import override_settings
from django.utils import timezone

from competition import loading, storage
from competition.cli import main
from competition.models import Analysis, Competition, Letter, Rescoring, Review, Role, Status, Submission

PASSWORD = "correct horse battery"
TEAM_MEMBERS = {"Alpha": "alice", "Beta": "bob", "Gämma": "carol"}
ANNOUNCEMENT = "The test data is online."
APPLIED_REASON = "Some stems were oversegmented."
PENDING_REASON = "A second annotator reviewed the words."
FAR_FUTURE = datetime(2098, 3, 1, tzinfo=UTC)


def run_goldboard(*arguments):
    main([str(argument) for argument in arguments], standalone_mode=False)


def run_waiting_jobs():
    while any(jobs.work_once(queue_name) for queue_name in ("quick", "slow", "chores")):
        pass


def get_competition(slug):
    return Competition.objects.get(slug=slug)


def create_accounts():
    accounts.make_owner(accounts.create_account("owner", PASSWORD))
    accounts.create_account("organizer", PASSWORD)
    for username in TEAM_MEMBERS.values():
        user = accounts.create_account(username, PASSWORD)
        user.email = f"{username}@example.org"
        user.save()
        EmailAddress.objects.create(user=user, email=user.email, verified=True, primary=True)


def sign_in(username):
    client = recording.create_client()
    response = client.post("/accounts/login/", {"login": username, "password": PASSWORD})
    assert response.status_code == 302, response.content
    return client


def create_competition(config_path, tokens):
    """Load a competition, add its teams' tokens to `tokens`, and score the uploads of two teams."""
    competition, _ = loading.load(config_path)
    organizing.add_organizer(competition, accounts.find_account("organizer"), "owner")
    organizing.announce(competition, ANNOUNCEMENT, "organizer")
    for team_name, username in TEAM_MEMBERS.items():
        user = accounts.find_account(username)
        team = teams.create_team(competition, team_name, user)
        tokens[team.pk] = teams.issue_token(team, user)
    upload_outputs(competition.slug, "Alpha", 0)
    upload_outputs(competition.slug, "Beta", 1)
    run_waiting_jobs()


def get_output(test_set, system_index):
    input_text = storage.get(test_set.gold.input).decode()
    return site_data.get_system_outputs(test_set.gold.task, input_text)[system_index]


def upload_outputs(slug, team_name, system_index, tracks=None, **fields):
    """Upload a system's output to each test set of `tracks`, by default all. Return the submissions."""
    competition = get_competition(slug)
    team = competition.teams.get(name=team_name)
    fields["system"] = f"System {system_index}"
    fields["conditions"] = {"supervision": "supervised" if system_index else "unsupervised"}
    submissions = []
    for test_set in competition.test_sets().filter(follows=None):
        if tracks is None or test_set.track.slug in tracks:
            data = get_output(test_set, system_index).encode()
            upload = submitting.Upload("run.txt", data, test_set.track.slug, test_set.language, **fields)
            submissions += submitting.submit(team, upload)
    return submissions


def propose_correction(slug, reason):
    files = {"eng/gold.txt": site_data.get_corrected_gold().encode()}
    return correcting.propose(get_competition(slug), files, reason, "organizer")


def reveal_results(slug):
    assert revealing.reveal(get_competition(slug), "organizer", confirmed=True)
    run_waiting_jobs()


def finish_competition(directory):
    contrastive = upload_outputs("finished", "Alpha", 2, ["parsing"], description="A contrastive run.")
    baseline_team = get_competition("finished").teams.get(name="Gämma")
    organizing.mark_baseline(baseline_team, True, "organizer")
    upload_outputs("finished", "Gämma", 2, ["chunking"])
    run_waiting_jobs()
    entries.choose(contrastive[0], Role.CONTRASTIVE)
    loading.load(site_data.write_competition(directory, "finished", closing_year=2021))
    reveal_results("finished")
    correction = propose_correction("finished", APPLIED_REASON)
    run_waiting_jobs()
    assert correcting.approve(correction, "organizer")
    upload_outputs("finished", "Beta", 2, ["morphemes"])
    run_waiting_jobs()


def populate_running_competition():
    competition = get_competition("running")
    alpha = competition.teams.get(name="Alpha")
    organizing.extend(alpha, competition.phases.get(name="evaluation"), FAR_FUTURE, 5, "organizer")
    upload_outputs("running", "Alpha", 2, ["parsing"], check_only=True)
    submitting.submit(alpha, submitting.Upload("empty.txt", b"\n", "tagging", "eng"))
    upload_outputs("running", "Alpha", 1, ["segmentation"])
    withdrawn = upload_outputs("running", "Beta", 2, ["chunking"])
    run_waiting_jobs()
    entries.withdraw(withdrawn[0])
    first_speech_submission = alpha.submissions.filter(test_set__track__slug="speech").earliest("pk")
    entries.choose(first_speech_submission, Role.PRIMARY)
    run_waiting_jobs()


def queue_jobs(client):
    """Leave waiting jobs of every type, and an upload whose worker has died. Return the waiting submissions."""
    with override_settings(SENDS_MAIL=True):
        [scored] = upload_outputs("running", "Alpha", 2, ["transcription"])
        jobs.work_on(scored)
    other = scored.test_set.submissions.filter(team=scored.team).earliest("pk")
    client.get(f"/submissions/{scored.pk}/compare/?with={other.pk}")
    propose_correction("pending", PENDING_REASON)
    jobs.work_on(Rescoring.objects.earliest("pk"))
    submissions = upload_outputs("running", "Gämma", 2)
    abandoned = submissions[-1]
    assert leases.claim(abandoned)
    Submission.objects.filter(pk=abandoned.pk).update(lease_ends=timezone.now())
    for model in (Submission, Analysis, Review, Rescoring, Letter):
        assert model.objects.filter(status=Status.QUEUED).exists(), model
    for status in (Status.REJECTED, Status.CHECKED, Status.SCORING):
        assert Submission.objects.filter(status=status).exists(), status
    return submissions


def save_site(output_directory):
    Session.objects.update(expire_date=FAR_FUTURE)
    run_goldboard("backup", output_directory / "backup.tar.gz")
    connection.close()
    shutil.copytree(settings.DATA_FOLDER, output_directory / "data")


def list_pages():
    """Return the organizer's pages, each with stored text that it must show."""
    alpha = get_competition("running").teams.get(name="Alpha")
    fragments_by_path = {
        "/": ["Competition finished", "Competition running"],
        "/competitions/finished/data/": [APPLIED_REASON],
        "/competitions/finished/organize/correction/": [APPLIED_REASON],
        f"/competitions/running/organize/teams/{alpha.pk}/": ["alice", "2098"],
    }
    for slug in ("finished", "running"):
        root = f"/competitions/{slug}"
        fragments_by_path |= {
            f"{root}/": [ANNOUNCEMENT],
            f"{root}/pages/rules/": [],
            f"{root}/organize/": [],
            f"{root}/organize/news/": [ANNOUNCEMENT],
            f"{root}/organize/log/": ["Made organizer an organizer."],
            f"{root}/organize/teams/": list(TEAM_MEMBERS),
            f"{root}/organize/files/": ["competition.toml", "eng/gold.txt"],
            f"{root}/boards/segmentation/": ["Alpha", "Beta"],
        }
        for test_set in get_competition(slug).test_sets():
            fragments_by_path[test_set.get_absolute_url()] = ["Alpha", "Beta"]
    return [{"path": path, "fragments": fragments} for path, fragments in fragments_by_path.items()]


def record_continuation(tokens):
    """Apply the pending correction, upload and reveal, as the test will. Return the upload and the results."""
    competition = get_competition("pending")
    assert correcting.approve(correcting.pending(competition), "organizer")
    team = competition.teams.get(name="Gämma")
    text = get_output(competition.test_sets().get(language="eng"), 2)
    submitting.submit(team, submitting.Upload("run.txt", text.encode(), "segmentation", "eng"))
    run_waiting_jobs()
    reveal_results("pending")
    return {
        "reason": PENDING_REASON,
        "token": tokens[team.pk],
        "upload": text,
        "leaderboards": recording.record_leaderboards(get_competition("pending")),
    }


def run_scenario(source_directory, output_directory):
    work_directory = output_directory / "competitions"
    create_accounts()
    clients = {username: sign_in(username) for username in ("organizer", "alice")}
    tokens = {}
    for slug, track_count in (("finished", None), ("running", None), ("pending", 1)):
        config_path = site_data.write_competition(work_directory / slug, slug, track_count=track_count)
        create_competition(config_path, tokens)
    finish_competition(work_directory / "finished")
    populate_running_competition()
    competitions = [get_competition("finished"), get_competition("running")]

    error_views = [view for competition in competitions for view in recording.list_error_views(competition)]
    for path, _ in error_views:
        clients["alice"].get(path)
    run_waiting_jobs()
    (output_directory / "archives").mkdir()
    run_goldboard("archive", "finished", output_directory / "archives/with-gold.zip", "--with-gold")
    run_goldboard("archive", "finished", output_directory / "archives/without-gold.zip")

    waiting_submissions = queue_jobs(clients["alice"])
    save_site(output_directory)
    expected = {
        "sessions": {name: client.cookies[settings.SESSION_COOKIE_NAME].value for name, client in clients.items()},
        "login": {"login": "bob", "password": PASSWORD},
        "waiting": [{"id": submission.pk, "token": tokens[submission.team_id]} for submission in waiting_submissions],
        "emails": [{"to": email.to.email, "subject": email.subject} for email in Letter.objects.all()],
    }
    leases.release_expired(Submission.objects.all())
    run_waiting_jobs()
    expected |= {
        "api": [record for competition in competitions for record in recording.record_api(competition, tokens)],
        "downloads": [
            record for competition in competitions for record in recording.record_downloads(competition, tokens)
        ],
        "error_views": [recording.record_error_view(clients["alice"], *view) for view in error_views],
        "pages": list_pages(),
        "continuation": record_continuation(tokens),
        "examples": examples.record_examples(source_directory, output_directory / "examples"),
    }
    (output_directory / "expected.json").write_text(json.dumps(expected, indent=1))
    connection.close()
    shutil.rmtree(settings.DATA_FOLDER)
    shutil.rmtree(work_directory)
