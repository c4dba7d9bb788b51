"""The forms that create a competition and edit its competition.toml."""

import gzip
import re
import tomllib
from typing import Literal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pydantic import BaseModel, Field

import scoring
from competition import demo, storage
from competition.importing.file_names import find_known_language_code, guess_language_code
from competition.models import Competition
from competition.services import accounts, setup
from scoring import Refused
from scoring.segmentation.task import SegmentationOptions
from tests.competition.conftest import create_signed_in_client, create_user
from tests.helpers.factories import PHASE, TOML, TRACK, join_lines, load_competition, submit_and_score
from tests.helpers.forms import read_form, submit_form
from tests.helpers.organizing import (
    CONSOLE,
    FILES_PAGE,
    HOME,
    build_trees,
    edit_file,
    get_messages,
    run_without_isolation,  # noqa: F401
)
from tests.helpers.packing import build_zip
from tests.helpers.pages import crawl_site

SETUP = f"{CONSOLE}setup/"
TRACK_PAGE = f"{SETUP}tracks/seg/"
DRAFT_FIELDS = {"title": "Morpho", "closes_0": "2099-02-20"}
WORDS = [f"w{number}s" for number in range(80)]
WORD_LIST = join_lines(WORDS)
WORD_GOLD = join_lines(f"{word}\t{word[:-1]} s" for word in WORDS)


@pytest.fixture
def creator(db):
    user = create_user("creator")
    accounts.make_owner(user)
    return create_signed_in_client(user)


def create_draft(client, task):
    """Return the URL of the page that takes the new draft's gold."""
    return submit_form(client, "/new/", "create", task=task, **DRAFT_FIELDS).url


def build_upload(name, content):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def save_form(client, url, fields, action="save"):
    target_url, data = read_form(client, url, action)
    return client.post(target_url, data | fields)


def read_toml_text(slug="morpho"):
    return storage.read_bytes(Competition.objects.get(slug=slug).get_file_keys()["competition.toml"]).decode()


def read_settings():
    return tomllib.loads(read_toml_text())


def get_field_errors(response):
    return dict(re.findall(r'class="error" id="[\w-]+?-([^"]+)_error">([^<]*)', response.text))


@pytest.mark.parametrize(
    ("path", "expected_code"),
    [
        ("fin.txt", "fin"),
        ("fin.gold.txt.gz", "fin"),
        ("goldstd_fin (1).txt", "fin"),
        ("FIN Gold.TXT", "FIN"),
        ("ces.word.test.gold.tsv", "ces"),
        ("en_ewt-ud-test.conllu", "en_ewt"),
        ("deu.rst.pcc_test.conllu", "deu.rst.pcc"),
        ("task/fin/test/gold.txt", "fin"),
        ("fin", "fin"),
        ("gold.txt", None),
        ("gold.conllu", None),
        ("русский.txt", None),
    ],
)
def test_a_file_name_gives_the_language(path, expected_code):
    assert guess_language_code(path) == expected_code


def test_the_longest_known_language_in_a_name_wins():
    assert find_known_language_code("EN_ewt-udpipe.txt", ["en", "en_ewt"]) == "en_ewt"
    assert find_known_language_code("french.txt", ["en"]) is None


