"""The import of Codabench and CodaLab bundles."""

import gzip
import io
import tomllib
import zipfile
from datetime import UTC, datetime

import pytest
import yaml
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile

from competition.importing.codabench.conversion import convert_bundle
from competition.markdown import render_markdown
from competition.models import Competition
from competition.services import accounts, competitions
from scoring import Refused
from tests.helpers.packing import build_zip
from tests.support import find_program, run_goldboard

PROGRAM = b"""
import sys
gold = open(f"{sys.argv[1]}/ref/truth.txt").read().split()
system = open(f"{sys.argv[1]}/res/answer.txt").read().split()
correct = sum(a == b for a, b in zip(gold, system, strict=True))
open(f"{sys.argv[2]}/scores.txt", "w").write(f"accuracy: {correct / len(gold)}\\nerrors: {len(gold) - correct}")
"""
METADATA = b"command: python $program/evaluate.py $input $output"
DEVELOPMENT_GOLD = b"joy\nfear\n"
FINAL_GOLD = b"anger\njoy\nfear\nfear\n"
MANIFEST = """
version: 2
title: Emotion Detection
description: Label each sentence.
image: logo.png
docker_image: example/image
registration_auto_approve: true
terms: terms.md
pages: [{title: Overview, file: overview.md}]
tasks:
  - {index: 0, name: Development, reference_data: development/, scoring_program: program/}
  - {index: 1, name: Test, reference_data: final.zip, scoring_program: program/}
solutions: [{index: 0, tasks: [0, 1], path: solution}]
phases:
  - {name: Practice, start: 1-2-2020, end: 2020-03-01 12:30:00, tasks: [0], starting_kit: kit}
  - {name: Evaluation, start: 2020-04-01, max_submissions: 3, tasks: [1], public_data: data}
leaderboards:
  - title: Results
    columns:
      - {index: 1, key: errors, title: Errors, sorting: asc, precision: 0}
      - {index: 0, key: accuracy, title: Accuracy, precision: 3}
      - {index: 2, key: mean, title: Mean, computation: avg, computation_indexes: [0, 1]}
      - {index: 3, key: secret, title: Secret, hidden: true}
"""
LEGACY_MANIFEST = """
title: Emotion Detection
has_registration: true
end_date:
html: {overview: overview.html, terms: terms.md}
phases:
  1: {phasenumber: 1, label: Practice, start_date: 2020-01-01, max_submissions: 50, is_scoring_only: true,
      scoring_program: program.zip, reference_data: development, color: green}
  2: {phasenumber: 2, label: Evaluation, start_date: 2020-02-01, max_submissions: 3, scoring_program: program.zip,
      reference_data: final.zip, leaderboard_management_mode: hide_results}
  3: {phasenumber: 3, label: Post-Evaluation Phase, start_date: 2020-03-01, scoring_program: program.zip,
      reference_data: final.zip}
leaderboard:
  leaderboards: {RESULTS: &RESULTS {label: Results, rank: 1}}
  columns:
    accuracy: {leaderboard: *RESULTS, label: Accuracy, rank: 2, numeric_format: 4}
    errors: {leaderboard: *RESULTS, label: Errors, rank: 1, sort: asc}
"""


@pytest.fixture(autouse=True)
def require_bubblewrap():
    find_program("bwrap")


def build_bundle(manifest=MANIFEST):
    return {
        "competition.yaml": manifest.encode(),
        "terms.md": b"Be fair.",
        "overview.md": b"Label *emotions*. ![logo](logo.png)",
        "overview.html": b"<div>\n\n    <p>Label emotions.</p>\n<pre>\n  joy</pre></div>",
        "program/evaluate.py": PROGRAM,
        "program/metadata.yaml": METADATA,
        "program.zip": build_zip({"wrapper/evaluate.py": PROGRAM, "wrapper/metadata": METADATA}),
        "development/truth.txt": DEVELOPMENT_GOLD,
        "final.zip": build_zip({"truth.txt": FINAL_GOLD}),
        "solution/answer.txt": b"joy\njoy\n",
        "kit/README.md": b"Start here.",
        "data/sentences.txt": b"a\nb\nc\nd\n",
    }


