"""Loading competition.toml and its files."""

import gzip

import pytest

import scoring
from competition import storage, visibility
from competition.models import Competition, Gold
from competition.services import competitions, releases
from scoring import Refused
from tests.helpers import factories
from tests.helpers.factories import GOLD, TOML, load_competition
from tests.helpers.organizing import (
    PARSING_TOML,
    SPLIT_PARSING_TOML,
    SUBSET_LISTS,
    build_trees,
    build_word_files,
    get_subsets,
)

pytestmark = pytest.mark.django_db

TREES = build_trees(4)


def test_lists_of_words_divide_gold(competition):
    assert get_subsets(competition) == {
        factories.join_morphs(line): name for name, lines in GOLD.items() for line in lines
    }


def test_lists_of_numbers_divide_sentences_and_gold_implies_the_input(tmp_path):
    competition = load_competition(tmp_path, PARSING_TOML, trees=TREES, sample="1\n", public=" 3\r\n\r\n", final="2\n4")
    assert list(get_subsets(competition).values()) == ["sample", "final", "public", "final"]
    files = visibility.get_downloads(competition.get_test_sets().get())
    assert storage.read_bytes(files["input"].key) == b"dog1 barks\ndog2 barks\ndog3 barks\ndog4 barks\n"
    assert storage.read_bytes(files["sample-gold"].key).decode() == TREES.splitlines(keepends=True)[0]


def test_a_split_follows_its_shares_and_survives_new_items(tmp_path):
    toml = TOML.replace(SUBSET_LISTS, "split = { sample = 0.1, public = 0.3, final = 0.6 }")
    competition = load_competition(tmp_path, toml, **build_word_files(3000))
    before = get_subsets(competition)
    sizes = competition.get_test_sets().first().gold.sizes
    assert sizes == pytest.approx({"sample": 300, "public": 900, "final": 1800}, abs=170)
    assert get_subsets(competition, "fin") == before
    assert get_subsets(load_competition(tmp_path, toml, **build_word_files(4000))).items() > before.items()
    assert (
        get_subsets(load_competition(tmp_path, toml.replace('"morpho"', '"other"'), **build_word_files(3000))) != before
    )


def test_loading_again_updates_in_place(competition, alpha, tmp_path):
    factories.submit_and_score(alpha)
    reloaded = load_competition(tmp_path, TOML.replace('"Morpho"', '"Renamed"').replace("= 3", "= 5"))
    assert (reloaded.pk, reloaded.title, reloaded.phases.get().max_submissions) == (competition.pk, "Renamed", 5)
    assert Gold.objects.count() == 2
    assert factories.get_standings(reloaded) == [(1, "Alpha")]


def test_a_file_saved_on_windows_loads(tmp_path):
    file = factories.write_competition(tmp_path)
    for path in tmp_path.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert competitions.load_competition(file)[1].test_sets[0].gold.sizes == {"sample": 2, "public": 4, "final": 4}


@pytest.mark.parametrize(
    ("old", "new", "line", "hint"),
    [
        ('title = "Morpho"', "title = Morpho", 2, "not valid TOML"),
        ('slug = "morpho"', 'slug = "a/b"', 1, "only letters"),
        ("max_submissions = 3", "", 4, "max_submissions: this setting is required"),
        ("max_submissions", "max_submission", 8, "no such setting"),
        ("2020-01-01T00:00:00Z", "2020-01-01T00:00:00", 6, "its zone"),
        ("2099", "2019", 4, "closes before it opens"),
        (factories.PHASE, factories.PHASE + factories.PHASE.replace("evaluation", "more"), 4, "may not overlap"),
        ('"segmentation"', '"tagging"', 12, "The tasks are"),
        ('"segmentation"', '"segmentation"\n[tracks.options]\nbeam = 3', 14, "no option 'beam'"),
        ('input = "words.txt"', "", 14, "needs input"),
        ('"gold.txt"', '"lost.txt"', 16, "no file 'lost.txt'"),
        ('"gold.txt"', "'eng\\gold.txt'", 16, "Write paths with /"),
        ('"gold.txt"', '"eng\\treebank.txt"', 16, "Write paths with /"),
        (SUBSET_LISTS, "", 14, "either split"),
        (SUBSET_LISTS, "split = { public = 0.3, final = 0.6 }", 17, "add up to 0.9"),
        (SUBSET_LISTS, 'subsets = { sample = "sample.txt" }', 17, "final subset"),
    ],
)
def test_an_invalid_setting_is_named_with_its_line(tmp_path, old, new, line, hint):
    with pytest.raises(Refused, match=hint) as caught:
        load_competition(tmp_path, TOML.replace(old, new, 1))
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "competition.toml"), line)
    assert not Competition.objects.exists()


