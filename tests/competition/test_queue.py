"""Leases, attempts, the fair order and dispatch, within one process."""

import errno
import io
import os
import subprocess
import sys
import threading
import time
import uuid
from datetime import timedelta
from queue import Empty

import numpy as np
import pytest
from django.db import OperationalError
from django.utils import timezone
from kombu import Connection, Exchange, Queue

from competition import storage, visibility
from competition.jobs import dispatch, heartbeat, leases, outages, scheduling, transport
from competition.models import ErrorAnalysis, Result, StatisticsJob, Submission
from competition.services import corrections, error_analyses, evaluation, job_runner, leaderboard_statistics, results
from competition.services.gold_cache import GoldCache, estimate_size
from scoring import Refused, progress
from tests.helpers.factories import (
    GOOD_IN_FINAL,
    claim_job,
    get_remaining_quota,
    refetch,
    run_background_jobs,
    run_jobs,
    submit_and_score,
    submit_file,
)


def expire_lease(job):
    type(job).objects.filter(pk=job.pk).update(lease_expires_at=timezone.now())
    job_runner.run_sweep()


def skip_retry_delay(job):
    type(job).objects.filter(pk=job.pk).update(retry_at=timezone.now())


def get_status_and_attempts(job):
    job = refetch(job)
    return job.status, job.attempts


def build_failing_function(error):
    def raise_error(*arguments):
        raise error

    return raise_error


def test_a_job_is_claimed_once(alpha):
    submission = submit_file(alpha)
    assert [leases.claim_job(refetch(submission)) for _ in range(2)] == [True, False]
    job_runner.run_sweep()
    assert refetch(submission).status == "scoring"


def test_a_worker_that_lost_its_lease_cannot_save_a_score(alpha):
    stale_job = claim_job(submit_file(alpha))
    expire_lease(stale_job)
    current_job = claim_job(stale_job)
    evaluation.evaluate_submission(stale_job)
    assert not Result.objects.exists()
    evaluation.evaluate_submission(current_job)
    assert (refetch(current_job).status, Result.objects.count()) == ("scored", 1)


def test_a_worker_that_lost_its_lease_cannot_finish_an_error_analysis(alpha):
    stale_job = claim_job(error_analyses.request_error_analysis(submit_and_score(alpha), "sample"))
    expire_lease(stale_job)
    current_job = claim_job(stale_job)
    error_analyses.compute_error_analysis(stale_job)
    assert refetch(current_job).status == "running"
    error_analyses.compute_error_analysis(current_job)
    assert refetch(current_job).status == "done"


def test_a_worker_that_lost_its_lease_cannot_finish_a_statistics_job(alpha):
    stale_job = claim_job(submit_and_score(alpha).test_set.statistics_jobs.get())
    expire_lease(stale_job)
    current_job = claim_job(stale_job)
    leaderboard_statistics.update_statistics(stale_job)
    assert refetch(current_job).status == "running"
    leaderboard_statistics.update_statistics(current_job)
    assert not StatisticsJob.objects.filter(test_set=current_job.test_set).exists()


def test_a_server_error_fails_after_three_attempts_reveals_nothing_and_costs_no_quota(alpha, monkeypatch):
    monkeypatch.setattr(results, "get_prepared_gold", build_failing_function(Refused("a secret from gold")))
    submission = submit_file(alpha)
    statuses = []
    while job_runner.run_next_job("quick"):
        statuses.append(refetch(submission).status)
    assert statuses == ["queued", "queued", "failed"]
    assert refetch(submission).error_message == ""
    assert get_remaining_quota(alpha, submission) == 3


def test_a_failed_error_analysis_is_retried_when_requested_after_a_delay(alpha, monkeypatch):
    submission = submit_and_score(alpha)
    analysis = error_analyses.request_error_analysis(submission, "sample")
    with monkeypatch.context() as patch:
        patch.setattr(results, "score_submission", build_failing_function(RuntimeError()))
        run_jobs()
    assert error_analyses.request_error_analysis(submission, "sample").status == "failed"
    skip_retry_delay(analysis)
    assert error_analyses.request_error_analysis(submission, "sample").status == "queued"
    run_jobs()
    assert ErrorAnalysis.objects.get().status == "done"


def test_the_sweeper_retries_a_failed_statistics_job_after_a_delay(alpha, monkeypatch):
    test_set = submit_and_score(alpha).test_set
    with monkeypatch.context() as patch:
        patch.setattr(results, "get_ranking_metric", build_failing_function(RuntimeError()))
        run_background_jobs()
    job_runner.run_sweep()
    job = test_set.statistics_jobs.get()
    assert job.status == "failed"
    skip_retry_delay(job)
    job_runner.run_sweep()
    run_background_jobs()
    assert test_set.statistics.exists()
    assert not test_set.statistics_jobs.exists()