def test_a_draft_without_gold_leads_to_its_files_and_is_published_only_with_them(creator, client):
    data_page = create_draft(creator, "segmentation")
    assert read_settings()["phases"][0]["closes"].isoformat() == "2099-02-20T23:59:59-12:00"
    assert f'href="{data_page}"' in creator.get(CONSOLE).text
    assert "has no gold yet" in get_messages(submit_form(creator, CONSOLE, "publish", follow=True))
    assert "has no gold yet" in submit_form(creator, CONSOLE, "try", follow=True).text
    assert creator.get(f"{HOME}boards/segmentation/").status_code == 404
    assert creator.get("/api/v1/competitions/morpho/leaderboards/segmentation").status_code == 404
    assert len(crawl_site(creator, HOME)) > 15
    assert client.get(HOME).status_code == 404

    archive = build_zip({"lists/eng/wordlist.txt": WORD_LIST, "lists/fin/wordlist.txt": WORD_LIST})
    fields = {
        "gold_uploads": [
            build_upload("fin.gold.txt", WORD_GOLD),
            build_upload("eng.txt.gz", gzip.compress(WORD_GOLD.encode())),
        ],
        "input_uploads": build_upload("lists.zip", archive),
        "files_uploads": [build_upload("fin.train.txt", "a b"), build_upload("README.txt", "Hello")],
    }
    assert save_form(creator, data_page, fields, "upload").status_code == 302
    rows = creator.get(data_page).context["rows"]
    assert [(test_set.language, item_count) for test_set, _, item_count in rows] == [("eng", 80), ("fin", 80)]
    download_names = [[name for name, _ in test_set.extra_files] for test_set, _, _ in rows]
    assert download_names == [["README.txt"], ["fin.train.txt", "README.txt"]]

    response = save_form(creator, data_page, {"split.sample": "0.5"}, "split")
    assert response.text.count("For eng, fin: the shares add up to 1.4.") == 1
    save_form(creator, data_page, {"split.sample": "", "split.public": "", "split.final": "1"}, "split")
    assert [row[0].gold.sizes["final"] for row in creator.get(data_page).context["rows"]] == [80, 80]
    submit_form(creator, CONSOLE, "publish")
    assert client.get(f"{HOME}data/segmentation/fin/input").getvalue().decode() == WORD_LIST


def test_drafts_with_the_same_title_get_different_slugs(creator):
    for title in ("Čech & Co", "Cech Co", "形態素"):
        save_form(creator, "/new/", DRAFT_FIELDS | {"title": title, "task": "parsing"}, "create")
    assert set(Competition.objects.values_list("slug", flat=True)) == {"cech-co", "cech-co-2", "competition"}


def test_only_a_draft_may_have_a_track_without_gold(competition, organizer, tmp_path):
    with pytest.raises(Refused, match="line 10: the track 'seg' has no languages"):
        load_competition(tmp_path, f'slug = "new"\ntitle = "New"\n{PHASE}{TRACK}')
    assert not Competition.objects.filter(slug="new").exists()
    assert "only a draft allows" in save_form(organizer, f"{SETUP}new-track/?task=parsing", {}).text


@pytest.mark.parametrize(
    ("gold_files", "input_files", "field_name", "expected_error"),
    [
        ({}, {}, "gold_uploads", "at least one file"),
        ({"fin.txt": ""}, {}, "gold_uploads", "fin.txt is empty"),
        ({"gold.txt": WORD_GOLD}, {}, "gold_uploads", "gold.txt: its name has no language code"),
        ({"fin.txt": WORD_GOLD, "fin.input.txt": WORD_LIST}, {}, "gold_uploads", "for the language fin too"),
        ({"fin.txt": WORD_GOLD}, {}, "input_uploads", "Add the input of fin"),
        ({"fin.txt": WORD_GOLD}, {"swe.txt": WORD_LIST}, "input_uploads", "no language that has gold (fin)"),
        ({"fin.txt": WORD_GOLD + "cats\tdog s\n"}, {"fin.txt": WORD_LIST}, "gold_uploads", "fin.txt, line 81"),
    ],
)
def test_a_wrong_file_is_reported_at_its_field(creator, gold_files, input_files, field_name, expected_error):
    data_page = create_draft(creator, "segmentation")
    fields = {
        "gold_uploads": [build_upload(*file) for file in gold_files.items()],
        "input_uploads": [build_upload(*file) for file in input_files.items()],
    }
    assert expected_error in get_field_errors(save_form(creator, data_page, fields, "upload"))[field_name]
    assert list(Competition.objects.get().get_file_keys()) == ["competition.toml"]


