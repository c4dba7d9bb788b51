"""Web and worker processes that share no disk, while PostgreSQL, Redis or S3 fails."""

import time

import pytest
import redis

from tests.helpers import factories
from tests.helpers.fault_injection import FaultInjectionSite
from tests.helpers.site_process import kill_processes, list_descendant_processes, list_pool_processes, wait_until

pytestmark = pytest.mark.faults


@pytest.fixture
def site(tmp_path, servers):
    with FaultInjectionSite(tmp_path / "site") as site:
        site.scale_out(servers)
        site.load_competition()
        site.start("web")
        yield site


def count_pending_messages(site):
    with redis.from_url(site.environment["REDIS_URL"]) as client:
        return client.llen("quick")


def count_published_messages(site):
    with redis.from_url(site.environment["REDIS_URL"]) as client:
        return client.info("commandstats").get("cmdstat_lpush", {"calls": 0})["calls"]


def test_the_job_of_a_dead_machine_resumes_on_another_when_its_lease_expires(site):
    assert "quick worker" in site.get_down_components()
    site.configure(lease_seconds=10)
    launcher = site.start("worker")
    site.start_blocked_job()
    kill_processes(*list_descendant_processes(launcher.pid), launcher.pid)
    site.start("worker")
    wait_until(lambda: len(site.get_event_pids("block")) == 2)
    site.verify_results()
    wait_until(lambda: site.get_down_components() == [])


@pytest.mark.parametrize("fault", ["stopped", "suspended"])
def test_uploads_are_accepted_and_scored_without_redis(site, servers, fault):
    launcher = site.start("worker")
    site.wait_for_status(site.submit_job())
    with getattr(servers.redis, fault)():
        assert "broker" in site.get_down_components()
        for _ in range(5):
            site.submit_job()
        site.start_blocked_job()
        kill_processes(*list_pool_processes(launcher))
        site.verify_results()
    wait_until(lambda: site.get_down_components() == [])

    published_count = count_published_messages(site)
    wait_until(lambda: site.submit_job() and count_published_messages(site) > published_count)
    wait_until(lambda: count_pending_messages(site) == 0)
    site.verify_results()
    # The pool has replaced the killed processes, and runs the jobs again.
    wait_until(
        lambda: (
            site.wait_for_status(site.submit_job()) and site.get_event_pids("none")[-1] in list_pool_processes(launcher)
        )
    )


def test_without_redis_jobs_run_one_at_a_time_under_the_same_limits(site, servers):
    site.configure(job_seconds=8, job_memory_mb=300)
    with servers.redis.stopped():
        site.start("worker")
        site.submit_job("exhaust_memory", should_fail=True)
        hanging_id = site.submit_job("hang", should_fail=True)
        site.submit_job()
        site.verify_results()
        assert site.get_status(hanging_id) == "failed"
    faults = [event for event, _ in site.read_events() if event in ("exhaust_memory", "hang", "none")]
    assert faults == ["exhaust_memory"] * 3 + ["hang"] * 3 + ["none"]


def test_uploads_are_scored_although_redis_is_flushed(site, servers):
    for _ in range(3):
        site.submit_job()
    wait_until(lambda: count_pending_messages(site) == 3)
    servers.redis.flush()
    site.start("worker")
    site.verify_results()
    for _ in range(5):
        site.submit_job()
        servers.redis.flush()
    site.verify_results()


def test_a_database_restart_during_a_job_loses_nothing_and_ends_no_process(site, servers):
    launcher = site.start("worker")
    site.wait_for_status(site.submit_job())
    site.start_blocked_job()
    pool_pids = list_pool_processes(launcher)
    with servers.postgresql.stopped():
        site.set_flag("unblock")
        assert site.post(site.teams[0], factories.PERFECT).status_code == 503
        assert site.get_down_components() == ["database"]
        wait_until(lambda: "could not be finished" in site.log.read_text())
        time.sleep(2)  # So that the first attempts to release the job fail too.
    site.submit_job()
    site.verify_results()
    servers.postgresql.kill()
    servers.postgresql.start()
    site.submit_job()
    site.verify_results()
    assert list_pool_processes(launcher) == pool_pids


def test_unreachable_storage_rejects_uploads_and_fails_no_job(site, servers):
    site.start("worker")
    submission_id, _ = site.start_blocked_job()
    servers.s3.kill()
    try:
        site.set_flag("unblock")
        assert site.post(site.teams[0], factories.PERFECT).status_code == 503
        wait_until(lambda: "storage" in site.get_down_components())
        wait_until(lambda: site.log.read_text().count(f"Submission {submission_id} could not be finished") > 3)
    finally:
        servers.s3.start()
    site.submit_job()
    site.verify_results()
