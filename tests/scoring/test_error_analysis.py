import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from scoring.error_analysis import plots
from scoring.error_analysis.analyses import build_analysis, render_analysis
from scoring.error_analysis.comparisons import build_comparison, render_comparison
from scoring.error_analysis.storage import StoredAnalysis
from scoring.error_analysis.tree_layout import lay_out_trees
from tests.support import ROOT

# Each task's gold line and system line for an item whose text contains {0}. Each pair has an error.
LINE_TEMPLATES = {
    "segmentation": ("{0}er\t{0} er\n", "{0}e r\n"),
    "morphemes": ("{0}er\t{0} @@er\t{0}\n", "{0}er\t{0}e @@r\n"),
    "parsing": ("(S ({0} (D a) (N {0})) (V b))\n", "(S (D a) (VP (N {0}) (V b)))\n"),
    "chunking": ("{0}\tB-{0}\nb\tO\n\n", "{0}\tO\nb\tB-LOC\n\n"),
    "prediction": ("a {0}\t{0}\n", "b\n"),
    "transcription": ("{0}\tthe {0} sat\n", "{0}\ta {0}\n"),
}


def score_texts(task, gold, system):
    return scoring.prepare(task, gold.encode()).score(system.encode())


def score_words(task, words):
    gold, system = ("".join(map(template.format, words)) for template in LINE_TEMPLATES[task])
    return score_texts(task, gold, system)


def find_keys(html):
    return re.findall('class="key"><bdi>(.*?)</bdi>', html)


def find_svg_texts(svg):
    return {text.strip() for text in ElementTree.fromstring(svg).itertext()}


@pytest.mark.parametrize("task", LINE_TEMPLATES)
def test_an_analysis_does_not_depend_on_the_other_rows(task):
    expected = build_analysis(score_words(task, ["cat", "dog"]), None)
    report = score_words(task, ["secretive", "cat", "hush", "mum", "dog"])
    assert build_analysis(report, np.array([0, 1, 0, 0, 1], bool)) == expected


@pytest.mark.parametrize("task", LINE_TEMPLATES)
def test_user_text_is_escaped_and_a_fragment_obeys_the_content_security_policy(task):
    analysis = build_analysis(score_words(task, ["<script>", "<style>"]), None)
    html = render_analysis(analysis, 1, "<s", "?page={}".format, {"subset": '"><script>'})
    assert StoredAnalysis(analysis).header["kind"] != "text"
    assert "&lt;script&gt;" in html
    assert "1–2 of 2" in html
    assert not re.search("<script|<style| style=", html)


def test_items_are_paged_worst_first_and_search_ignores_case():
    words = [f"wörd{number}" for number in range(450)]
    outputs = [" ".join(word) if word == "wörd300" else word.replace("d7", "d 7") for word in words]
    report = scoring.prepare("segmentation", [f"{word}\t{word}" for word in words]).score(outputs)
    analysis = build_analysis(report, None)
    pages = [find_keys(render_analysis(analysis, page)) for page in range(1, 19)]
    assert pages[0][:3] == ["wörd300", "wörd7", "wörd70"]
    assert sorted(key for page in pages for key in page) == sorted(words)
    assert find_keys(render_analysis(analysis, 999)) == pages[-1]
    assert find_keys(render_analysis(analysis, query="WO\u0308RD449")) == ["wörd449"]
    assert "No word has" in render_analysis(analysis, query="absent")


def test_pager_links_scroll_to_the_items_whatever_fragment_the_link_has():
    analysis = build_analysis(score_words("segmentation", [f"w{number}" for number in range(30)]), None)
    html = render_analysis(analysis, link="?page={}#errors".format)
    assert set(re.findall(r'href="(\?.*?)"', html)) == {"?page=1#items", "?page=2#items"}
    assert 'id="items"' in html


