"""`goldboard verify` on modified archives."""

import io
import json
import os
import re
import subprocess
import sys
import weakref
import zipfile

import pytest

from competition.archive.verification.checks import verify_archive
from scoring import Refused, find_task
from scoring.task import Task
from tests.helpers.archives import (
    LEADERBOARD_STEM,
    MATRIX_STEM,
    build_finished_competition,
    check_links,
    edit_json,
    export_archive,
    get_mismatch_text,
    verify_files,
)
from tests.helpers.packing import build_zip

GOLD_VERSION = "data/1-seg/version-2-eng"


def extract_files(files, directory):
    with zipfile.ZipFile(io.BytesIO(build_zip(files))) as zip_file:
        zip_file.extractall(directory)


def update_first_row(**fields):
    return lambda table: table["rows"][0].update(fields)


@pytest.mark.parametrize(
    ("modify", "pattern"),
    [
        (lambda table: table["rows"][0]["metrics"].update(recall=0.5), "'recall' of 'Alpha' .* scoring gives 1"),
        (lambda table: table["rows"][0]["counts"].update(hits=9), "'hits' of 'Alpha' .* is 9, but scoring"),
        (update_first_row(rank=2), "the rank of 'Alpha' .* is 2, but scoring gives 1"),
        (lambda table: table["rows"].reverse(), "the order of submissions"),
        (update_first_row(interval=[0.1, 0.2]), r"the interval of 'Alpha' .* is \(0.1, 0.2\), but scoring"),
        (update_first_row(rank_range=[2, 2]), r"the rank range of 'Alpha' .* is \(2, 2\), but scoring"),
        (lambda table: table.update(signature="other"), "the signature is 'other', but scoring"),
        (update_first_row(metrics={}), "'Alpha' .* does not have the metrics"),
        (update_first_row(interval=[0, 1e308]), "is not what Goldboard writes, at 'rows.0.interval.1'"),
        (update_first_row(rank="first"), "is not what Goldboard writes, at 'rows.0.rank'"),
    ],
)
def test_modified_leaderboard_value_is_reported(archive_files, tmp_path, modify, pattern):
    edit_json(archive_files, f"{LEADERBOARD_STEM}.json", modify)
    assert re.search(f"{LEADERBOARD_STEM}.json: {pattern}", get_mismatch_text(tmp_path, archive_files))


@pytest.mark.parametrize(
    ("modify", "pattern"),
    [
        (update_first_row(mean=0.5), "the mean of 'Alpha' is 0.5, but the leaderboards give"),
        (lambda table: table["rows"][0]["languages"]["eng"].update(rank=3), "the entry of 'Alpha' for 'eng'"),
        (lambda table: table["rows"].pop(), "the list of teams"),
    ],
)
def test_modified_matrix_value_is_reported(archive_files, tmp_path, modify, pattern):
    edit_json(archive_files, f"{MATRIX_STEM}.json", modify)
    assert re.search(f"{MATRIX_STEM}.json: {pattern}", get_mismatch_text(tmp_path, archive_files))


@pytest.mark.parametrize("stem", [LEADERBOARD_STEM, MATRIX_STEM])
@pytest.mark.parametrize("suffix", ["csv", "spreadsheet.csv"])
@pytest.mark.parametrize(("old", "new"), [(b"0.888", b"0.988"), (b"Alpha", b"Omega"), (b"Alpha", b"\xff")])
def test_modified_csv_is_reported(archive_files, tmp_path, stem, suffix, old, new):
    path = f"{stem}.{suffix}"
    archive_files[path] = archive_files[path].replace(old, new, 1)
    assert {message.split(":")[0] for message in verify_files(tmp_path, archive_files).mismatches} == {path}


@pytest.mark.parametrize("path", [f"{LEADERBOARD_STEM}.html", f"{LEADERBOARD_STEM}.tex", "index.html", "data.html"])
def test_pages_and_latex_are_checked_only_by_checksum(archive_files, tmp_path, path):
    archive_files[path] = b"Different wording."
    findings = verify_files(tmp_path, archive_files, update_checksums=False)
    assert findings.mismatches == [f"{path}: has changed since the archive was made."]