@pytest.mark.parametrize(
    ("toml", "files", "location"),
    [
        (TOML, {"final": "played\nwalked\n"}, "final.txt, line 2: this word is in the sample subset too"),
        (TOML, {"public": "cats\n\nkats\n"}, "public.txt, line 3: gold has no word 'kats'"),
        (PARSING_TOML, {"trees": TREES, "sample": "1\n5\n"}, "sample.txt, line 2: '5' is not an item number"),
        (PARSING_TOML + '\ninput = "words.txt"', {"trees": TREES}, "words.txt"),
    ],
)
def test_an_invalid_data_file_is_named_with_its_line(tmp_path, toml, files, location):
    with pytest.raises(Refused, match=location):
        load_competition(tmp_path, toml, **files)


def test_gold_words_outside_the_list_are_reported(tmp_path):
    _, report = competitions.load_competition(
        factories.write_competition(tmp_path, gold=GOLD | {"final": [*GOLD["final"], "un list ed"]})
    )
    assert "Ignored 1 gold word outside the word list" in report.test_sets[0].notes[0]
    assert report.test_sets[0].gold.sizes["final"] == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gold": GOLD | {"final": ["pla yed", *GOLD["final"][1:]]}}, "cannot change"),
        ({"public": "cats\n"}, "cannot change"),
        ({"toml": TOML.replace("task =", "options = { max_missing = 0.5 }\ntask =")}, "cannot change"),
        ({"toml": TOML.replace("languages.eng", "languages.swe")}, "seg/eng has submissions"),
        ({"toml": TOML.replace('"evaluation"', '"test"')}, "'evaluation' has submissions"),
    ],
)
def test_what_has_submissions_cannot_be_changed_or_removed(competition, alpha, tmp_path, change, message):
    factories.submit_and_score(alpha)
    change = change | {"toml": change.get("toml", TOML).replace('"Morpho"', '"Renamed"')}
    with pytest.raises(Refused, match=message.replace("cannot change", "a load cannot change")):
        load_competition(tmp_path, **change)
    assert factories.refetch(competition).title == "Morpho"
    assert Gold.objects.count() == 2


def test_published_gold_cannot_be_hidden_even_after_its_language_was_removed(competition, tmp_path):
    hidden = {"sample": "talks\n", "final": "walked\n"}
    with pytest.raises(Refused, match="such as 'walked'"):
        load_competition(tmp_path, **hidden)
    unopened = TOML.replace("2020", "2098")
    load_competition(tmp_path, unopened.replace("languages.eng", "languages.a").replace("languages.fin", "languages.b"))
    with pytest.raises(Refused, match="such as 'walked'"):
        load_competition(tmp_path, unopened, **hidden)


def test_subsets_can_change_before_the_opening(tmp_path):
    unopened = TOML.replace("2020", "2098")
    load_competition(tmp_path, unopened)
    assert get_subsets(load_competition(tmp_path, unopened, sample="talks\n", final="walked\n"))["walked"] == "final"


def test_empty_terms_do_not_open_the_data_to_everyone(tmp_path):
    with pytest.raises(Refused, match=r"terms\.txt: is empty"):
        load_competition(tmp_path, 'terms = "terms.txt"\n' + TOML, terms="")


def test_one_tracks_gold_cannot_be_anothers_input(tmp_path):
    track = '[[tracks]]\nslug = "{0}"\ntask = "chunking"\n[tracks.languages.eng]\ngold = "{0}.txt"\nsplit.final = 1\n'
    toml = TOML + track.format("phrases") + track.format("names") + 'input = "phrases.txt"\n'
    with pytest.raises(Refused, match="line 35: the input is the gold of phrases/eng"):
        load_competition(tmp_path, toml, phrases="Ann\tB-NP\nleft\tB-VP\n", names="Ann\tB-PER\nleft\tO\n")


def test_one_tracks_sample_cannot_be_anothers_secret(tmp_path):
    other = factories.TRACK.replace('"seg"', '"two"') + factories.LANGUAGE.format(code="eng").replace(
        SUBSET_LISTS, 'subsets = { final = "sample.txt" }'
    )
    with pytest.raises(Refused, match="published in a sample"):
        load_competition(tmp_path, TOML + other)


def test_nothing_is_added_after_the_reveal(competition, tmp_path):
    releases.reveal_competition(competition, "test", confirmed=True)
    with pytest.raises(Refused, match="after the reveal"):
        load_competition(tmp_path, TOML + factories.LANGUAGE.format(code="tur"))


def test_one_tracks_final_items_cannot_be_on_anothers_live_leaderboard(tmp_path):
    swapped = 'subsets = { sample = "sample.txt", public = "final.txt", final = "public.txt" }'
    other = factories.TRACK.replace('"seg"', '"two"') + factories.LANGUAGE.format(code="eng").replace(
        SUBSET_LISTS, swapped
    )
    with pytest.raises(Refused, match="4 words that the leaderboard of two/eng scores"):
        load_competition(tmp_path, TOML + other)


