"""Language patterns, codes with dots, test sets with one subset, and files with release dates."""

from datetime import UTC, datetime
from unittest.mock import patch

import pytest
from django.test import Client

from competition.archive.verification.checks import verify_archive
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import FileSource
from competition.models import StatisticsJob
from competition.services import competitions, teams
from scoring import Refused
from tests.competition.conftest import create_signed_in_client, create_user
from tests.helpers import factories
from tests.helpers.archives import export_archive
from tests.helpers.packing import build_zip

pytestmark = pytest.mark.django_db

PATTERN = """
[tracks.language_pattern]
gold = "data/{language}.txt"
input = "words.txt"
split = { final = 1 }
"""
TOML = f'slug = "morpho"\ntitle = "Morpho"\n{factories.PHASE}{factories.TRACK}{PATTERN}'
API = "/api/v1/competitions/morpho"
SITE = "/competitions/morpho"
PAST = "2019-01-01T00:00:00Z"
FUTURE = "2098-01-01T00:00:00Z"


def load_with_gold(directory, toml=TOML, names=("fin", "deu.rst.pcc")):
    """Load `toml`, with a different gold file data/NAME.txt for each of `names`."""
    config_path = factories.write_competition(directory, toml)
    (directory / "data").mkdir(exist_ok=True)
    gold_lines = (directory / "gold.txt").read_text().splitlines(keepends=True)
    for index, name in enumerate(names):
        (directory / "data" / f"{name}.txt").write_text("".join(gold_lines[index:]))
    return competitions.load_competition(config_path)[0]


def get_test_set_keys(competition):
    return [(test_set.language, str(test_set.phase or "")) for test_set in competition.get_test_sets()]


def reload_stored_copy(competition):
    config = ConfigFile(FileSource.from_competition(competition))
    return competitions.save_competition(config, competition, "test", draft=False, isolate=False)[1]


def test_each_matching_file_is_a_language_and_a_section_overrides_it(tmp_path):
    override = '[tracks.languages."deu.rst.pcc"]\nname = "German"\nsubsets = { final = "final.txt" }\n'
    competition = load_with_gold(tmp_path, TOML + override, ["fin", "deu.rst.pcc", "._fin"])
    test_sets = [(test_set.name, test_set.gold.sizes["final"]) for test_set in competition.get_test_sets()]
    assert test_sets == [("German", 4), ("fin", 10)]
    assert reload_stored_copy(competition).changes == []


def test_files_and_phase_data_apply_to_the_languages_that_have_them(tmp_path):
    toml = TOML + 'files = ["data/{language}.train.txt"]\n[tracks.language_pattern.phases.development]\n'
    toml += 'gold = "{language}-dev.txt"\ninput = "dev-words.txt"\nsplit = { sample = 1 }\n'
    toml += '[[phases]]\nname = "development"\nopens = 2018-01-01T00:00:00Z\n'
    toml += f"closes = {PAST}\nmax_submissions = 1\n"
    (tmp_path / "eng-dev.txt").write_text("rats\trat s\n")
    (tmp_path / "dev-words.txt").write_text("rats\n")
    competition = load_with_gold(tmp_path, toml, ["eng", "fin", "fin.train"])
    assert get_test_set_keys(competition) == [("eng", ""), ("eng", "development"), ("fin", "")]
    assert [len(test_set.extra_files) for test_set in competition.get_test_sets()] == [0, 0, 1]


def test_a_pattern_outside_the_directory_can_be_loaded_from_the_stored_copy(tmp_path):
    load_with_gold(tmp_path, TOML.replace('"morpho"', '"other"'))
    toml = TOML.replace("data/", "../data/") + f'files = [{{ path = "../words.txt", release = {PAST} }}]\n'
    toml += '[tracks.languages.fin]\nname = "Finnish"\n[[tracks]]\nslug = "second"\ntask = "segmentation"\n'
    competition = factories.load_competition(tmp_path / "task", toml + PATTERN.replace("data/", "../data/"))
    assert reload_stored_copy(competition).changes == []
    assert [test_set.name for test_set in competition.get_test_sets()] == [
        "deu.rst.pcc",
        "Finnish",
        "deu.rst.pcc",
        "fin",
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("data/{language}", "data/fin", "write {language} where"),
        ("data/{language}", "none/{language}", "no file matches"),
        ('"words.txt"', '"{language}.in"', "for the language deu.rst.pcc, there is no file"),
        ("split =", 'files = ["{language}.train"]\nsplit =', "there is no file"),
        ("split =", "files = [{ path = 'words.txt', release = 2027-01-01 }]\nsplit =", "its zone"),
        ("split =", "splits =", "no such setting"),
        ("final = 1 }", 'final = 1 }\n[tracks.languages.deu.rst.pcc]\nname = "German"', "dots in quotes"),
        ("final = 1 }", 'final = 1 }\n[tracks.languages."fin..x"]', "not allowed"),
        ("split =", 'files = ["data/{language}.txt"]\nsplit =', "is secret"),
        ("split =", f'files = [{{ path = "gold.txt", release = {FUTURE} }}]\nsplit =', "is secret"),
        (
            "final = 1 }",
            'final = 1 }\n[tracks.languages.trial]\ngold = "gold.txt"\nsplit = { sample = 1 }',
            "would publish the gold of seg/fin",
        ),
    ],
)
def test_an_error_in_a_pattern_gives_its_line(tmp_path, old, new, expected):
    with pytest.raises(Refused) as error:
        load_with_gold(tmp_path, TOML.replace(old, new))
    assert expected in str(error.value)
    assert "The line is" in str(error.value)


