"""Views read uploaded gold in a subprocess, under the limits of one job."""

import signal
import sys
from functools import partial

import pytest

import scoring
from competition import demo
from competition.importing import isolation
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import DiskFileSource
from competition.importing.preparation import prepare_test_sets
from scoring import Refused
from tests.helpers.organizing import FILES_PAGE, build_bundle_upload


def prepare_files(config_path, isolate):
    config = ConfigFile(DiskFileSource(config_path))
    return prepare_test_sets(config, "0" * 64, None, isolate=isolate), config.get_files_to_store()


def forbid_reading_gold(monkeypatch):
    for name in scoring.list_task_names():
        monkeypatch.setattr(scoring.find_task(name), "__init__", lambda *_: pytest.fail("Gold was read in-process."))


def test_the_subprocess_prepares_every_task_as_a_command_does(tmp_path, monkeypatch):
    config_path = demo.write_files(tmp_path)
    expected = prepare_files(config_path, isolate=False)
    forbid_reading_gold(monkeypatch)
    assert prepare_files(config_path, isolate=True) == expected


def test_a_view_isolates_on_the_main_thread_of_a_server_that_is_not_python(organizer, tmp_path, monkeypatch):
    forbid_reading_gold(monkeypatch)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "uwsgi"))
    upload = build_bundle_upload(tmp_path, extra_members={"my task/final.txt": b"played\ntypo\n"})
    response = organizer.post(FILES_PAGE, upload)
    [error] = response.context["form"].non_field_errors()
    assert "final.txt, line 2: gold has no word 'typo'" in error


def test_work_past_the_time_limit_is_rejected(settings):
    settings.JOB_SECONDS = 1
    with pytest.raises(Refused, match=r"the limit of 1 s.*GOLDBOARD_JOB_SECONDS"):
        isolation.run_isolated(signal.pause)


def test_work_past_the_memory_limit_is_rejected(monkeypatch):
    monkeypatch.setenv("GOLDBOARD_JOB_MEMORY_MB", "1")
    with pytest.raises(Refused, match=r"the limit of 1 MB of memory.*GOLDBOARD_JOB_MEMORY_MB"):
        isolation.run_isolated(partial(bytearray, 200 << 20))