def test_checks_and_rejected_files_do_not_freeze_the_settings(alpha, tmp_path):
    factories.submit_and_score(alpha, check_only=True)
    factories.submit_and_score(alpha, b"nonsense\n")
    changed = load_competition(tmp_path, TOML.replace("task =", "options = { max_missing = 0.5 }\ntask ="))
    assert changed.get_test_sets().first().gold.version == 2


def test_a_sentence_whose_text_is_corrected_keeps_its_subset(tmp_path):
    trees = build_trees(60)
    before = get_subsets(load_competition(tmp_path, SPLIT_PARSING_TOML, trees=trees))
    for _ in range(2):
        after = get_subsets(load_competition(tmp_path, SPLIT_PARSING_TOML, trees=trees.replace("barks", "growls")))
        assert list(after.values()) == list(before.values())


def test_compressed_gold_cannot_be_offered_for_download(tmp_path):
    config_path = factories.write_competition(tmp_path, TOML.replace("gold.txt", "gold.gz") + 'files = ["gold.gz"]')
    (tmp_path / "gold.gz").write_bytes(gzip.compress((tmp_path / "gold.txt").read_bytes()))
    with pytest.raises(Refused, match=r"'gold\.gz' holds the gold of .*, which is secret"):
        competitions.load_competition(config_path)


@pytest.mark.parametrize("repeats_by_chance", [True, False])
def test_the_task_decides_whether_two_corpora_may_share_a_few_items(tmp_path, monkeypatch, repeats_by_chance):
    monkeypatch.setattr(scoring.find_task("parsing"), "repeats_by_chance", repeats_by_chance)
    toml = PARSING_TOML.replace(SUBSET_LISTS, "split.final = 1")
    toml += '\nphases.development = { gold = "dev.txt", subsets = { sample = "sample.txt", public = "public.txt" } }'
    toml += factories.PHASE.replace("evaluation", "development").replace("2020", "2018").replace("2099", "2019")
    dev_trees = build_trees(2).replace("dog2", "cat")
    config_path = factories.write_competition(
        tmp_path, toml, trees=build_trees(20), dev=dev_trees, sample="1", public="2"
    )
    if repeats_by_chance:
        _, report = competitions.load_competition(config_path)
        assert "hold 1 sentence whose gold is published" in report.test_sets[0].notes[-1]
    else:
        with pytest.raises(Refused, match="would hide 1 sentence"):
            competitions.load_competition(config_path)


@pytest.mark.parametrize("method", ["ranking", "headline"])
def test_a_task_that_names_an_unknown_metric_is_rejected(tmp_path, monkeypatch, method):
    monkeypatch.setattr(scoring.find_task("segmentation"), method, classmethod(lambda *_: ["accuracy"]))
    with pytest.raises(Refused, match=r"line 12: .*accuracy"):
        load_competition(tmp_path)


@pytest.mark.parametrize(
    ("phase_settings", "word_count", "expects_warning"),
    [
        ("max_submissions = 20", 200, True),
        ("max_submissions = 20\nblind = true", 200, False),
        ("max_submissions = 2", 200, False),
        ("max_submissions = 20", 3000, False),
    ],
)
def test_a_blind_phase_is_recommended_where_the_quota_could_expose_the_final_items(
    tmp_path, phase_settings, word_count, expects_warning
):
    toml = TOML.replace(SUBSET_LISTS, "split = { public = 0.3, final = 0.7 }")
    toml = toml.replace("max_submissions = 3", phase_settings)
    config_path = factories.write_competition(tmp_path, toml, **build_word_files(word_count))
    _, report = competitions.load_competition(config_path)
    assert any("seg/eng, seg/fin" in warning and "phase blind" in warning for warning in report.warnings) == (
        expects_warning
    )


def test_the_audit_log_says_what_a_load_changed(competition, tmp_path):
    toml = TOML.replace("2099-01-01T00:00:00Z", "2098-02-20T23:59:59-12:00").replace("= 3", "= 3\nmax_daily = 2")
    load_competition(tmp_path, 'pages = ["rules.txt"]\n' + toml, rules="Be fair.", public="cats\n")
    message = competition.events.first().message
    assert "changed phases.evaluation.closes from 2099-01-01T00:00:00+00:00 to 2098-02-20T23:59:59-12:00" in message
    assert "added phases.evaluation.max_daily = 2" in message
    assert "changed pages from [] to ['rules.txt']" in message
    assert "replaced public.txt" in message
    assert "added rules.txt" in message
    assert "gold.txt" not in message
