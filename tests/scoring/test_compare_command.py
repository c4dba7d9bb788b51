import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from competition.cli import main
from tests.support import get_shared_directory

SEGMENTATION_ARGUMENTS = ("segmentation", "gold.txt", "gold.txt.a", "gold.txt.b")


def format_evalb_output(*sentences):
    row_format = "{:4} {:4}    0  50.00  50.00 {:5} {:6} {:4}      0      4     4   100.00\n"
    return (
        "".join(row_format.format(number, *sentence) for number, sentence in enumerate(sentences, 1))
        + "=== Summary ===\n"
    )


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gold.txt").write_text("cats\tcat s\ndogs\tdog s\nowls\towl s\n")
    Path("gold.txt.a").write_text("cat s\ndog s\nowl s\n")
    Path("gold.txt.b").write_text("ca ts\ndo gs\now ls\n")
    Path("a.out").write_text(format_evalb_output((5, 4, 4, 4), (40, 4, 4, 4), (41, 4, 4, 4)))
    Path("b.out").write_text(format_evalb_output((5, 2, 4, 8), (40, 2, 4, 8), (41, 2, 4, 8)))


def run_compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], catch_exceptions=False)


def get_json_result(*arguments):
    return json.loads(run_compare(*arguments, "--json").stdout)


def test_json_gives_each_system_and_each_pair():
    result = get_json_result(*SEGMENTATION_ARGUMENTS, "gold.txt.a")
    assert result["systems"][0] == {"name": "gold.txt.a", "value": 1, "interval": None}
    pair = result["pairs"][0]
    assert (pair["a"], pair["b"], pair["difference"], pair["significant"]) == (*SEGMENTATION_ARGUMENTS[2:], 1, False)
    assert pair["p_value"] == pytest.approx(0.25, abs=0.015)
    assert pair["p_holm"] == pytest.approx(3 * pair["p_value"])


def test_the_table_shows_percentages_and_the_method():
    output = run_compare(*SEGMENTATION_ARGUMENTS, "--trials", 20_000, "--seed", 7).stdout
    assert re.search(r"gold.txt.a +gold.txt.b +100.00 +0.2\d{3} +0.2\d{3}\n", output)
    assert "Two-sided paired randomization, 20,000 trials, seed 7" in output


@pytest.mark.parametrize(("word_count", "interval", "text"), [(5, None, "–"), (6, [1, 1], "100.00 to 100.00")])
def test_too_few_items_give_no_interval_and_every_output_says_why(word_count, interval, text):
    Path("gold.txt").write_text("".join(f"{number}s\t{number} s\n" for number in range(word_count)))
    Path("system").write_text("".join(f"{number} s\n" for number in range(word_count)))
    arguments = ("segmentation", "gold.txt", "system", "system")
    json_result = get_json_result(*arguments)
    result = run_compare(*arguments, "--html", "page.html")
    assert json_result["systems"][0]["interval"] == interval
    assert re.search(f"system +100.00 +{text}\n", result.stdout)
    for output in ("".join(json_result["warnings"]), result.stderr, Path("page.html").read_text()):
        assert ("fewer than 6 items" in output) == (interval is None)


def test_an_undefined_score_has_no_p_value():
    Path("tags").write_text("Ann B-PER\n")
    arguments = "chunking", "tags", "tags", "tags", "--metric", "coverage"
    [pair] = get_json_result(*arguments)["pairs"]
    assert [pair[name] for name in ("difference", "p_value", "p_holm", "significant")] == [None, None, None, False]
    assert re.search(r"tags +tags +– +– +–\n", run_compare(*arguments, "--html", "page.html").stdout)
    assert "(Holm p = –)" in Path("page.html").read_text("utf-8")


def test_too_few_trials_are_raised_with_a_warning():
    assert "Ran 10,000 trials, not 50" in run_compare(*SEGMENTATION_ARGUMENTS, "--trials", 50).stderr