def test_modified_gold_fails_its_hash_and_the_scores(archive_files, tmp_path):
    path = json.loads(archive_files["manifest.json"])["versions"][GOLD_VERSION]["gold"]
    archive_files[path] = archive_files[path].replace(b"re do", b"red o")
    mismatch_text = get_mismatch_text(tmp_path, archive_files)
    assert f"{path}: the salted hash" in mismatch_text
    assert f"{LEADERBOARD_STEM}.json: 'hits' of 'Alpha'" in mismatch_text


def test_modified_subsets_fail_their_hash(archive_files, tmp_path):
    path = json.loads(archive_files["manifest.json"])["versions"][GOLD_VERSION]["subsets"]
    archive_files[path] = archive_files[path].replace(b"final", b"public", 1)
    assert f"{path}: the salted hash" in get_mismatch_text(tmp_path, archive_files)


def test_modified_salt_is_reported(archive_files, tmp_path):
    edit_json(archive_files, "manifest.json", lambda manifest: manifest["versions"][GOLD_VERSION].update(salt="0"))
    assert get_mismatch_text(tmp_path, archive_files).count("the salted hash") == 2


def test_modified_submission_is_reported(archive_files, tmp_path):
    submission_id = json.loads(archive_files[f"{LEADERBOARD_STEM}.json"])["rows"][0]["submission"]
    path = f"entries/{submission_id}.txt"
    files_with_same_scores = archive_files | {path: archive_files[path].replace(b"spare", b"spa re")}
    findings = verify_files(tmp_path, files_with_same_scores, update_checksums=False)
    assert findings.mismatches == [f"{path}: has changed since the archive was made."]
    archive_files[path] = archive_files[path].replace(b"re do", b"redo")
    assert f"{LEADERBOARD_STEM}.json: 'hits' of 'Alpha'" in get_mismatch_text(tmp_path, archive_files)


def test_table_missing_from_the_manifest_is_reported(archive_files, tmp_path):
    edit_json(archive_files, "manifest.json", lambda manifest: manifest["matrices"].clear())
    assert f"'{MATRIX_STEM}.csv' belongs to no leaderboard" in get_mismatch_text(tmp_path, archive_files)


def test_scores_of_another_task_version_are_unchecked_but_ranks_are_checked(archive_files, tmp_path, monkeypatch):
    task = find_task("segmentation")
    old_version = task.version
    monkeypatch.setattr(task, "version", old_version + 1)
    findings = verify_files(tmp_path, archive_files)
    assert findings.mismatches == []
    [message] = findings.unchecked
    assert message.endswith(f"had version {old_version}, and the installed one has version {old_version + 1}")
    assert not any("scoring again" in message for message in findings.checked)
    edit_json(archive_files, f"{LEADERBOARD_STEM}.json", update_first_row(rank=2))
    assert f"{LEADERBOARD_STEM}.json: the rank of 'Alpha'" in get_mismatch_text(tmp_path, archive_files)


def test_scores_of_a_missing_task_are_unchecked(archive_files, tmp_path):
    edit_json(
        archive_files, "manifest.json", lambda manifest: manifest["versions"][GOLD_VERSION].update(task="plug-in")
    )
    findings = verify_files(tmp_path, archive_files)
    assert findings.mismatches == []
    [message] = findings.unchecked
    assert message.endswith("of 4 leaderboards: the task 'plug-in' is not installed")


