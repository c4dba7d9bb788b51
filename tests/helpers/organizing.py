"""Settings, files and steps that the tests of organizers' features share."""

import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from competition import storage
from competition.importing import isolation
from tests.helpers.factories import TOML, join_lines, write_competition
from tests.helpers.packing import build_zip

HOME = "/competitions/morpho/"
CONSOLE = f"{HOME}organize/"
CORRECTION_PAGE = f"{CONSOLE}correction/"
FILES_PAGE = f"{CONSOLE}files/"

SUBSET_LISTS = 'subsets = { sample = "sample.txt", public = "public.txt", final = "final.txt" }'
PARSING_TOML = TOML[: TOML.index("[[tracks]]")] + (
    '[[tracks]]\nslug = "trees"\ntask = "parsing"\n[tracks.languages.eng]\ngold = "trees.txt"\n' + SUBSET_LISTS
)
SPLIT_PARSING_TOML = PARSING_TOML.replace(SUBSET_LISTS, "split = { sample = 0.3, public = 0.3, final = 0.4 }")


@pytest.fixture(autouse=True)
def run_without_isolation(monkeypatch):
    """Import this to save a subprocess for each upload. test_isolation.py tests the subprocess."""
    monkeypatch.setattr(isolation, "run_isolated", lambda function: function())


def build_trees(count):
    return join_lines(f"(TOP (S (NP (NN dog{number})) (VP (VBZ barks))))" for number in range(1, count + 1))


def build_word_files(count):
    """Return the arguments of `load_competition` for gold with `count` words."""
    words = [f"w{number}s" for number in range(count)]
    return {"words": join_lines(words), "gold": {"all": [f"{word[:-1]} s" for word in words]}}


def get_subsets(competition, language="eng"):
    """Return each item's subset, by its key."""
    gold = competition.get_test_sets().get(language=language).gold
    rows = [line.split("\t") for line in storage.read_bytes(gold.subset_listing).decode().splitlines()]
    return {key: subset for _, subset, key in rows}


def read_competition_files(directory, toml=TOML):
    write_competition(directory, toml)
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


def build_bundle_upload(tmp_path, toml=TOML, extra_members=None):
    """Return the form data that uploads a whole competition, as macOS's Finder packs it."""
    files = read_competition_files(tmp_path / "bundle", toml)
    members = {f"my task/{path}": data for path, data in files.items()} | {"__MACOSX/._x": b"\0"}
    return {"file": SimpleUploadedFile("task.zip", build_zip(members | (extra_members or {})))}


def edit_file(client, text, path="competition.toml"):
    url = f"{FILES_PAGE}edit/?path={path}"
    version = client.get(url).context["form"].initial["version"]
    return client.post(url, {"text": text, "version": version})


def extract_export(client, slug, directory):
    """Export the competition into `directory`, and return the path of its TOML file."""
    response = client.post(f"/competitions/{slug}/organize/files/export/")
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        archive.extractall(directory)
    return directory / slug / "competition.toml"


def get_messages(response):
    """Return the messages on the page of a followed response, as one text."""
    return "\n".join(str(message) for message in response.context["messages"])