def test_gold_is_replaced_and_a_phase_gets_data_that_follows_its_new_name(creator):
    data_page = create_draft(creator, "parsing")
    for count in (50, 60):
        fields = {"gold_uploads": build_upload("gold.mrg", build_trees(count)), "language_code": "eng"}
        save_form(creator, data_page, fields, "upload")
    phase = {"name": "dev", "opens_0": "2020-01-01", "closes_0": "2020-02-01", "max_submissions": "5"}
    save_form(creator, f"{SETUP}phases/", {f"phases.new.{key}": value for key, value in phase.items()})
    fields = {"gold_uploads": build_upload("eng.mrg", build_trees(70).replace("dog", "cat")), "phase": "dev"}
    save_form(creator, data_page, fields, "upload")
    save_form(creator, f"{SETUP}phases/", {"phases.1.name": "tuning"})

    rows = creator.get(data_page).context["rows"]
    assert [(str(row[0]), row[2]) for row in rows] == [("Parsing, eng", 60), ("Parsing, eng (tuning)", 70)]
    assert creator.get(FILES_PAGE).context["unused_paths"] == []
    save_form(creator, f"{SETUP}phases/", {"phases.1:remove": "on"})
    assert len(creator.get(data_page).context["rows"]) == 1


def test_saving_any_unchanged_form_of_the_example_changes_nothing(creator, tmp_path):
    creator.post("/new/", {"file": build_upload("example.zip", demo.build_example_zip())})
    example = Competition.objects.get()
    text = read_toml_text(example.slug)
    pages = ["general/", "phases/", "registration/", "pages/", "tracks/speech/", "tracks/speech/data/eng/"]
    for page in pages:
        assert save_form(creator, f"{example.get_absolute_url()}organize/setup/{page}", {}).status_code == 302
    assert read_toml_text(example.slug) == text


def test_a_save_retains_comments_and_is_summarized_in_the_audit_log(competition, organizer):
    text = "# Ask the chair first.\n" + TOML.replace("= 3", "= 3  # Agreed in May.")
    edit_file(organizer, text)
    fields = {"max_submissions": "7", "closes_0": "2098-07-01", "closes_1": "18:00", "closes_2": "Europe/Helsinki"}
    save_form(organizer, f"{SETUP}phases/", {f"phases.0.{key}": value for key, value in fields.items()})
    assert read_toml_text() == text.replace("= 3", "= 7").replace("2099-01-01T00:00:00Z", "2098-07-01T18:00:00+03:00")
    assert "changed phases.evaluation.max_submissions from 3 to 7" in organizer.get(f"{CONSOLE}log/").text


def test_errors_appear_at_their_fields_and_the_input_stays(competition, organizer):
    fields = {
        "phases.0:remove": "on",
        "phases.new.name": "Typed <b>",
        "phases.new.opens_0": "2030-01-01",
        "phases.new.max_submissions": "0",
    }
    response = save_form(organizer, f"{SETUP}phases/", fields)
    assert get_field_errors(response) == {
        "phases.new.closes": "This setting is required. Add it.",
        "phases.new.max_submissions": "Input should be greater than or equal to 1.",
    }
    assert 'value="Typed &lt;b&gt;"' in response.text
    assert read_toml_text() == TOML

    response = save_form(organizer, TRACK_PAGE, {"options.max_missing": "2"})
    assert "less than or equal to 1" in get_field_errors(response)["options.max_missing"]
    response = save_form(organizer, TRACK_PAGE, {"overall:enabled": "on", "overall.metrics": "speed"})
    assert "has no metric" in get_field_errors(response)["overall.metrics"]


def test_items_are_added_renamed_and_removed(competition, organizer):
    page = f"{SETUP}registration/"
    save_form(organizer, page, {"registration": "approved", "conditions.new:key": "data", "conditions.new": "a, b"})
    response = save_form(organizer, page, {"conditions.new:key": "data", "conditions.new": "c"})
    assert "in use" in get_field_errors(response)["conditions.new:key"]
    response = save_form(organizer, page, {"conditions.new:key": "no spaces", "conditions.new": "c"})
    assert "not allowed" in get_field_errors(response)["conditions.new:key"]
    save_form(organizer, page, {"conditions.0:key": "corpus", "conditions.new:key": "size", "conditions.new": "c"})
    assert read_settings()["conditions"] == {"corpus": ["a", "b"], "size": ["c"]}
    save_form(organizer, page, {"conditions.0:remove": "on", "conditions.1:remove": "on", "registration": ""})
    competition.refresh_from_db()
    assert (competition.conditions, competition.approves_teams) == ([], False)

    save_form(organizer, f"{TRACK_PAGE}data/fin/", {"code": "fi", "name": "Finnish"})
    save_form(organizer, f"{TRACK_PAGE}data/eng/", {}, "remove")
    assert [(test_set.language, test_set.name) for test_set in competition.get_test_sets()] == [("fi", "Finnish")]
    assert "needs a track" in save_form(organizer, TRACK_PAGE, {}, "remove").text