@pytest.mark.parametrize(
    ("arguments", "difference", "p_value"),
    [
        ("a.out b.out", 2 / 3, 0.25),
        ("evalb a.out b.out --metric recall --one-sided", 0.5, 0.125),
        ("b.out a.out --metric precision --one-sided", -0.75, 0.125),
        ("a.out b.out --cutoff 40", 2 / 3, 0.5),
        ("a.out a.out --one-sided", 0, 1),
    ],
)
def test_evalb_outputs_are_compared_as_by_bikel(arguments, difference, p_value):
    [pair] = get_json_result(*arguments.split())["pairs"]
    assert (pair["difference"], pair["p_value"]) == (pytest.approx(difference), pytest.approx(p_value, abs=0.015))


def test_real_evalb_outputs_keep_their_scores_and_warn_of_dropped_sentences():
    files = [get_shared_directory("parsing") / "en-craft" / f"pcfg-{name}.COLLINS.out" for name in ("parent", "plain")]
    for block, cutoff in enumerate([(), ("--cutoff", 40)]):
        result = get_json_result(*files, *cutoff)
        evalb_scores = [re.findall(r"FMeasure += +(\S+)", file.read_text())[block] for file in files]
        assert [f"{100 * system['value']:.2f}" for system in result["systems"]] == evalb_scores
        assert "evalb dropped" in result["warnings"][0]


@pytest.mark.parametrize(
    ("options", "metric", "difference"),
    [
        ("", "f_measure", 0.25),
        ("--cutoff 2", "short_f_measure", 0),
        ("-O cutoff=2 --metric recall", "short_recall", 0),
        ("-O rank_by=short", "short_f_measure", 0.25),
    ],
)
def test_the_cutoff_limits_a_comparison_of_parses(options, metric, difference):
    short_tree = "(S (NP (N a)) (V b))\n"
    Path("gold.mrg").write_text(short_tree + "(S (NP (N a) (N b)) (V c))\n")
    Path("b.mrg").write_text(short_tree + "(S (N a) (VP (N b) (V c)))\n")
    result = get_json_result("parsing", "gold.mrg", "gold.mrg", "b.mrg", *options.split())
    assert (result["metric"], result["pairs"][0]["difference"]) == (metric, difference)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (N a))", "c.out: has none of evalb's sentence rows"),
        (format_evalb_output((5, 1, 1, 1)), "c.out: has 1 sentence, but a.out has 3"),
        (format_evalb_output(*[(5, 1, 1, 1)] * 3), "c.out, line 2: sentence 2 has length 5, but 40"),
        (format_evalb_output((5, 1, 1, 1)) * 2, "c.out, line 3: expected sentence 2, not 1"),
        (format_evalb_output((5, 2, 1, 1)), "c.out, line 1: more brackets match"),
    ],
)
def test_outputs_that_cannot_be_paired_are_rejected(text, message):
    Path("c.out").write_text(text)
    assert message in run_compare("a.out", "c.out").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (SEGMENTATION_ARGUMENTS[:3], "at least two systems"),
        (("a.out",), "at least two systems"),
        (("parsin", *SEGMENTATION_ARGUMENTS[1:]), "there is no task 'parsin'"),
        (("lost.out", "a.out"), "lost.out: cannot be read"),
        ((*SEGMENTATION_ARGUMENTS, "--metric", "bleu"), "The metrics are: f_measure"),
        ((*SEGMENTATION_ARGUMENTS, "--cutoff", 4), "no sentence-length cut-off"),
        ((*SEGMENTATION_ARGUMENTS, "-O", "seed=1"), "Write --seed"),
        ((*SEGMENTATION_ARGUMENTS, "--trials", 10**12), "more than the limit"),
        (("a.out", "b.out", "--cutoff", 1), "no sentence is within"),
        (("a.out", "b.out", "-O", "cutoff=40"), "use --cutoff"),
    ],
)
def test_mistaken_arguments_are_explained(arguments, message):
    result = run_compare(*arguments)
    assert result.exit_code and message in result.stderr


def test_importing_compare_loads_neither_numpy_nor_django():
    code = "import sys, scoring.cli.compare; print({'numpy', 'django'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
