"""Killed processes and faulty jobs, on the embedded set-up."""

import os
import resource
import shutil
import signal
import socket
import time
from contextlib import suppress

import pytest

from tests.helpers import factories
from tests.helpers.fault_injection import LANGUAGE, QUICK_AND_SLOW_TOML, QUICK_TOML, FaultInjectionSite
from tests.helpers.site_process import (
    CELERY,
    find_celery_process,
    is_process_alive,
    kill_processes,
    list_descendant_processes,
    list_pool_processes,
    wait_until,
)

pytestmark = pytest.mark.faults

# Longer than the timeout of `wait_until`: a test with this lease passes only if a job is released without it.
LONG_LEASE_SECONDS = 600


@pytest.fixture
def site(tmp_path):
    with FaultInjectionSite(tmp_path / "site") as site:
        yield site


def read_attempts(site):
    return site.evaluate("list(Submission.objects.values_list('attempts', flat=True))")


def test_a_killed_process_is_replaced_and_its_job_resumes_before_its_lease_expires(site):
    site.configure(lease_seconds=LONG_LEASE_SECONDS)
    site.load_competition()
    launcher = site.start()
    _, pid = site.start_blocked_job()
    kill_processes(pid)
    wait_until(lambda: len(site.get_event_pids("block")) == 2)
    site.verify_results()

    kill_processes(*list_pool_processes(launcher))  # Now they are idle.
    site.submit_job()
    site.verify_results()
    assert site.get_event_pids("precompile")[-1] == find_celery_process(launcher)


def test_a_killed_celery_worker_is_restarted_and_leaves_no_orphans(site):
    site.configure(lease_seconds=LONG_LEASE_SECONDS)
    site.load_competition()
    launcher = site.start()
    site.start_blocked_job()
    pool_pids = list_pool_processes(launcher)
    assert len(pool_pids) == 2
    kill_processes(find_celery_process(launcher))
    wait_until(lambda: len(site.get_event_pids("block")) == 2)
    assert not any(map(is_process_alive, pool_pids))
    site.verify_results()


@pytest.mark.parametrize("killed", ["launcher", "launcher and celery", "all"])
def test_serve_leaves_no_orphans_when_killed_and_the_next_start_resumes_its_jobs(site, killed):
    site.configure(lease_seconds=LONG_LEASE_SECONDS if killed == "launcher" else 10)
    site.load_competition(QUICK_AND_SLOW_TOML)
    launcher = site.start()
    for track in ("seg", "seg", "slow"):
        site.start_blocked_job(track=track)
    for _ in range(3):
        site.submit_job()
    descendant_pids = list_descendant_processes(launcher.pid)
    other_killed_pids = {
        "launcher": [],
        "launcher and celery": [find_celery_process(launcher), find_celery_process(launcher, "slow")],
        "all": descendant_pids,
    }
    kill_processes(launcher.pid, *other_killed_pids[killed])
    wait_until(lambda: not any(map(is_process_alive, descendant_pids)))
    site.start()
    site.verify_results()


def test_a_stop_during_a_job_costs_no_attempt(site):
    site.load_competition(QUICK_AND_SLOW_TOML)
    launcher = site.start()
    site.start_blocked_job()
    site.start_blocked_job(track="slow")
    assert site.stop(launcher) == 0
    assert site.evaluate("list(Submission.objects.values_list('status', 'attempts'))") == [["queued", 0]] * 2


def test_a_stop_lets_a_quick_job_finish(site):
    site.load_competition()
    launcher = site.start()
    site.start_blocked_job()
    launcher.send_signal(signal.SIGTERM)
    wait_until(lambda: "Warm shutdown" in site.log.read_text())
    site.set_flag("unblock")
    assert site.stop(launcher) == 0
    assert site.evaluate("Submission.objects.get().status") == "scored"


def test_a_web_process_killed_during_an_upload_keeps_only_acknowledged_uploads(site):
    site.load_competition()
    web_process = site.start("web")
    site.submit_job()
    url = "/api/v1/competitions/morpho/submissions"
    request = site.http.build_request(
        "POST",
        url,
        headers=site.teams[0],
        data={"track": "seg", "language": "eng"},
        files={"file": ("run.txt", factories.PERFECT * 20_000)},
    )
    headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection(("127.0.0.1", site.port)) as connection:
        connection.sendall(f"POST {url} HTTP/1.1\r\n{headers}\r\n".encode() + request.read()[:1_000_000])
        site.submit_job()
        kill_processes(web_process.pid)
    web_process.wait()
    site.start()
    site.verify_results()


def test_jobs_that_crash_hang_or_exhaust_memory_fail_after_three_attempts_and_cost_no_quota(site):
    site.configure(job_seconds=6, job_memory_mb=300)
    site.load_competition(QUICK_TOML.replace("= 1000", "= 3"), team_count=2)
    site.start()
    for fault in ["crash", "hang", "exhaust_memory"]:
        submission_id = site.submit_job(fault, should_fail=True)
        site.submit_job(team_index=1)
        assert site.wait_for_status(submission_id) == "failed"
        assert len(site.get_event_pids(fault)) == 3
    assert 'goldboard_failed_submissions{lane="quick"} 3' in site.http.get("/metrics").text
    assert "Hard time limit (6s) exceeded" in site.log.read_text()
    for _ in range(3):
        site.submit_job()
    site.verify_results()


