"""The commands `pcfg-predict-eval` and `generate`."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from competition.demo.baselines import prediction
from tests.support import ROOT, get_shared_directory

GRAMMAR = 'S: "a" B "d" ; B: "b" | "c" "c" ;'
DEMO = ROOT / "competition/demo/data"


def invoke_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def run_evaluation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("grammar").write_text(GRAMMAR)

    def run_evaluation(*texts, flags="", grammar=GRAMMAR):
        names = ["grammar", "actual", "predicted"][: len(texts) + 1]
        for name, text in zip(names, (grammar, *texts), strict=True):
            Path(name).write_bytes(text.encode())
        return invoke_command("pcfg-predict-eval", *flags.split(), *names)

    return run_evaluation


@pytest.mark.parametrize("files", [("actual.seq", "predicted.seq"), ("combined.seq",)])
@pytest.mark.parametrize(
    ("listing", "flags"),
    [
        ("plain", ""),
        ("intermediate", "--intermediate"),
        ("intermediate-dump-stacks", "--intermediate --dump-stacks"),
        ("intermediate-dump-terms", "--intermediate --dump-terms"),
    ],
)
def test_the_worked_example_prints_the_manuals_listings(files, listing, flags, monkeypatch):
    monkeypatch.chdir(get_shared_directory("prediction/worked-example"))
    result = invoke_command("pcfg-predict-eval", *flags.split(), "predict_eval.pcfg", *files)
    assert result.stdout == Path(f"{listing}.stdout").read_text()


def test_baselines_add_their_fields_in_order(run_evaluation):
    result = run_evaluation("a c c d a b d", "a c b d a d d", flags="--ngrams --prob-rand=0.25")
    assert list(json.loads(result.stdout).items()) == [
        ("seq_len", 7),
        ("wpredict_max", 6),
        ("npredict_actual", 5),
        ("npredict_ngram", 0),
        ("wpredict_rand", 1.75),
        ("prob_wpredict_max", 0.85714286),
        ("prob_npredict_actual", 0.71428571),
        ("prob_npredict_ngram", 0),
        ("prob_npredict_rand", 0.25),
        ("efficiency_ngram, %", 83.33333333),
        ("efficiency_rand, %", 76.47058824),
    ]


def test_only_the_last_dumps_print_without_intermediate_and_stacks_wrap(run_evaluation):
    result = run_evaluation("a c", "a c", flags="--dump-terms --dump-stacks -R 25 -o out")
    assert result.stdout == ""
    assert Path("out").read_text().startswith('1.00000000 "c" <- B [1]\n<- S [0]\n1.00000000 "c" *\n{\n')


def test_symbols_are_escaped_and_no_prediction_is_a_bare_question_mark(run_evaluation):
    result = run_evaluation(r'"\"":? "\""="\"" "?"!=? "?":"?"', flags="--intermediate", grammar="""S: '"' | '?' ;""")
    lines = result.stdout.splitlines()
    assert lines[0].startswith(r'step 0: actual "\"", predicted ?, prob_max 0.50000000, npredict 0,')
    assert lines[3].startswith('step 3: actual "?", predicted "?", prob_max 0.50000000, npredict 2,')


def test_a_limit_leaves_the_rest_unchecked(run_evaluation):
    for texts in (("a c\n\nzz", "a b x y z"), ('"a"="a" "c":? junk',)):
        result = json.loads(run_evaluation(*texts, flags="-n 2").stdout)
        assert (result["seq_len"], result["npredict_actual"]) == (2, 1)


def test_spacing_and_line_ends_make_no_difference(run_evaluation):
    clean = run_evaluation("a b d\n\na b", "a b d\n\na c")
    assert (
        run_evaluation("\ufeff\r\n\r\na\tb\r\nd\r\n \r\n\r\na  b\r\n\r\n", "a b d\n\na c").stdout == clean.stdout != ""
    )


def test_a_finished_sentence_expects_nothing_in_sentence_mode(run_evaluation):
    assert run_evaluation("a b d", "a b d", flags="--mode sentence --dump-terms --dump-stacks").stdout.startswith("{")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (("a c\nd", "a a a"), 'actual, line 2: step 2: no expansion stacks survived on processing terminal symbol "d"'),
        (("a b d", "a b"), "has 2 symbols, but the actual sequence has 3"),
        (("a b d\n\na", "a b d a"), "step 3: only the actual sequence has a break"),
        (("a b\n\na", "a b\n\na"), "line 3: step 2: a break comes before this symbol, but no sentence can end"),
        (("\n", "\n"), "holds no symbols"),
        (('"a"="a"\nb',), "line 2: step 1: 'b' is not a pair"),
        *(((pair,), "contradicts") for pair in ('"a"="b"', '"a"!="a"', '"a"=?')),
    ],
)
def test_bad_sequences_get_a_message_and_no_result(run_evaluation, texts, message):
    result = run_evaluation(*texts)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("flags", "grammar", "message"),
    [
        ("--dump-stacks", 'S: S "a" | "a" ;', "'S' can begin with itself"),
        ("--dump-stacks", 'S: A | "a" ; A: S ;', "can begin with itself"),
        ("--dump-stacks", "".join(f"N{n}: N{n + 1} | N{n + 1} 'a' ;" for n in range(14)) + "N14: 'a' ;", "10,000"),
        ("--prob-rand nan", GRAMMAR, "from 0 to 1"),
        ("-o absent/out", GRAMMAR, "Could not open"),
    ],
)
def test_what_cannot_be_done_is_rejected(run_evaluation, flags, grammar, message):
    result = run_evaluation("a", "a", flags=flags, grammar=grammar)
    assert result.exit_code
    assert message in result.stderr


def read_track_files(directory):
    return [Path(directory, name).read_text() for name in ("train.txt", "input.txt", "gold.txt")]


def test_generate_repeats_with_the_seed_that_it_printed(run_evaluation):
    sizes = ("--train", 3, "--prefixes", 50)
    seed = invoke_command("generate", "grammar", "-o", "one", *sizes).stdout.split()[-1].rstrip(".")
    invoke_command("generate", "grammar", "-o", "two", "--seed", seed, *sizes)
    invoke_command("generate", "grammar", "-o", "three", *sizes)
    assert read_track_files("one") == read_track_files("two") != read_track_files("three")
    assert [text.count("\n") for text in read_track_files("one")] == [3, 50, 50]


def test_generate_replaces_gold_only_when_told_to(run_evaluation):
    Path("gold.txt").write_text("mine")
    assert "--force" in invoke_command("generate", "grammar").stderr
    assert Path("gold.txt").read_text() == "mine"
    assert invoke_command("generate", "grammar", "--force", "--train", 0).exit_code == 0
    assert Path("gold.txt").read_text().count("\n") == 1000


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--shortest 40", "no more than the longest"),
        ("--train 9999999", "limit"),
        ("-o grammar/x", "cannot be written"),
    ],
)
def test_generate_rejects_what_it_cannot_do(run_evaluation, flags, message):
    assert message in invoke_command("generate", "grammar", *flags.split()).stderr


def test_the_demos_baselines_improve_with_context_and_stay_near_or_below_the_bound():
    input, gold, grammar = (DEMO / "prediction" / name for name in ("input.txt", "gold.txt", "grammar.pcfg"))
    prepared = scoring.prepare("prediction", gold, input=input, grammar=grammar)
    training_text = (DEMO / "prediction/train.txt").read_text()
    uploads = (
        scoring.Source(name, predict(input.read_text(), training_text).encode())
        for name, predict in prediction.SYSTEMS.items()
    )
    reports = [prepared.score(upload) for upload in uploads]
    accuracies = [report.metrics["accuracy"] for report in reports]
    assert accuracies == sorted(set(accuracies))
    assert accuracies[-1] < reports[-1].metrics["bound"] + 0.03
    assert not any(report.warnings for report in reports)


TRACK = """
slug = "next"
title = "Next"
phases = [{ name = "evaluation", opens = 2020-01-01T00:00:00Z, closes = 2999-01-01T00:00:00Z, max_submissions = 2 }]

[[tracks]]
slug = "prediction"
task = "prediction"
options = { grammar = "grammar" }

[tracks.languages.toy]
input = "input.txt"
gold = "gold.txt"
files = ["train.txt"]
split = { sample = 0.1, public = 0.3, final = 0.6 }
"""


def test_a_generated_track_runs_through_a_worker_and_hides_its_bound_until_the_reveal(site, run_evaluation):
    invoke_command("generate", "grammar", "--seed", 1)
    Path("competition.toml").write_text(TRACK)
    site.run("load", Path("competition.toml").resolve())
    site.start()
    team = site.add_team("Alpha", "next")
    leaderboard = {"track": "prediction", "language": "toy", "slug": "next"}
    assert (
        site.wait_for_submission(team, site.upload(team, Path("gold.txt").read_bytes(), **leaderboard))["status"]
        == "scored"
    )
    assert {name: value for name, value in site.get_leaderboard_rows(**leaderboard)[0]["metrics"].items() if value} == {
        "accuracy": 1
    }
    site.run("reveal", "next")
    metrics = site.get_leaderboard_rows(subset="final", **leaderboard)[0]["metrics"]
    assert metrics == pytest.approx({"accuracy": 1, "bound": 6 / 7, "efficiency": 1}, abs=0.1)
