import pytest
from click.testing import CliRunner

from competition.cli import main
from tests.support import get_shared_directory

LINES = "Ann B-PER B-PER\nLee I-PER O\n-X- O O\nin O O\nOslo B-LÖC B-LÖC\n"
REPORT = """processed 4 tokens with 2 phrases; found: 2 phrases; correct: 1.
accuracy:  75.00%; precision:  50.00%; recall:  50.00%; FB1:  50.00
             LÖC: precision: 100.00%; recall: 100.00%; FB1: 100.00  1
              PER: precision:   0.00%; recall:   0.00%; FB1:   0.00  1
"""
LATEX_TABLE = r"""        & Precision &  Recall  & F$_{\beta=1} \\\hline
LÖC    &  100.00\% & 100.00\% & 100.00 \\
PER     &    0.00\% &   0.00\% &   0.00 \\\hline
Overall &   50.00\% &  50.00\% &  50.00 \\\hline
"""


def run_conlleval(text, *flags):
    return CliRunner().invoke(main, ["conlleval", *flags], input=text)


def test_a_real_entry_gives_the_scripts_output_byte_for_byte():
    directory = get_shared_directory("chunking") / "wnut17-en"
    gold_lines = (directory / "gold.conll").read_text("utf-8").split("\n")
    system_lines = (directory / "submissions/uh_ritual.conll").read_text("utf-8").split("\n")
    text = ""
    for gold_line, system_line in zip(gold_lines, system_lines, strict=False):
        text += " ".join(gold_line.split() + system_line.split()[-1:]) + "\n"
    assert run_conlleval(text).stdout_bytes == (directory / "uh_ritual.conlleval.out").read_bytes()


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (LINES, []),
        ("\ufeff" + LINES.replace(" ", "\t").replace("\n", "\r\n"), []),
        (LINES.replace(" ", "\t").replace("Ann", "Ann Marie"), ["-d", r"\t"]),
        (LINES.replace(" ", "|"), ["-d", "|"]),
        (LINES.replace(" ", "  "), ["-d", r"\s+"]),
        (LINES.replace(" O", " none"), ["-o", "none"]),
    ],
)
def test_the_report_has_the_scripts_layout(text, flags):
    assert run_conlleval(text, *flags).stdout == REPORT


def test_the_latex_table_has_the_scripts_layout_and_types_stay_text():
    assert run_conlleval(LINES, "-l").stdout == LATEX_TABLE
    assert "\nWORK\\_OF\\_ART & " in run_conlleval("a B-WORK_OF_ART O\n", "-l").stdout


def test_raw_tags_make_a_chunk_of_each_token():
    output = run_conlleval("a NN NN\nb NN VB\nc X O\n", "-r", "-o", "X").stdout
    assert output.startswith("processed 3 tokens with 2 phrases; found: 2 phrases; correct: 1.\naccuracy:  66.67%")


def test_a_raw_tag_may_be_any_text():
    assert "I-X|B-Y: precision: 100.00%" in run_conlleval("a I-X|B-Y I-X|B-Y\n", "-r").stdout


def test_iobes_neighbors_are_not_merged():
    output = run_conlleval("a B-X B-X\nb E-X I-X\nc S-X E-X\n").stdout
    assert output.startswith("processed 3 tokens with 2 phrases; found: 1 phrases; correct: 0.")


@pytest.mark.parametrize(("text", "token_count"), [("", 0), ("-DOCSTART- O O\n\n# O O\n", 2)])
def test_tokens_are_counted_as_the_script_counts_them(text, token_count):
    assert run_conlleval(text).stdout.startswith(
        f"processed {token_count} tokens with 0 phrases; found: 0 phrases; correct: 0.\n"
    )


@pytest.mark.parametrize(
    ("text", "flags", "expected_text"),
    [
        (LINES + "a O\n", [], "line 6: has 2 columns, where most lines have 3"),
        (LINES + "a O PER\n", [], "line 6: 'PER' is not a tag"),
        (LINES, ["-d", ","], "line 1: has one column"),
        (LINES, ["-d", "(("], "not a regular expression"),
    ],
)
def test_bad_input_is_rejected_with_its_cause(text, flags, expected_text):
    result = run_conlleval(text, *flags)
    assert result.exit_code != 0
    assert result.stdout == ""
    assert expected_text in result.stderr