def test_a_published_competition_gains_a_track_with_its_options_and_files(competition, organizer):
    fields = {
        "gold_uploads": build_upload("eng.mrg", build_trees(60)),
        "options.params_1": build_upload("my.prm", "LABELED 1\n"),
        "options.rank_by": "short",
        "overall:enabled": "on",
    }
    assert save_form(organizer, f"{SETUP}new-track/?task=parsing", fields).url == f"{SETUP}tracks/parsing/data/"
    track = read_settings()["tracks"][1]
    assert track["options"] == {"params": "parsing/my.prm", "rank_by": "short"}
    assert track["overall"] == {}
    save_form(organizer, TRACK_PAGE, {}, "remove")
    assert [track.slug for track in competition.tracks.all()] == ["parsing"]


def test_an_uploaded_file_overwrites_no_file_of_another_setting(competition, organizer):
    page = f"{TRACK_PAGE}data/eng/"
    for content in ("first", "second"):
        save_form(organizer, page, {"files.new.path_1": build_upload("train.txt", content)})
    downloads = competition.get_test_sets().get(language="eng").extra_files
    assert [(name, storage.read_bytes(key)) for name, key in downloads] == [
        ("train.txt", b"first"),
        ("train.txt", b"second"),
    ]


def test_a_download_written_as_a_string_gains_a_release_date(organizer):
    edit_file(organizer, TOML + 'files = ["words.txt", "sample.txt"]\n')
    save_form(organizer, f"{TRACK_PAGE}data/fin/", {"files.0.release_0": "2030-01-01", "files.0.release_2": "+00:00"})
    assert 'files = [{path = "words.txt", release = 2030-01-01T00:00:00Z}, "sample.txt"]' in read_toml_text()


def load_parsing_track(tmp_path, settings, **files):
    """Load a published competition whose track `seg` has the task parsing and the TOML `settings`."""
    for name, content in {"eng.mrg": build_trees(60), "fin.mrg": build_trees(61), **files}.items():
        (tmp_path / name).write_text(content)
    toml = TOML[: TOML.index("[[tracks]]")] + f'[[tracks]]\nslug = "seg"\ntask = "parsing"\n{settings}'
    return load_competition(tmp_path, toml)


def test_new_gold_does_not_inherit_a_split_that_hides_nothing(organizer, tmp_path):
    competition = load_parsing_track(tmp_path, '[tracks.languages.eng]\ngold = "eng.mrg"\nsplit = { sample = 1 }\n')
    save_form(organizer, f"{TRACK_PAGE}data/", {"gold_uploads": build_upload("tur.mrg", build_trees(70))}, "upload")
    assert competition.get_test_sets().get(language="tur").gold.split == {"sample": 0.1, "public": 0.3, "final": 0.6}


EMBARGO = '{ path = "dev.txt", release = 2098-01-01T00:00:00Z }'
LISTED_EMBARGO = f"""[tracks.languages.eng]
gold = "eng.mrg"
split = {{ final = 1 }}
files = [
    {EMBARGO},  # Not before the workshop.
]
[tracks.languages.fin]
gold = "fin.mrg"
split = {{ final = 1 }}
"""
PATTERN = '[tracks.language_pattern]\ngold = "{language}.mrg"\nsplit = { final = 1 }\n'


@pytest.mark.parametrize(
    ("settings", "expected_counts"), [(LISTED_EMBARGO, [1, 0]), (f"{PATTERN}files = [{EMBARGO}]\n", [1, 1])]
)
def test_a_replaced_download_keeps_its_release_date(organizer, tmp_path, settings, expected_counts):
    competition = load_parsing_track(tmp_path, settings, **{"dev.txt": "old"})
    save_form(organizer, f"{TRACK_PAGE}data/", {"files_uploads": build_upload("dev.txt", "new")}, "upload")
    test_sets = competition.get_test_sets()
    assert [len(test_set.extra_files) for test_set in test_sets] == expected_counts
    for test_set in test_sets:
        for index, (_, key) in enumerate(test_set.extra_files):
            assert (storage.read_bytes(key), test_set.get_file_release_time(index).year) == (b"new", 2098)
    assert ("workshop" in read_toml_text()) == ("workshop" in settings)


