"""Word segmentation of running text."""

import json
import re
from itertools import accumulate, pairwise

import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from scoring import Refused, Source
from tests.helpers.mutators import generate_seeded_randoms
from tests.scoring.plain_dependencies import generate_pieces
from tests.support import get_shared_directory

GOLD = "我们 喜欢 语言\n好 好\n今天 天气 很 好\n好 好\n"
SYSTEM = "我们 喜欢 语 言\n好好\n今天 天气 很好\n好 好\n"
INPUT = GOLD.replace(" ", "")


def score(system=SYSTEM, gold=GOLD, **options):
    return scoring.prepare("tokenization", gold.encode(), **options).score(Source("system", system.encode()))


def get_rows(report):
    return report.items[["matched", "predicted", "gold"]].values.tolist()


def get_spans(words):
    return set(pairwise([0, *accumulate(map(len, words))]))


def test_words_match_by_span():
    assert get_rows(score()) == [[2, 4, 3], [0, 1, 2], [2, 3, 4], [2, 2, 2]]
    assert score("a aa", "aa a").counts["matched"] == 0


def test_counts_equal_the_plain_definition_on_random_lines():
    for rng in generate_seeded_randoms(100, "tokenization"):
        lines = ["".join(rng.choices("aé字", k=rng.randint(1, 9))) for _ in range(rng.randint(1, 5))]
        gold, system = ([generate_pieces(line, rng, 0.5) for line in lines] for _ in range(2))
        report = score("\n".join(map(" ".join, system)), "\n".join(map(" ".join, gold)))
        assert get_rows(report) == [
            [len(get_spans(gold_words) & get_spans(words)), len(words), len(gold_words)]
            for gold_words, words in zip(gold, system, strict=True)
        ]


@pytest.mark.parametrize(
    "system",
    [
        SYSTEM.replace(" ", "\u3000"),
        SYSTEM.replace(" ", " \t "),
        "\ufeff" + SYSTEM.replace("\n", "  \r\n"),
        "\n" + SYSTEM.replace("\n", "\n\n"),
        SYSTEM.rstrip(),
    ],
)
def test_a_file_as_users_save_it_scores_like_the_clean_one(system):
    report = score(system)
    assert (get_rows(report), report.warnings) == (get_rows(score()), [])


@pytest.mark.parametrize(
    ("system", "predicted", "warning"),
    [
        ("我们 喜欢 语 言\n", [4, 0, 0, 0], "no answer for 3 lines (2, 3, 4)"),
        ("我们 喜欢 语 言\n\n\n好 好\n", [4, 0, 0, 2], "no answer for 2 lines (2, 3)"),
        ("好好\n今天 天气 很好\n好 好\n", [0, 1, 3, 2], "no answer for 1 line (1)"),
        ("我们 喜欢 语 言\n好好\n今天 天", [4, 1, 2, 0], "ends within line 3"),
        (INPUT, [1, 1, 1, 1], "None of the file's 4 lines is split"),
    ],
)
def test_every_line_counts_however_little_the_file_answers(system, predicted, warning):
    report = score(system)
    assert (report.items["predicted"].tolist(), report.counts["gold"]) == (predicted, 11)
    assert warning in report.warnings[-1]
    assert scoring.check("tokenization", INPUT.encode(), system.encode()) == report.warnings


@pytest.mark.parametrize(
    ("system", "line", "cause"),
    [
        (SYSTEM.replace("天气", "天汽"), 3, "line 3 of the input: without spaces, the file has '汽很好'"),
        (SYSTEM + "再见\n", 5, "after the last line"),
        (SYSTEM.replace(" ", "@@ "), 1, "subword-nmt"),
        (SYSTEM.replace(" ", "/N "), 1, "categories"),
        (SYSTEM.replace(" ", "\n"), 1, "line 1 of the input"),
        (" \n", None, "no text"),
    ],
)
def test_other_text_is_rejected_with_its_line_and_cause(system, line, cause):
    with pytest.raises(Refused, match=re.escape(cause)) as rejected:
        score(system)
    assert rejected.value.line == line


def test_gold_must_have_every_line_of_the_input():
    with pytest.raises(Refused, match="line 5: gold lacks the text of this line"):
        score(input=(INPUT + "再见\n").encode())


def test_a_vocabulary_adds_the_oov_metrics():
    assert "oov_rate" not in score().metrics
    metrics = score(vocabulary=Source("words", "好\r\n我们 \n\n".encode())).metrics
    assert (metrics["oov_rate"], metrics["oov_recall"], metrics["iv_recall"]) == (5 / 11, 3 / 5, 3 / 6)
    with pytest.raises(Refused, match="words, line 1: has several columns"):
        score(vocabulary=Source("words", "好\t12\n我们\t3\n".encode()))


def test_evidence_marks_the_boundaries():
    evidence = score("我 们喜欢 语言").tally.evidence(0)
    assert (evidence["hits"], evidence["insertions"], evidence["deletions"]) == ([4], [1], [2])


def test_real_submissions_get_the_expected_counts_and_the_figures_of_the_official_script():
    directory = get_shared_directory("tokenization")
    gold_path, vocabulary_path = directory / "zh/gold.txt", directory / "zh/vocabulary.txt"
    gold = scoring.prepare("tokenization", gold_path, input=directory / "zh/input.txt", vocabulary=vocabulary_path)
    labels = {
        "f_measure": "F MEASURE",
        "oov_rate": "OOV Rate",
        "oov_recall": "OOV Recall Rate",
        "iv_recall": "IV Recall Rate",
    }
    for system, expected in json.loads((directory / "expected.json").read_text()).items():
        system_path = directory / f"zh/systems/{system}.txt"
        report = gold.score(system_path)
        assert report.items[list(expected["by_span"])].sum().to_dict() == expected["by_span"]
        arguments = ["score", "tokenization", str(gold_path), str(system_path), f"-Ovocabulary={vocabulary_path}"]
        metrics = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)["metrics"]
        assert metrics == report.metrics
        assert all(f"{metrics[name]:.3f}" == expected["sighan_score"][label] for name, label in labels.items())