def test_statistics_of_a_small_subset_are_unchecked(db, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:  # Release 0.1.0 had no minimum.
        patch.setattr("scoring.significance.MIN_ITEMS", 1)
        patch.setattr("scoring.significance.statistics.MIN_ITEMS", 1)
        files = export_archive(build_finished_competition(tmp_path / "competition"))
    findings = verify_files(tmp_path, files)
    assert findings.mismatches == []
    assert findings.unchecked == [
        "11 intervals and 7 rank ranges: they are no longer computed for a subset of fewer than 6 items"
    ]


def test_verifier_retains_no_reports(archive_files, tmp_path, monkeypatch):
    live_reports = weakref.WeakSet()
    live_counts = []
    original_score = Task.score

    def score_and_count(gold, system):
        report = original_score(gold, system)
        live_reports.add(report)
        live_counts.append(len(live_reports))
        return report

    monkeypatch.setattr(Task, "score", score_and_count)
    verify_files(tmp_path, archive_files)
    assert len(live_counts) > 1
    assert max(live_counts) == 1


def test_manifest_cannot_name_a_file_outside_the_archive(archive_files, tmp_path):
    def set_option_to_local_path(manifest):
        version = manifest["versions"][GOLD_VERSION]
        version["task"] = "parsing"
        version["evidence"]["options"] = {"params": str(tmp_path / "outside.txt")}

    edit_json(archive_files, "manifest.json", set_option_to_local_path)
    assert "must be a file of the archive" in verify_files(tmp_path, archive_files).mismatches[0]


def test_symbolic_links_are_not_followed(archive_files, tmp_path):
    directory = tmp_path / "unpacked"
    extract_files(archive_files, directory)
    (directory / "index.html").rename(tmp_path / "outside.html")
    (directory / "index.html").symlink_to(tmp_path / "outside.html")
    assert verify_archive(directory).mismatches == ["index.html: is missing."]


@pytest.mark.parametrize(
    ("data", "pattern"),
    [
        (b"text", "cannot be read"),
        (build_zip({"a.txt": "a"}), "has no manifest.json"),
        (build_zip({"manifest.json": "[" * 100_000}), "not what Goldboard writes"),
        (build_zip({"manifest.json": '{"format": 2}'}), "at 'format'"),
        (build_zip({"manifest.json": "{}", "./manifest.json": "{}"}), "the same name"),
        (build_zip({"manifest.json": b" " * (65 << 20)}), "limit of 64 MB"),
    ],
    ids=range(6),
)
def test_file_that_is_not_an_archive_is_rejected(tmp_path, data, pattern):
    (tmp_path / "a.zip").write_bytes(data)
    with pytest.raises(Refused, match=pattern):
        verify_archive(tmp_path / "a.zip")


def test_verify_command_needs_no_django_or_data_directory_and_fails_on_a_mismatch(archive_files, tmp_path):
    path = f"{LEADERBOARD_STEM}.csv"
    archive_files[path] = archive_files[path].replace(b"0.888", b"0.988", 1)
    extract_files(archive_files, tmp_path / "outer" / "wrapper")
    code = "import sys; sys.modules['django'] = None; from competition.cli import main; main()"
    process = subprocess.run(
        [sys.executable, "-c", code, "verify", tmp_path / "outer"],
        env=os.environ | {"GOLDBOARD_DATA": str(tmp_path / "data")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (process.returncode, process.stderr) == (1, f"Error: {tmp_path / 'outer'}: found 2 mismatches.\n")
    assert f"Mismatch: {path}: 'f_measure' of 'Alpha'" in process.stdout
    assert not (tmp_path / "data").exists()


def test_archive_without_gold_hides_gold_and_reports_unchecked_scores(db, tmp_path):
    files = export_archive(build_finished_competition(tmp_path / "competition"), with_gold=False)
    check_links(files)
    assert not [path for path, data in files.items() if re.search(rb"play ed|jump ing", data)]
    findings = verify_files(tmp_path, files)
    assert findings.mismatches == []
    assert "salted hashes of 5 files that the archive does not hold" in findings.unchecked[0]
    assert "made without gold and submissions" in findings.unchecked[1]
    edit_json(files, f"{LEADERBOARD_STEM}.json", update_first_row(rank=2))
    assert f"{LEADERBOARD_STEM}.json: the rank of 'Alpha'" in get_mismatch_text(tmp_path, files)