def read_config(conversion):
    return tomllib.loads(conversion.files["competition.toml"].decode())


def load_conversion(conversion, directory):
    for name, data in conversion.files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    return competitions.load_competition(directory / "competition.toml")


def test_a_bundle_is_carried_over_with_notes_on_omissions_and_choices():
    conversion = convert_bundle({f"wrapper/{path}": data for path, data in build_bundle().items()})
    config = read_config(conversion)
    assert (config["slug"], config["registration"]) == ("emotion-detection", "open")
    assert conversion.files[config["terms"]] == b"Be fair."
    assert conversion.files[config["pages"][0]].startswith(b"# Overview\n\nLabel *emotions*.")
    practice, evaluation = config["phases"]
    assert practice["opens"] == datetime(2020, 1, 2, tzinfo=UTC)
    assert practice["closes"] == datetime(2020, 3, 1, 12, 30, tzinfo=UTC)
    assert (practice["max_submissions"], practice["max_daily"], evaluation["max_submissions"]) == (100, 5, 3)
    assert evaluation["closes"] > datetime.now(UTC)

    [track] = config["tracks"]
    metrics = [(metric["name"], metric["higher_is_better"], metric["places"]) for metric in track["options"]["metrics"]]
    assert metrics == [("accuracy", True, 3), ("errors", False, 0)]
    dataset = track["languages"]["all"]
    assert conversion.files[f"{dataset['gold']}/truth.txt"] == FINAL_GOLD
    assert conversion.files[f"{dataset['phases']['Practice']['gold']}/truth.txt"] == DEVELOPMENT_GOLD
    assert dataset["files"] == [{"path": "downloads/public_data.zip", "release": evaluation["opens"]}]
    # The declared solution fits only the development data.
    assert conversion.files["example/0/answer.txt"] == b"joy\njoy\n"
    assert conversion.files["example/1/answer.txt"] == FINAL_GOLD
    notes = "\n".join(conversion.notes)
    for expected in (
        "has no end",
        "sets no quota",
        "'mean' is left",
        "'secret' is left",
        "Docker",
        "over: comp",
        "images",
    ):
        assert expected in notes


def test_a_version_1_bundle_loads(db, tmp_path):
    conversion = convert_bundle(build_bundle(LEGACY_MANIFEST))
    config = read_config(conversion)
    practice, evaluation, post_evaluation = config["phases"]
    assert practice["closes"] == evaluation["opens"]
    assert "max_daily" not in practice
    assert post_evaluation["post_evaluation"] and config["registration"] == "approved"
    assert [metric["name"] for metric in config["tracks"][0]["options"]["metrics"]] == ["errors", "accuracy"]
    assert config["tracks"][0]["languages"]["all"]["split"] == {"final": 1}
    html = render_markdown(conversion.files["pages/overview.md"].decode())
    assert "<p>Label emotions.</p>" in html and "  joy</pre>" in html
    _, report = load_conversion(conversion, tmp_path)
    assert len(report.test_sets) == 2


def test_parallel_tasks_become_tracks_and_phases_with_equal_data_share_it(db, tmp_path):
    manifest = yaml.safe_load(MANIFEST)
    for phase in manifest["phases"]:
        phase["tasks"] = [0, 1]
    _, report = load_conversion(convert_bundle(build_bundle(yaml.safe_dump(manifest))), tmp_path)
    assert [str(test_set) for test_set in report.test_sets] == ["development/all", "test/all"]


def test_no_copy_of_reference_data_is_downloadable():
    copies = {
        "kit/labels.txt": FINAL_GOLD.replace(b"\n", b"\r\n"),
        "kit/labels.txt.gz": gzip.compress(DEVELOPMENT_GOLD),
        "kit/nested.zip": build_zip({"inner.zip": build_zip({"answer.txt": FINAL_GOLD})}),
        "kit/damaged.zip": build_zip({"answer.txt": FINAL_GOLD})[:-30],
    }
    manifest = MANIFEST.replace("public_data: data", "public_data: final.zip")
    manifest = manifest.replace("file: overview.md", "file: development/truth.txt")
    conversion = convert_bundle(build_bundle(manifest) | copies)
    assert read_config(conversion)["pages"] == []
    [download] = [data for path, data in conversion.files.items() if path.startswith("downloads/")]
    assert zipfile.ZipFile(io.BytesIO(download)).namelist() == ["README.md"]
    for path in copies:
        assert any(note.startswith(f"{path} is left out") for note in conversion.notes)