@pytest.mark.parametrize(
    ("query", "expected_words"),
    [
        ("missed:S", ["cat", "dog"]),
        ("missed:sq", ["owl"]),
        ("dog missed:S", ["dog"]),
        ("missed:S a cat", ["cat"]),
        ("missed:S owl", []),
        ("missed:S missed:SQ", []),
        ("missed:", ["cat", "dog", "owl"]),
    ],
)
def test_a_label_filter_matches_the_whole_label_and_combines_with_text(query, expected_words):
    labels = {"cat": "S", "dog": "S", "owl": "SQ"}
    gold = [f"(X ({label} (D a) (N {word})) (V b))" for word, label in labels.items()]
    system = [f"(X (D a) (N {word}) (V b))" for word in labels]
    analysis = build_analysis(scoring.prepare("parsing", gold).score(system), None)
    assert find_keys(render_analysis(analysis, query=query)) == [f"a {word} b" for word in expected_words]


def test_an_empty_subset_has_a_notice():
    assert "has no words" in render_analysis(build_analysis(score_words("segmentation", ["a"]), np.zeros(1, bool)))


@pytest.mark.parametrize("kind", ["plug-in", "prerendered"])
def test_an_unknown_kind_of_evidence_shows_the_tasks_description(kind):
    report = score_words("segmentation", ["cat"])
    object.__setattr__(report.tally, "evidence", lambda row: {"kind": kind, "html": "<b>"})
    report.gold.describe = lambda evidence: "some <text>"
    assert "some &lt;text&gt;</pre>" in render_analysis(build_analysis(report, None))


def test_trees_mark_their_brackets_and_run_right_to_left_in_hebrew():
    report = score_texts("parsing", "(S (NP (D אב) (N גד)) (V הו))\n", "(S (X (D אב)) (VP (N גד) (N הו)))\n")
    layout = lay_out_trees(report.tally.evidence(0))
    assert {node.text for node in layout.nodes if node.y < 0} == {"S", "− NP"}
    assert {node.text for node in layout.nodes if node.y > 0} == {"S", "+ X", "× VP"}
    assert [leaf.mistagged for leaf in layout.leaves] == [False, False, True]
    assert layout.leaves[0].x > layout.leaves[1].x > layout.leaves[2].x


def test_a_match_of_equivalent_labels_counts_for_the_gold_label():
    report = score_texts("parsing", "(S (PRT (R up)) (NP (N it)))\n", "(S (ADVP (R up)) (VP (N it)))\n")
    counts = {name: list(group.counts.values()) for name, group in report.breakdowns()[1].groups.items()}
    assert counts == {"NP": [0, 0, 1], "PRT": [1, 1, 1], "S": [1, 1, 1], "VP": [0, 1, 0]}


def compare_segmentations(word_count, with_items):
    """Compare a poor system, which is right on the first word only, with one that is right on all the others."""
    gold = scoring.prepare("segmentation", [f"w{number}x\tw{number} x" for number in range(word_count)])
    last = word_count - 1
    poor = ["w0 x", *(f"w{number}x" for number in range(1, last)), f"w {last}x"]
    good = ["w0x", *(f"w{number} x" for number in range(1, word_count))]
    reports = [gold.score(poor), gold.score(good)]
    analyses = [build_analysis(report, None) for report in reports] if with_items else None
    tables = [report.tally.table for report in reports]
    return build_comparison(gold.metrics(gold.options)[0], ["poor", "good"], tables, None, analyses)


def test_a_comparison_without_analyses_holds_no_item():
    comparison = compare_segmentations(20, with_items=False)
    summary = StoredAnalysis(comparison).header
    low, high = map(float, summary["difference"]["interval"].split(" to "))
    assert low < -88.34 < high < 0
    assert summary["parting"] is None
    html = render_comparison(comparison)
    assert "good</bdi> is significantly better" in html
    assert "-88.34" in html
    assert "fewer than" not in html


