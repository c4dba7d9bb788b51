"""What a task says about the input that gold implies."""

import pytest

from competition.services import competitions
from tests.helpers.factories import PHASE


@pytest.mark.parametrize(
    ("comment", "input_line", "has_note"),
    [("", "", True), ("# text = Go on\n", "", False), ("", 'input = "raw.txt"', False)],
)
def test_load_says_if_the_implied_input_has_no_spaces(db, tmp_path, comment, input_line, has_note):
    track = '[[tracks]]\nslug = "ud"\ntask = "dependencies"\n[tracks.languages.eng]\ngold = "gold.conllu"\n'
    toml = f'slug = "ud"\ntitle = "UD"\n{PHASE}{track}split = {{ public = 1 }}\n{input_line}'
    (tmp_path / "competition.toml").write_text(toml)
    (tmp_path / "raw.txt").write_text("Go on")
    (tmp_path / "gold.conllu").write_text(
        comment + "1\tGo\t_\t_\t_\t_\t0\troot\t_\t_\n2\ton\t_\t_\t_\t_\t1\tdep\t_\t_\n"
    )
    _, report = competitions.load_competition(tmp_path / "competition.toml")
    [test_set] = report.test_sets
    assert any("has no spaces" in note for note in test_set.notes) == has_note