def test_a_job_that_holds_the_gil_keeps_its_lease_under_a_plain_celery_worker(site):
    site.configure(lease_seconds=5)
    site.load_competition()
    site.start("web")
    site.spawn(*CELERY, "worker", "-Q", "quick")
    site.submit_job("hold_gil")
    site.verify_results()
    assert len(site.get_event_pids("hold_gil")) == 1


def test_a_suspended_process_loses_its_job_and_adds_no_second_result(site):
    site.configure(lease_seconds=3, job_seconds=8)
    site.load_competition()
    site.start()
    submission_id, pid = site.start_blocked_job()
    os.kill(pid, signal.SIGSTOP)
    site.set_flag("unblock")
    assert site.wait_for_status(submission_id) == "scored"
    with suppress(ProcessLookupError):  # Celery kills it at the time limit.
        os.kill(pid, signal.SIGCONT)
    site.verify_results()


def test_a_message_delivered_twice_scores_once(site):
    site.load_competition()
    site.start("web")
    site.submit_job()
    message_directory = site.directory / "data/queue/messages"
    [message_path] = wait_until(lambda: list(message_directory.glob("*.quick.msg")))
    shutil.copy(message_path, message_directory / f"0{message_path.name}")
    site.spawn(*CELERY, "worker", "-Q", "quick")
    wait_until(lambda: not list(message_directory.glob("*.quick.msg")))
    site.verify_results()
    assert len(site.get_event_pids("none")) == 1


def test_slow_jobs_delay_no_quick_job(site):
    site.load_competition(QUICK_AND_SLOW_TOML)
    site.start()
    running_id, _ = site.start_blocked_job(track="slow")
    queued_ids = [site.submit_job("block", "slow") for _ in range(2)]
    assert [site.wait_for_status(site.submit_job()) for _ in range(3)] == ["scored"] * 3
    assert list(map(site.get_status, [running_id, *queued_ids])) == ["scoring", "queued", "queued"]
    site.verify_results()


def test_one_teams_many_jobs_do_not_starve_another_team(site):
    site.configure(workers=1)
    site.load_competition(team_count=2)
    site.start()
    site.start_blocked_job()
    for _ in range(30):
        site.submit_job("first_team")
    site.submit_job("second_team", team_index=1)
    site.verify_results()
    events = [event for event, _ in site.read_events()]
    assert events[events.index("block") + 1] == "second_team"


def test_one_team_uses_all_idle_processes_but_its_long_jobs_do_not_block_another_team(site):
    site.load_competition(team_count=2)
    site.start()
    first_id, first_pid = site.start_blocked_job()
    _, second_pid = site.start_blocked_job()
    site.submit_job("block")
    assert first_pid != second_pid

    for _ in range(2):
        assert site.wait_for_status(site.submit_job(team_index=1)) == "scored"
    assert site.get_status(first_id) == "scoring"
    assert is_process_alive(first_pid)
    site.verify_results()
    assert read_attempts(site) == [1] * 5


def test_gold_loaded_while_workers_run_is_prepared_once_for_each_process(site):
    site.configure(workers=1)
    launcher = site.start()
    site.load_competition(QUICK_AND_SLOW_TOML)
    for track in ["seg", "slow"] * 3:
        site.submit_job(track=track)
    site.verify_results()
    pool_pids = list_pool_processes(launcher) + list_pool_processes(launcher, "slow")
    assert [site.get_event_pids("prepare").count(pid) for pid in pool_pids] == [1, 1]


def test_gold_that_kills_the_process_that_prepares_it_harms_no_other_test_set(site):
    track = f'[[tracks]]\nslug = "bad"\ntask = "faulty"\n{LANGUAGE.replace("gold.txt", "poisoned.txt")}'
    lines = [f"{factories.join_morphs(line)}\t{line}" for line in [*factories.ALL, "poison"]]
    site.load_competition(QUICK_TOML + track, poisoned=factories.join_lines(lines))
    site.set_flag("crash_on_gold")
    site.start()
    site.submit_job(track="bad", should_fail=True)
    site.submit_job()
    site.verify_results()


def test_a_full_disk_rejects_uploads_and_fails_no_job(site):
    def limit_file_size(byte_count):
        for pid in [launcher.pid, *list_descendant_processes(launcher.pid)]:
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (byte_count, resource.RLIM_INFINITY))

    site.load_competition()
    launcher = site.start()
    submission_id, _ = site.start_blocked_job()
    limit_file_size(0)
    site.set_flag("unblock")
    assert site.post(site.teams[0], factories.PERFECT).status_code == 503
    wait_until(lambda: "storage" in site.get_down_components())
    time.sleep(5)  # Long enough for three attempts, were they counted.
    assert site.get_status(submission_id) in ("queued", "scoring")
    limit_file_size(resource.RLIM_INFINITY)
    site.submit_job()
    site.verify_results()
    wait_until(lambda: site.get_down_components() == [])


def test_a_jobs_own_enospc_costs_no_attempt_and_blocks_no_other_job(site):
    site.configure(workers=1)
    site.load_competition()
    site.start()
    site.submit_job("fill_disk")
    assert site.wait_for_status(site.submit_job()) == "scored"
    wait_until(lambda: len(site.get_event_pids("fill_disk")) > 3)
    site.verify_results()
    assert read_attempts(site) == [1, 1]