def test_a_comparison_pages_through_all_differing_items_largest_difference_first():
    comparison = compare_segmentations(230, with_items=True)
    pages = [render_comparison(comparison, page) for page in range(1, 21)]
    assert find_keys(pages[0])[:2] == ["w0x", "w229x"]
    assert sorted(key for page in pages for key in find_keys(page)) == sorted(f"w{number}x" for number in range(230))
    assert "13–24 of 229" in pages[1]
    assert ['rel="next"' in page for page in pages] == [True] * 19 + [False]


def test_a_comparison_of_too_few_items_explains_its_missing_intervals():
    html = render_comparison(compare_segmentations(5, with_items=False))
    assert "fewer than 6 items" in html
    assert not re.search(r"\d to \d", html)


def test_a_comparison_that_the_first_release_stored_as_plain_json_still_renders():
    stored = StoredAnalysis(compare_segmentations(20, with_items=True))
    summary = stored.header
    del summary["interval_note"]
    for side, indices in zip(summary["parting"]["sides"], ([0], range(1, 13)), strict=True):
        side["pairs"] = stored.read_items(indices)
    html = render_comparison(json.dumps(summary).encode())
    assert len(find_keys(html)) == 13
    assert "1–12 of 19" in html


UNUSUAL_NAMES = ["$a_b$ & <c>", "形態素", "_שלום", "bell\x07"]


@pytest.mark.parametrize(
    "render_plot",
    [
        lambda: plots.plot_precision_recall(
            [(name, 0.2 * index, 0.5, index > 0) for index, name in enumerate(UNUSUAL_NAMES)]
        ),
        lambda: plots.plot_intervals("Rate", [(name, 0.5, 0.4, 0.6) for name in UNUSUAL_NAMES], percent=True),
    ],
)
def test_plots_are_reproducible_and_keep_labels_as_text(render_plot):
    svg = render_plot()
    assert svg == render_plot()
    assert {*UNUSUAL_NAMES[:3], "bell"} <= find_svg_texts(svg)


@pytest.mark.parametrize("system_count", [12, 70])
def test_plots_show_every_name_in_full_however_crowded(system_count):
    names = [f"The Institute for Very Long Names in Language Technology {index}." for index in range(system_count)]
    scatter = plots.plot_precision_recall([(name, 0.7, 0.7, True) for name in names])
    intervals = plots.plot_intervals("F", [(name, 0.7, 0.6, 0.8) for name in names], percent=True)
    for svg in (scatter, intervals):
        assert [name for name in names if name not in svg] == []


def test_a_plot_without_intervals_shows_the_values_and_the_reason():
    texts = find_svg_texts(plots.plot_intervals("F", [("a", 0.5, None, None)], percent=True, note="Too few items."))
    assert {"a", "F (%)", "Too few items."} <= texts


def test_rendering_imports_no_heavy_library(tmp_path):
    (tmp_path / "analysis").write_bytes(build_analysis(score_words("parsing", ["cat"]), None))
    code = (
        "import sys; from scoring.error_analysis import analyses, comparisons;"
        "analyses.render_analysis(open(sys.argv[1], 'rb').read());"
        "print(sorted({'django', 'matplotlib', 'numba', 'numpy'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "analysis"], cwd=ROOT, text=True) == "[]\n"


@pytest.mark.parametrize("command", ["score morphemes gold a", "compare morphemes gold a b"])
def test_html_writes_one_self_contained_file_and_never_overwrites_an_input(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    for name, text in {"gold": "cats\tcat @@s\n", "a": "cats\tca @@ts\n", "b": "cats\tcat @@s\n"}.items():
        (tmp_path / name).write_text(text)
    assert CliRunner().invoke(main, f"{command} --html out.html", catch_exceptions=False).exit_code == 0
    html = (tmp_path / "out.html").read_text()
    assert find_keys(html) == ["cats"]
    assert {url[:5] for url in re.findall('(?:src|href)="(.*?)"', html)} == {"data:"}
    assert "would overwrite" in CliRunner().invoke(main, f"{command} --html gold").stderr
    assert (tmp_path / "gold").read_text() == "cats\tcat @@s\n"
