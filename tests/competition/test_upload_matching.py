import io
import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from competition import storage
from competition.models import Submission
from competition.services import results, retention
from competition.services.upload_matching import match_upload
from scoring import Refused
from tests.helpers import factories
from tests.helpers.packing import build_tar, build_zip


@pytest.mark.parametrize("build_archive", [build_zip, lambda members: build_tar(members, "gz")])
def test_a_language_code_may_stand_anywhere_in_a_members_path(competition, build_archive):
    test_sets = list(competition.get_test_sets())
    data = build_archive({"run\\fin\\pred.txt": b"", "run/aug_eng.word.tsv": b"", "run/final.log": b""})
    match = match_upload(test_sets, test_sets[0].track.slug, "", "run", data)
    members = {test_set.language: path for test_set, path in match.members.items()}
    assert members == {"fin": "run/fin/pred.txt", "eng": "run/aug_eng.word.tsv"}
    assert (match.errors, match.ignored_members) == ({}, "'run/final.log'")


def match_paths(competition, paths):
    match = match_upload(list(competition.get_test_sets()), "seg", "", "run.zip", build_zip(dict.fromkeys(paths, b"")))
    members = {test_set.language: path for test_set, path in match.members.items()}
    return members, list(match.errors.values())


def test_the_tracks_slug_selects_among_a_languages_files(db, tmp_path):
    second_track = factories.TRACK.replace('"seg"', '"word"') + factories.LANGUAGE.format(code="eng")
    competition = factories.load_competition(tmp_path, factories.TOML + second_track)
    assert match_paths(competition, ["eng.sentence.tsv", "aug_eng.seg.tsv", "fin.txt"]) == (
        {"eng": "aug_eng.seg.tsv", "fin": "fin.txt"},
        [],
    )
    assert match_paths(competition, ["seg/eng.tsv", "word/eng.tsv", "word/fin.tsv"]) == ({"eng": "seg/eng.tsv"}, [])
    _, [error] = match_paths(competition, ["a/eng.seg.tsv", "b/eng.seg.tsv"])
    assert "more than one file for eng: 'a/eng.seg.tsv', 'b/eng.seg.tsv'" in error


def test_an_unmatched_archive_is_rejected_with_its_members(competition):
    with pytest.raises(Refused, match=r"It holds 'english.txt', 'eng-fin.txt'. Choose a language \(eng, fin\)"):
        match_paths(competition, ["english.txt", "eng-fin.txt"])


@pytest.mark.parametrize(
    ("fields", "paths", "expected_languages"),
    [
        ({}, ["eng.txt", "fin.txt"], ["eng", "fin"]),
        ({"only_chosen_language": "on"}, ["eng.txt", "fin.txt"], ["eng"]),
        ({}, ["fin_tuned.txt"], ["eng"]),
    ],
)
def test_the_form_recognizes_an_archive_of_several_languages(member, fields, paths, expected_languages):
    file = SimpleUploadedFile("run.zip", build_zip(dict.fromkeys(paths, factories.PERFECT)))
    member.post("/competitions/morpho/submit/", {"track": "seg", "language": "eng", "file": file} | fields)
    assert [submission.test_set.language for submission in Submission.objects.all()] == expected_languages


@pytest.mark.parametrize("build_archive", [build_zip, lambda members: build_tar(members, "gz")], ids=["zip", "tar.gz"])
def test_a_job_reads_only_its_own_member(alpha, monkeypatch, build_archive):
    data = build_archive({"fin.txt": random.Random(0).randbytes(500_000), "eng.txt": factories.PERFECT})
    submission = factories.submit_file(alpha, data, language="")
    assert storage.read_bytes(submission.file) == data
    byte_counts = []

    class CountingFile(io.BytesIO):
        def read(self, size=-1):
            chunk = super().read(size)
            byte_counts.append(len(chunk))
            return chunk

    contents = {key: storage.read_bytes(key) for key in (submission.file, submission.repacked_file) if key}
    monkeypatch.setattr(storage, "open_file", lambda key: CountingFile(contents[key]))
    assert results.read_upload(submission).data == factories.PERFECT
    assert 0 < sum(byte_counts) < 2_000


def test_the_repacked_copy_is_deleted_with_its_upload(alpha, monkeypatch):
    data = build_tar({"eng.txt": b"repacked\n", "fin.txt": b"copy\n"}, "gz")
    submission = factories.submit_file(alpha, data, language="")
    assert retention.find_referenced_keys([submission.repacked_file]) == {submission.repacked_file}
    monkeypatch.setattr(retention, "get_retention_limit", lambda: 0)
    factories.run_jobs()
    assert factories.refetch(submission).file_deleted
    assert not storage.has_file(submission.repacked_file)