def test_a_missing_module_is_noted():
    conversion = convert_bundle(build_bundle() | {"program/evaluate.py": b"import missing_module"})
    assert any("No module named 'missing_module'" in note for note in conversion.notes)


ALIAS_BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(40))


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (MANIFEST.replace("name: Test,", "name: Test, ingestion_program: program,"), "takes code submissions"),
        (LEGACY_MANIFEST.replace("is_scoring_only: true", "is_scoring_only: false, input_data: data"), "takes code"),
        ("title: !!python/object/apply:os.getcwd []", "line 1: is not valid YAML"),
        ("start: 2020-13-01", "is not valid YAML"),
        (ALIAS_BOMB, "aliases expanded"),
        ("- 1", "not a YAML mapping"),
        ("version: 3", "unknown version"),
        (MANIFEST.replace("start: 1-2-2020", "start: soon"), "in phases.0.start: give a date"),
        (MANIFEST.replace("tasks: [1]", "tasks: [7]"), "task index that no task has"),
        (MANIFEST.replace("start: 2020-04-01", "start: 2020-01-02"), "ends no later than it starts"),
        (MANIFEST.replace("final.zip", "../final.zip"), "'../final.zip', which is not in the bundle"),
        (MANIFEST.replace("reference_data: final.zip,", ""), "needs both reference_data and scoring_program"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_bundle_is_rejected_with_the_reason(manifest, message):
    with pytest.raises(Refused, match=message):
        convert_bundle(build_bundle(manifest))


def test_nested_archives_share_the_size_limit(settings):
    settings.MAX_UPLOAD = 2**20
    with pytest.raises(Refused, match="larger than the limit"):
        convert_bundle(build_bundle() | {"final.zip": build_zip({"truth.txt": bytes(5 * 2**20)})})


@pytest.mark.lengthy
def test_the_command_writes_a_directory_that_loads(db, tmp_path, monkeypatch):
    monkeypatch.setenv("GOLDBOARD_DATA", str(tmp_path / "data"))
    (tmp_path / "bundle.zip").write_bytes(build_zip(build_bundle()))
    arguments = ("import-codabench", tmp_path / "bundle.zip", tmp_path / "output")
    process = run_goldboard(*arguments)
    assert process.returncode == 0, process.stderr
    assert "Note: The phase 'Evaluation' has no end" in process.stdout
    competition, _ = competitions.load_competition(tmp_path / "output/competition.toml")
    assert competition.title == "Emotion Detection"
    assert "is not empty" in run_goldboard(*arguments).stderr


def test_the_command_rejects_a_link_that_leaves_a_bundle_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("GOLDBOARD_DATA", str(tmp_path / "data"))
    (tmp_path / "private.txt").write_text("private")
    (tmp_path / "bundle").mkdir()
    (tmp_path / "bundle/terms.md").symlink_to(tmp_path / "private.txt")
    process = run_goldboard("import-codabench", tmp_path / "bundle", tmp_path / "output")
    assert "terms.md: is a symbolic link that leaves the bundle" in process.stderr


@pytest.mark.lengthy
def test_the_create_page_imports_a_bundle_as_a_draft_under_a_free_slug(db, client, tmp_path):
    load_conversion(convert_bundle(build_bundle()), tmp_path)
    user = User.objects.create_user("chair")
    client.force_login(user)

    def post_bundle():
        return client.post("/new/", {"file": SimpleUploadedFile("bundle.zip", build_zip(build_bundle()))}, follow=True)

    assert post_bundle().status_code == 404
    accounts.make_owner(user)
    assert "The Docker image is not used" in post_bundle().text
    assert Competition.objects.get(slug="emotion-detection-2").draft