def test_a_file_name_that_is_no_code_is_rejected(tmp_path):
    with pytest.raises(Refused, match="cannot be a language code"):
        load_with_gold(tmp_path, names=["fin", "fin copy"])


def test_final_and_sample_test_sets_with_dotted_codes_go_from_upload_to_archive(tmp_path, client):
    toml = TOML + "[tracks.languages.trial]\nsplit = { sample = 1 }\n"
    competition = load_with_gold(tmp_path, toml, ["deu.rst.pcc", "deu.rst.pcc.2", "trial"])
    user = create_user("member")
    team = teams.create_team(competition, "Alpha", user)
    member = create_signed_in_client(user)
    final = factories.submit_and_score(team, build_zip({"deu.rst.pcc.txt": factories.PERFECT}), language="")
    sample = factories.submit_and_score(team, language="trial")
    factories.run_background_jobs()

    assert final.test_set.language == "deu.rst.pcc"
    assert "100.00" not in member.get(f"/submissions/{final.pk}/").text
    assert "100.00" in member.get(f"/submissions/{sample.pk}/").text
    assert "hidden until the reveal" in client.get(f"{SITE}/boards/seg/deu.rst.pcc/").text
    assert "nothing is ranked" in client.get(f"{SITE}/boards/seg/trial/").text
    assert client.get(f"{API}/leaderboards/seg/deu.rst.pcc").json()["rows"] == []
    assert client.get(f"{API}/data/seg/deu.rst.pcc/input").status_code == 200
    assert client.get(f"{SITE}/data/seg/deu.rst.pcc/sample-gold").status_code == 404
    assert client.get(f"{SITE}/data/seg/deu%00/input").status_code == 404
    assert client.get(f"{SITE}/boards/seg/").status_code == 200

    factories.reveal_competition(competition)
    factories.run_background_jobs()
    assert "100.00" in client.get(f"{SITE}/boards/seg/deu.rst.pcc/").text
    export = client.get(f"{API}/leaderboards/seg/deu.rst.pcc?format=csv")
    assert "morpho-seg-deu.rst.pcc-final-official-release-1.csv" in export["Content-Disposition"]
    files = export_archive(competition)
    assert "100.00" in files["boards/1-seg/release-1/final-deu.rst.pcc.html"].decode()
    assert "boards/1-seg/release-1/final-deu.rst.pcc.2.html" not in files  # That would be the second page of the above.
    (tmp_path / "archive.zip").write_bytes(build_zip(files))
    assert verify_archive(tmp_path / "archive.zip").mismatches == []


def test_the_overview_of_many_languages_leads_with_the_overall_winner(tmp_path, client):
    codes = [f"l{index}" for index in range(13)]
    toml = f'slug = "morpho"\ntitle = "Morpho"\n{factories.PHASE}blind = true\n{factories.TRACK}'
    toml += '[tracks.overall]\nmissing = "zero"\n' + "".join(factories.LANGUAGE.format(code=code) for code in codes)
    competition = factories.load_competition(tmp_path, toml)
    upload = build_zip({f"{code}.txt": factories.PERFECT for code in codes[1:]})
    factories.submit_and_score(teams.create_team(competition, "Alpha"), upload, language="")
    assert not StatisticsJob.objects.exists()
    assert "Alpha" not in client.get(f"{SITE}/").text

    factories.reveal_competition(competition)
    overview = client.get(f"{SITE}/").text
    assert f"{100 * 12 / 13:.2f} <small>mean" in overview
    for page in (overview, client.get(f"{SITE}/boards/seg/l0/").text):
        assert "data-filter-label" in page
        assert all(f"/boards/seg/{code}/" in page for code in codes)


def test_a_file_is_released_on_its_own_date(tmp_path):
    files = f'[{{ path = "sample.txt", release = {PAST} }}, {{ path = "public.txt", release = {FUTURE} }}, "words.txt"]'
    toml = TOML.replace("2020-01-01", "2097-01-01") + f"files = {files}\n"
    competition = load_with_gold(tmp_path, toml, ["fin"])

    def get_offered_names():
        listed_names = set(Client().get(API).json()["test_sets"][0]["files"])
        page = Client().get(f"{SITE}/data/").text
        for name in ("file-1", "file-2", "file-3", "input"):
            assert (f"seg/fin/{name}" in page) == (name in listed_names)
            for prefix in (API, SITE):
                assert Client().get(f"{prefix}/data/seg/fin/{name}").status_code == (
                    200 if name in listed_names else 404
                )
        return listed_names

    assert get_offered_names() == {"file-1"}
    assert Client().get(API).json()["test_sets"][0]["scheduled_files"] == {"public.txt": FUTURE}
    for year, expected_names in [
        (2097, {"file-1", "file-3", "input"}),
        (2098, {"file-1", "file-2", "file-3", "input"}),
    ]:
        with patch("django.utils.timezone.now", return_value=datetime(year, 6, 1, tzinfo=UTC)):
            assert get_offered_names() == expected_names
    factories.reveal_competition(competition)
    assert get_offered_names() == {"file-1", "file-3", "input", "subsets"}


def test_gold_that_a_dated_file_has_published_cannot_be_hidden_later(tmp_path):
    toml = TOML.replace("2020-01-01", "2097-01-01")
    sample_toml = toml.replace("final = 1", "sample = 1") + f'files = [{{ path = "gold.txt", release = {PAST} }}]\n'
    load_with_gold(tmp_path, sample_toml, ["fin"])
    with pytest.raises(Refused, match="whose gold is published"):
        load_with_gold(tmp_path, toml, ["fin"])