def test_the_heartbeat_renews_the_lease_of_a_live_job_until_its_time_limit(alpha, settings):
    job = claim_job(submit_file(alpha))
    near_expiry_time = timezone.now() + timedelta(seconds=20)
    Submission.objects.update(lease_expires_at=near_expiry_time)
    heartbeat.Heartbeat(["quick"]).run_once()
    assert refetch(job).lease_expires_at > near_expiry_time

    settings.JOB_SECONDS = 0
    Submission.objects.update(lease_expires_at=near_expiry_time)
    heartbeat.Heartbeat(["quick"]).run_once()
    assert refetch(job).lease_expires_at == near_expiry_time


def test_the_heartbeat_releases_the_job_of_its_own_dead_process_only(alpha):
    own_job = claim_job(submit_file(alpha))
    other_job = claim_job(submit_file(alpha))
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        Submission.objects.update(worker_pid=process.pid)
    Submission.objects.filter(pk=other_job.pk).update(worker_id=uuid.uuid4())
    heartbeat.Heartbeat(["quick"]).run_once()
    assert get_status_and_attempts(own_job) == ("queued", 1)
    assert get_status_and_attempts(other_job) == ("scoring", 1)


@pytest.mark.parametrize(("count_attempts", "expected_attempts"), [(True, 1), (False, 0)])
def test_the_jobs_of_a_worker_that_has_ended_are_released(transactional_db, alpha, count_attempts, expected_attempts):
    job = claim_job(submit_file(alpha))
    heartbeat.unregister_worker(leases.WORKER_ID, count_attempts)
    assert get_status_and_attempts(job) == ("queued", expected_attempts)


def test_the_progress_of_a_long_job_is_saved(alpha, monkeypatch):
    job = claim_job(submit_file(alpha))
    monkeypatch.setattr(job_runner, "PROGRESS_INTERVAL_SECONDS", 1000)
    with progress.listen_to_progress(job_runner.ProgressRecorder(job)):
        progress.report_stage("Reading")
        assert refetch(job).stage == ""
        monkeypatch.setattr(job_runner, "PROGRESS_INTERVAL_SECONDS", 0)
        progress.report_stage("Decoding", 0.25)
    assert refetch(job).stage == "Decoding (25%)"


def build_database_full_error():
    error = OperationalError("database or disk is full")
    error.__cause__ = Exception()
    error.__cause__.sqlite_errorcode = 13
    return error


@pytest.mark.parametrize(
    ("error", "is_storage_writable"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), True),
        (OSError(errno.EDQUOT, "Disk quota exceeded"), True),
        (build_database_full_error(), True),
        (OSError("The bucket is unreachable"), False),
    ],
)
def test_a_storage_outage_costs_no_attempt(alpha, monkeypatch, error, is_storage_writable):
    submission = submit_file(alpha)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "save_bytes", build_failing_function(error))
        patch.setattr(outages, "is_storage_writable", lambda: is_storage_writable)
        patch.setattr(job_runner, "OUTAGE_PAUSE_SECONDS", 0)
        for _ in range(5):
            assert job_runner.run_next_job("quick")
            assert refetch(submission).retry_at is not None
            skip_retry_delay(submission)
    assert get_status_and_attempts(submission) == ("queued", 0)
    run_jobs()
    assert refetch(submission).status == "scored"


def test_a_missing_file_is_no_outage(alpha, monkeypatch):
    submission = submit_file(alpha)
    monkeypatch.setattr(results, "read_upload", build_failing_function(FileNotFoundError(errno.ENOENT, "Not found")))
    run_jobs()
    assert refetch(submission).status == "failed"


def test_an_upload_does_not_wait_for_a_frozen_broker(alpha, monkeypatch, django_capture_on_commit_callbacks):
    was_called = threading.Event()
    may_return = threading.Event()
    returned_calls = []

    def block_until_released(*arguments):
        was_called.set()
        returned_calls.append(may_return.wait(60))
        return dispatch.MAX_PENDING_MESSAGES

    monkeypatch.setattr(dispatch, "count_pending_messages", block_until_released)
    with django_capture_on_commit_callbacks(execute=True):
        submission = submit_file(alpha)
    assert was_called.wait(60)
    assert (returned_calls, refetch(submission).status) == ([], "queued")
    may_return.set()


def test_messages_do_not_accumulate_without_a_worker(settings):
    assert dispatch.publish_now(["slow"] * (dispatch.MAX_PENDING_MESSAGES + 5))
    message_paths = list((settings.DATA_DIRECTORY / "queue/messages").glob("*.slow.msg"))
    assert len(message_paths) == dispatch.MAX_PENDING_MESSAGES


def claim_all_jobs(queue_name):
    """Claim the waiting jobs of `queue_name`, and return their teams' names in that order."""
    team_names = []
    while job := scheduling.get_next_job(queue_name):
        team_names.append(claim_job(job).team.name)
    return team_names


def test_teams_are_served_round_robin(alpha, beta):
    for team in (alpha, alpha, alpha, beta, beta):
        submit_file(team)
    assert claim_all_jobs("quick") == ["Alpha", "Beta", "Alpha", "Beta", "Alpha"]


