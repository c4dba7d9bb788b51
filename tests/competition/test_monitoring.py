"""/readyz and /metrics."""

import errno
import uuid
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db import OperationalError
from django.utils import timezone

from competition.jobs import heartbeat, leases
from competition.models import StatisticsJob, Submission
from competition.views import monitoring
from tests.helpers.factories import submit_file

WORKER_ID = uuid.uuid4()


@pytest.fixture(autouse=True)
def probe_storage_on_every_request(monkeypatch):
    monkeypatch.setattr(monitoring, "STORAGE_PROBE_SECONDS", 1e-6)


def get_down_components(client):
    response = client.get("/readyz")
    down = response.json()["down"]
    assert response.json()["ready"] == (not down)
    assert response.status_code == (503 if down else 200)
    return down


def get_nonzero_samples(client):
    response = client.get("/metrics")
    assert response["Content-Type"].startswith("text/plain; version=0.0.4")
    samples = [line.split() for line in response.text.splitlines() if not line.startswith("#")]
    assert len(samples) == 15
    return {name: float(value) for name, value in samples if float(value)}


def test_the_site_is_ready_only_while_a_quick_worker_is_registered(db, client, settings):
    assert get_down_components(client) == ["quick worker"]
    heartbeat.register_worker(WORKER_ID, ["quick"])
    assert get_down_components(client) == []
    heartbeat.register_worker(WORKER_ID, [])
    assert get_down_components(client) == ["quick worker"]
    settings.LEASE_SECONDS = 0
    heartbeat.register_worker(WORKER_ID, ["quick"])
    assert get_down_components(client) == ["quick worker"]


def test_another_queue_needs_a_worker_once_it_has_jobs(competition, client):
    heartbeat.register_worker(WORKER_ID, ["quick"])
    StatisticsJob.objects.all().delete()
    assert get_down_components(client) == []
    StatisticsJob.objects.create(test_set=competition.get_test_sets()[0])
    assert get_down_components(client) == ["chores worker"]


def test_unwritable_storage_is_reported(db, client, monkeypatch):
    def raise_disk_full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    heartbeat.register_worker(WORKER_ID, ["quick"])
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "save", raise_disk_full)
        assert get_down_components(client) == ["storage"]
    assert get_down_components(client) == []


def test_an_unreachable_database_is_reported_without_its_error_message(db, client, monkeypatch):
    def raise_connection_error():
        raise OperationalError("no response from a private address")

    monkeypatch.setattr(heartbeat, "get_live_workers", raise_connection_error)
    assert client.get("/readyz").json() == {"ready": False, "down": ["database"]}


def test_metrics_count_queued_running_and_failed_jobs_by_queue(alpha, client):
    StatisticsJob.objects.all().delete()
    assert get_nonzero_samples(client) == {}
    running, oldest, _, failed = [submit_file(alpha, language=language) for language in ("eng", "eng", "fin", "fin")]
    leases.claim_job(running)
    Submission.objects.filter(pk=oldest.pk).update(received_at=timezone.now() - timedelta(hours=1))
    Submission.objects.filter(pk=failed.pk).update(status="failed")
    StatisticsJob.objects.create(test_set=oldest.test_set)
    heartbeat.register_worker(WORKER_ID, ["quick", "slow"])
    heartbeat.register_worker(uuid.uuid4(), ["quick"])
    assert get_nonzero_samples(client) == {
        'goldboard_queue_depth{lane="quick"}': 2,
        'goldboard_queue_depth{lane="chores"}': 1,
        'goldboard_queue_oldest_seconds{lane="quick"}': pytest.approx(3600, abs=60),
        'goldboard_jobs_running{lane="quick"}': 1,
        'goldboard_failed_submissions{lane="quick"}': 1,
        'goldboard_workers{lane="quick"}': 2,
        'goldboard_workers{lane="slow"}': 1,
    }