def test_replacing_gold_leaves_another_setting_that_names_the_file_unchanged(organizer, tmp_path):
    competition = load_parsing_track(tmp_path, LISTED_EMBARGO, **{"dev.txt": "old"})
    data_page = f"{TRACK_PAGE}data/"
    save_form(organizer, data_page, {"gold_uploads": build_upload("eng.mrg", build_trees(70))}, "upload")
    edit_file(organizer, read_toml_text().replace('"fin.mrg"', '"seg/eng/gold/eng.mrg"'))
    save_form(organizer, data_page, {"gold_uploads": build_upload("eng.mrg", build_trees(80))}, "upload")
    assert [test_set.gold.sizes["final"] for test_set in competition.get_test_sets()] == [80, 70]


def test_the_last_match_of_a_pattern_cannot_be_removed(organizer, tmp_path):
    competition = load_parsing_track(tmp_path, PATTERN)
    uploads = [build_upload(f"{code}.mrg", build_trees(70)) for code in ("eng", "fin")]
    save_form(organizer, f"{TRACK_PAGE}data/", {"gold_uploads": uploads}, "upload")
    with pytest.raises(Refused, match=r"Nothing was removed.*no file matches"):
        setup.remove_unused_files(competition, ["eng.mrg", "fin.mrg"], "test")
    assert "eng.mrg" in competition.get_file_keys()


def test_a_following_track_can_override_an_inherited_option(organizer, tmp_path):
    track = '[[tracks]]\nslug = "{}"\ntask = "transcription"\n{}\n'
    language = '[tracks.languages.eng]\ngold = "ref.txt"\nsplit = { final = 1 }\n'
    parent = track.format("seg", "options = { ignore_case = true }") + language
    child = track.format("child", 'follows = "seg"') + language
    (tmp_path / "ref.txt").write_text("u1\tGood morning\n")
    competition = load_competition(tmp_path, TOML[: TOML.index("[[tracks]]")] + parent + child)
    save_form(organizer, f"{SETUP}tracks/child/", {"options.ignore_case": "False"})
    assert [test_set.gold.options["ignore_case"] for test_set in competition.get_test_sets()] == [True, False]


def test_a_language_of_a_pattern_gets_only_overrides(organizer, tmp_path):
    load_parsing_track(tmp_path, PATTERN)
    save_form(organizer, f"{TRACK_PAGE}data/eng/", {"name": "English"})
    save_form(organizer, f"{TRACK_PAGE}data/", {"split.public": "0.5", "split.final": "0.5"}, "split")
    save_form(organizer, TRACK_PAGE, {"language_pattern.options.cutoff": "20"})
    [track] = read_settings()["tracks"]
    assert track["languages"] == {"eng": {"name": "English"}}
    assert track["language_pattern"]["split"] == {"public": 0.5, "final": 0.5}
    assert track["language_pattern"]["options"] == {"cutoff": 20}


def test_the_rules_of_a_load_protect_submissions_and_gold(competition, alpha, organizer):
    submit_and_score(alpha)
    page = f"{TRACK_PAGE}data/eng/"
    assert "make the change as a correction" in save_form(organizer, TRACK_PAGE, {"options.max_missing": "0.5"}).text
    assert "has submissions, so it must stay" in save_form(organizer, page, {}, "remove").text
    assert "is secret" in save_form(organizer, page, {"files.new.path_0": "gold.txt"}).text
    assert "is secret" in get_field_errors(save_form(organizer, f"{SETUP}pages/", {"terms_0": "gold.txt"}))["terms"]
    fields = {
        "gold_uploads": build_upload("eng.txt", WORD_GOLD.replace("\t", " ")),
        "options.vocabulary_0": "final.txt",
    }
    response = save_form(organizer, f"{SETUP}new-track/?task=tokenization", fields)
    assert "is secret" in get_field_errors(response)["options.vocabulary"]
    assert "there is no file" in save_form(organizer, page, {"files.new.path_0": "../gold.txt"}).text.lower()
    assert read_toml_text() == TOML