def test_a_team_without_a_running_job_is_served_first(alpha, beta):
    beta_submission = submit_and_score(beta)
    claim_job(submit_file(alpha))
    submit_file(alpha)
    analysis = error_analyses.request_error_analysis(beta_submission, "sample")
    assert scheduling.get_next_job("quick") == analysis


def test_a_job_is_preempted_only_if_its_team_has_all_of_several_running_jobs_and_another_team_waits(alpha, beta):
    first_job = claim_job(submit_file(alpha))
    beta_job = submit_file(beta)
    assert scheduling.find_blocked_job("quick") is None
    second_job = claim_job(submit_file(alpha))
    assert scheduling.find_blocked_job("quick") == (beta_job, second_job)
    claim_job(beta_job)
    submit_file(alpha)
    assert scheduling.find_blocked_job("quick") is None
    assert refetch(first_job).status == "scoring"


@pytest.fixture
def slow_test_set(competition):
    test_set = competition.get_test_sets().get(language="fin")
    test_set.versions.update(slow=True)
    return test_set


def test_teams_are_served_round_robin_in_a_slow_track_derived_from_a_quick_one(competition, slow_test_set, alpha, beta):
    slow_test_set.follows = competition.get_test_sets().get(language="eng")
    slow_test_set.save()
    for team in (alpha, alpha, alpha, beta, beta):
        submit_file(team)
        run_jobs(["quick"])
    assert claim_all_jobs("slow") == ["Alpha", "Beta", "Alpha", "Beta", "Alpha"]


def test_waiting_slow_jobs_do_not_affect_a_teams_position_in_the_quick_queue(slow_test_set, alpha, beta):
    for _ in range(3):
        submit_file(alpha, language="fin")
    for team in (beta, beta, beta, alpha):
        submit_file(team)
    assert claim_all_jobs("quick") == ["Beta", "Alpha", "Beta", "Beta"]


def test_a_check_prepares_no_slow_gold_in_the_quick_queue(slow_test_set, alpha, monkeypatch):
    monkeypatch.delattr(results, "get_prepared_gold")
    submission = submit_file(alpha, language="fin", check_only=True)
    run_jobs(["quick"])
    assert refetch(submission).status == "checked"


def test_the_gold_cache_evicts_the_least_recently_used_entries_beyond_its_limit(settings):
    settings.GOLD_CACHE_BYTES = 2_500_000
    cache = GoldCache()
    prepared_keys = []
    for key in "abcadab":
        cache.get_or_prepare(key, lambda key=key: prepared_keys.append(key) or [np.zeros(1_000_000, np.uint8)])
    assert prepared_keys == list("abcdb")


def test_the_size_estimate_counts_shared_buffers_once_and_samples_large_containers():
    data = bytes(4_000_000)
    array = np.zeros(2_000_000, np.uint8)
    words = {f"{index:060}": f"{index:030}" for index in range(20_000)}
    words_size = sys.getsizeof(words) + sum(map(sys.getsizeof, [*words, *words.values()]))
    value = [data, np.frombuffer(data, np.uint8)[10:], array[:10], array[10:], np, submit_file]
    assert estimate_size(value) == pytest.approx(6_000_000, rel=0.01)
    assert estimate_size(words) == pytest.approx(words_size, rel=0.1)


def test_the_item_table_is_stored_without_pickles(alpha):
    result = submit_and_score(alpha, GOOD_IN_FINAL).results.get()
    table = np.load(io.BytesIO(storage.read_bytes(result.items)), allow_pickle=False)
    assert table["hits"].tolist() == [0, 0, 0, 1, 0, 0, 1, 1, 1, 2]


def test_the_filesystem_transport_skips_partial_and_empty_messages_and_expires_old_ones(tmp_path):
    options = {"data_folder_in": tmp_path, "control_folder": tmp_path / "bindings"}
    partial_path = tmp_path / "0.partial"
    partial_path.write_text('{"half')
    (tmp_path / "1.jobs.msg").touch()
    with Connection(transport=transport.Transport, transport_options=options) as connection:
        queue = connection.SimpleQueue(Queue("jobs", Exchange("jobs"), "jobs"))
        queue.put({"complete": True})
        assert queue.get_nowait().payload == {"complete": True}
        with pytest.raises(Empty):
            queue.get_nowait()

        queue.put({"recent": True})
        os.utime(partial_path, (0, time.time() - 2 * transport.MAX_MESSAGE_AGE_SECONDS))
        transport.delete_expired_messages(tmp_path)
        assert not partial_path.exists()
        assert queue.qsize() == 1


def test_new_uploads_do_not_postpone_a_correction(competition, alpha, tmp_path):
    corrected_gold = (tmp_path / "gold.txt").read_bytes().replace(b"jump ing", b"jumping")
    correction = corrections.propose_correction(competition, {"gold.txt": corrected_gold}, "A typo.", "test")
    submission = submit_and_score(alpha, GOOD_IN_FINAL)
    assert visibility.get_scores(submission).by_subset["public"].metrics["f_measure"] == 0.4
    assert corrections.approve_correction(correction, "test")
    assert visibility.get_scores(refetch(submission)).by_subset["public"].metrics["f_measure"] == 0.5
