"""Uploading, editing and exporting a competition's files from pages."""

import io
import tarfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from competition import storage
from competition.exceptions import NotAllowed
from competition.importing.bundles import extract_bundle
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import FileSource
from competition.models import Competition
from competition.services import competitions, corrections
from scoring import Refused
from tests.helpers.factories import TOML, load_competition, refetch
from tests.helpers.forms import submit_form
from tests.helpers.organizing import (
    CONSOLE,
    CORRECTION_PAGE,
    FILES_PAGE,
    HOME,
    SPLIT_PARSING_TOML,
    SUBSET_LISTS,
    build_bundle_upload,
    build_trees,
    build_word_files,
    edit_file,
    extract_export,
    get_messages,
    get_subsets,
    run_without_isolation,  # noqa: F401
)
from tests.helpers.packing import build_zip

EXISTING_PATHS = ["competition.toml", "rules.md", "fin/gold.txt", "fin/words.txt", "eng/gold.txt"]


def build_tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


def build_windows_zip(members):
    return build_zip({name.replace("/", "\\"): data for name, data in members.items()})


@pytest.fixture
def new_gold(competition, tmp_path):
    return (tmp_path / "gold.txt").read_bytes().replace(b"cat s", b"ca ts")


@pytest.mark.parametrize("build_archive", [build_zip, build_windows_zip, build_tar])
@pytest.mark.parametrize(
    ("members", "expected_paths"),
    [
        (["task/competition.toml", "task/swe/gold.txt"], ["competition.toml", "swe/gold.txt"]),
        (["./competition.toml", "./fin/gold.txt"], ["competition.toml", "fin/gold.txt"]),
        (["task/fin/gold.txt"], ["fin/gold.txt"]),
        (["Desktop/task/fin/gold.txt", "Desktop/task/rules.md"], ["fin/gold.txt", "rules.md"]),
        (["task/fin/train.txt"], ["fin/train.txt"]),
        (["fin/gold.txt", "fin/words.txt"], ["fin/gold.txt", "fin/words.txt"]),
        (["swe/gold.txt", "swe/words.txt"], ["swe/gold.txt", "swe/words.txt"]),
    ],
)
def test_only_a_wrapper_directory_is_stripped(build_archive, members, expected_paths):
    archive = build_archive(dict.fromkeys(members, b"text"))
    assert extract_bundle("upload", archive, EXISTING_PATHS) == dict.fromkeys(expected_paths, b"text")


def test_an_archive_with_a_wrapper_replaces_gold_and_reports_unused_files(competition, organizer, new_gold):
    archive = build_zip({"new files/gold.txt": new_gold, "new files/gold (1).txt": new_gold})
    response = organizer.post(FILES_PAGE, {"file": SimpleUploadedFile("new.zip", archive)}, follow=True)
    assert storage.read_bytes(competition.get_test_sets().first().gold.gold_file) == new_gold
    assert "replaced gold.txt" in get_messages(response)
    assert "no effect yet: gold (1).txt." in get_messages(response)
    assert response.context["unused_paths"] == ["gold (1).txt"]


def test_an_archive_with_a_wrapper_proposes_a_correction(competition, organizer, new_gold):
    archive = SimpleUploadedFile("new.tar.gz", build_tar({"new files/gold.txt": new_gold}))
    organizer.post(CORRECTION_PAGE, {"path": "", "reason": "A typo.", "file": archive})
    assert corrections.get_pending_correction(competition).files == {"gold.txt": storage.compute_key(new_gold)}


@pytest.mark.parametrize("path", ["{outside}", "../gold.txt", "a/../../gold.txt"])
def test_paths_cannot_leave_an_uploaded_directory(competition, organizer, tmp_path, path):
    path = path.format(outside=tmp_path / "gold.txt")
    assert "line 16: there is no file" in edit_file(organizer, TOML.replace('"gold.txt"', f'"{path}"')).text
    assert "not a plain path" in organizer.post(FILES_PAGE, {"path": path, "file": SimpleUploadedFile("x", b"x")}).text
    upload = build_bundle_upload(tmp_path, extra_members={path: b"x"})
    assert "leaves the directory" in organizer.post(FILES_PAGE, upload).text