def test_a_stale_form_is_rejected_only_if_its_own_settings_have_changed(competition, organizer):
    general_url, general_data = read_form(organizer, f"{SETUP}general/", "save")
    phases_url, phases_data = read_form(organizer, f"{SETUP}phases/", "save")
    save_form(organizer, f"{SETUP}general/", {"title": "Theirs"})
    response = organizer.post(general_url, general_data | {"summary": "My long text"})
    assert "Someone has changed these settings" in response.text
    assert "My long text" in response.text
    organizer.post(phases_url, phases_data | {"phases.0.blind": "on"})
    assert read_toml_text() == TOML.replace('"Morpho"', '"Theirs"').replace("= 3", "= 3\nblind = true")


def test_pages_and_terms_are_written_and_removed(competition, organizer, client):
    page = f"{SETUP}pages/"
    for title in ("The rules", "The rules", "规则"):
        save_form(organizer, page, {"title": title, "text": "Be **fair**."}, "add-page")
    save_form(organizer, page, {"title": "Licence", "text": "Cite us.", "is_terms": "on"}, "add-page")
    assert "<strong>fair</strong>" in client.get(f"{HOME}pages/the-rules-2/").text
    assert "Cite us." in client.get(f"{HOME}terms/").text
    save_form(organizer, page, {"pages.0_0": "", "pages.1:remove": "on"})
    assert [page.title for page in competition.pages.all()] == ["规则"]

    response = submit_form(organizer, FILES_PAGE, "remove-files", follow=True, unused_path=["the-rules.md", "gold.txt"])
    assert "'gold.txt' is in use" in get_messages(response)
    response = submit_form(organizer, FILES_PAGE, "remove-files", follow=True, unused_path="the-rules.md")
    assert response.context["unused_paths"] == ["the-rules-2.md"]
    assert "Removed unused files: the-rules.md." in organizer.get(f"{CONSOLE}log/").text


@pytest.mark.parametrize("task_name", scoring.list_task_names())
def test_every_option_of_every_task_has_a_field_of_its_own_type(organizer, task_name):
    response = organizer.get(f"{SETUP}new-track/?task={task_name}")
    assert all(
        f'name="options.{name}' in response.text for name in scoring.find_task(task_name).option_type.model_fields
    )
    assert "TOML value" not in response.text


def test_a_plug_ins_options_need_no_form_code(creator, monkeypatch):
    class Weight(BaseModel):
        label: str
        factor: float = 1

    class PlugInOptions(SegmentationOptions):
        level: Literal[1, 2] = 1
        folds_case: bool = Field(True, description="Applies to <blank> too.")
        sizes: list[int] = []
        weights: tuple[Weight, ...] = ()
        span: tuple[int, str] | int = 0

    monkeypatch.setattr(scoring.find_task("segmentation"), "option_type", PlugInOptions)
    page = create_draft(creator, "segmentation").removesuffix("data/")
    assert "Applies to &lt;blank&gt; too." in creator.get(page).text
    assert "options.span" in get_field_errors(save_form(creator, page, {"options.span": '"wide"'}))
    fields = {"level": "2", "folds_case": "", "sizes": "1, 2", "weights.new.label": "NP", "span": '[1, "a"]'}
    save_form(creator, page, {f"options.{name}": value for name, value in fields.items()})
    save_form(creator, page, {"options.weights.0.factor": "0.5"})
    assert read_settings()["tracks"][0]["options"] == {
        "level": 2,
        "folds_case": False,
        "sizes": [1, 2],
        "weights": [{"label": "NP", "factor": 0.5}],
        "span": [1, "a"],
    }

    save_form(creator, page, {"task": "parsing"})
    assert read_settings()["tracks"] == [{"slug": "segmentation", "task": "parsing"}]


def test_settings_of_an_uninstalled_task_open_in_the_editor(competition, organizer):
    key = storage.save_bytes(TOML.replace('"segmentation"', '"gone"').encode())
    competition.files.filter(path="competition.toml").update(key=key)
    assert organizer.get(TRACK_PAGE).url == f"{FILES_PAGE}edit/"
