"""Files as Windows, macOS and spreadsheets save them: each reads like the clean one, or the error names the cause."""

import re
import unicodedata

import pytest

from competition import storage
from competition.services.competitions import load_competition
from scoring import Refused
from scoring.files import unpack_source
from tests.helpers import factories
from tests.helpers.packing import build_zip
from tests.scoring import tracks

READABLE_VARIANTS = {
    "Notepad": lambda text: text.rstrip("\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "CR line ends": lambda text: text.replace("\n", "\r").encode(),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "empty rows": lambda text: f"{text}\t\n\t\n\n".replace("\n", "\r\n").encode(),
    "an empty column": lambda text: text.replace("\n", "\t\r\n").encode(),
    "Finder's zip": lambda text: (
        unpack_source("a.zip", build_zip({"a": text, "__MACOSX/._a": "\0", ".DS_Store": "\0"})).data
    ),
}
UNREADABLE_VARIANTS = {
    "Unicode text": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: f"{text}é".encode("cp1252", "replace"),
    "workbook": lambda text: (
        unpack_source("a.xlsx", build_zip({"[Content_Types].xml": "", "xl/workbook.xml": text})).data
    ),
}


def read_track_texts(track):
    return {role: data.decode() for role, data in tracks.get_track_files(track).items() if role != "posteriors"}


@pytest.mark.parametrize("variant", READABLE_VARIANTS)
@pytest.mark.parametrize("track", tracks.TRACK_NAMES)
def test_each_file_of_a_track_scores_like_the_clean_one(track, variant):
    clean = tracks.score_track(track)
    for role, text in read_track_texts(track).items():
        if variant == "decomposed accents" and track.startswith("chunking/") and "json" in track:
            continue  # Offsets count the code points of the text as it is written.
        saved = tracks.score_track(track, **{role: READABLE_VARIANTS[variant](text)})
        assert (saved.counts, saved.metrics, saved.warnings) == (clean.counts, clean.metrics, clean.warnings), role


@pytest.mark.parametrize("variant", UNREADABLE_VARIANTS)
@pytest.mark.parametrize("track", tracks.TRACK_NAMES)
def test_what_is_not_utf_8_text_is_rejected_as_such(track, variant):
    for role, text in read_track_texts(track).items():
        with pytest.raises(Refused, match=rf"^{role}, line \d+: .* as UTF-8|a\.xlsx: is an Excel spreadsheet"):
            tracks.score_track(track, **{role: UNREADABLE_VARIANTS[variant](text)})


TOML = f'summary = """Two\nlines"""\npages = ["rules.md"]\n{factories.TOML}'
FILES = {
    "competition.toml": TOML,
    "rules.md": "# Règles\n\nOne.\n",
    "sample.txt": "1\n2\n",
    "final.txt": "played\nredo\n",
}


def load_files(directory, files):
    file = factories.write_competition(directory)
    for name, text in FILES.items():
        (directory / name).write_bytes(files.get(name, text.encode()))
    return load_competition(file)[0]


@pytest.mark.parametrize("variant", READABLE_VARIANTS)
def test_a_competitions_own_files_load_like_the_clean_ones(db, tmp_path, variant):
    competition = load_files(tmp_path, {name: READABLE_VARIANTS[variant](text) for name, text in FILES.items()})
    page = competition.pages.get()
    assert (page.title, page.text.strip(), re.split("\t?\n", competition.summary)) == (
        "Règles",
        "One.",
        ["Two", "lines"],
    )
    assert storage.read_bytes(competition.get_test_sets()[0].gold.subsets) == b"ssppppff--"


@pytest.mark.parametrize("name", FILES)
def test_a_competitions_file_in_utf_16_is_rejected_by_name(db, tmp_path, name):
    with pytest.raises(Refused, match=f"{name}, line 1: .* as UTF-8"):
        load_files(tmp_path, {name: FILES[name].encode("utf-16")})


def test_predictions_that_a_spreadsheet_has_quoted_are_rejected_with_the_cause():
    with pytest.raises(Refused, match="quotation marks"):
        tracks.score_track("prediction", system=b'"b"\r\n"c"\r\n')