def test_pages_are_written_in_the_browser_and_their_markup_is_escaped(competition, organizer, client):
    edit_file(organizer, "# The rules\r\nBe **fair**. <script>alert(1)</script> [x](javascript:alert(1))", "rules.md")
    assert edit_file(organizer, 'pages = ["rules.md"]\n' + TOML).status_code == 302
    submit_form(organizer, f"{CONSOLE}news/", "announce", text="<img src=x onerror=alert(1)> *News*")

    page = client.get(f"{HOME}pages/rules/").text
    assert "<strong>fair</strong>" in page
    assert "<script>" not in page
    assert 'href="javascript' not in page
    overview = client.get(HOME).text
    assert "The rules" in overview
    assert "<em>News</em>" in overview
    assert "onerror" not in overview


def test_the_editor_rejects_invalid_settings(competition, organizer):
    assert "line 2: this is not valid TOML" in edit_file(organizer, TOML.replace('"Morpho"', "Morpho")).text
    assert "the slug cannot change" in edit_file(organizer, TOML.replace('"morpho"', '"other"')).text


def test_the_editor_retains_rejected_text(competition, organizer):
    assert "An hour of work" in edit_file(organizer, f"{TOML}# An hour of work\n[broken").text


def test_two_editors_do_not_overwrite_each_other(competition, organizer):
    stale_version = organizer.get(f"{FILES_PAGE}edit/").context["form"].initial["version"]
    edit_file(organizer, TOML.replace('"Morpho"', '"Theirs"'))
    response = organizer.post(f"{FILES_PAGE}edit/", {"text": TOML, "version": stale_version})
    assert "Someone has changed this file" in response.text
    assert refetch(competition).title == "Theirs"


def test_a_slow_edit_does_not_undo_one_that_was_saved_meanwhile(competition, organizer):
    slow_config = ConfigFile(FileSource.from_competition(competition, {"notes.md": b"Hello"}))
    edit_file(organizer, TOML.replace("= 3", "= 3\nblind = true"))
    with pytest.raises(NotAllowed, match="meanwhile"):
        competitions.save_competition(slow_config, competition, "test", draft=True, isolate=False)
    assert competition.phases.get().blind


def export_as(organizer, competition, directory, new_slug):
    """Export `competition`, give the export another slug, and return the path of its TOML file."""
    competition.organizers.set(Competition.objects.get(slug="morpho").organizers.all())
    config_path = extract_export(organizer, competition.slug, directory)
    config_path.write_text(config_path.read_text().replace(f'"{competition.slug}"', f'"{new_slug}"'))
    return config_path


def test_an_export_loads_with_the_same_subsets_and_holds_external_files(organizer, tmp_path):
    toml = TOML.replace(SUBSET_LISTS, "split = { public = 0.5, final = 0.5 }  # comment")
    toml = toml.replace('"words.txt"', f'"{tmp_path}/words.txt"').replace('"morpho"', '"other"')
    original = load_competition(tmp_path, toml, **build_word_files(200))
    config_path = export_as(organizer, original, tmp_path / "export", "copy")
    assert str(tmp_path) not in config_path.read_text()
    assert "# comment" in config_path.read_text()
    # Release 0.1.0 wrote exactly this form of export.
    assert [path.name for path in config_path.parent.glob("split-*")] == ["split-key.txt"]
    assert get_subsets(competitions.load_competition(config_path)[0]) == get_subsets(original)


def test_an_export_keeps_the_subsets_of_corrected_items(organizer, tmp_path):
    original = load_competition(tmp_path, SPLIT_PARSING_TOML.replace('"morpho"', '"other"'), trees=build_trees(60))
    corrected_trees = build_trees(60).replace("barks", "growls").encode()
    correction = corrections.propose_correction(original, {"trees.txt": corrected_trees}, "A typo.", "test")
    assert corrections.approve_correction(correction, "test")

    config_path = export_as(organizer, original, tmp_path / "export", "copy")
    for _ in range(2):
        copy, _ = competitions.load_competition(config_path)
        assert get_subsets(copy) == get_subsets(original)
    second_copy, _ = competitions.load_competition(export_as(organizer, copy, tmp_path / "second", "second"))
    assert get_subsets(second_copy) == get_subsets(original)


def test_a_damaged_record_of_the_split_is_rejected(db, tmp_path):
    (tmp_path / "split-subsets.json").write_text('[{"keys": []}]')
    with pytest.raises(Refused, match=r"split-subsets\.json: is not the file that the export wrote"):
        load_competition(tmp_path)
