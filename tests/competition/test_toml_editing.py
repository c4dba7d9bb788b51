"""Edits of competition.toml change the intended values, and no other text."""

import tomllib
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from competition.importing.toml_editing import Assign, Delete, Rename, apply_edits

TEXT = """\
# The whole task.
slug = "a"    # Fixed.
title = "A"   # Shown on top.

# For tuning.
[[phases]]
name = "development"
max_submissions = 5  # Few.

# The real one.
[[phases]]
name = "evaluation"

[[tracks]]
slug = "seg"

# Checked twice.
[tracks.languages.eng]
gold = "eng.txt"  # Version 2.
split = { public = 0.5, final = 0.5 }  # Halves.

# The second track.
[[tracks]]
slug = "trees"
"""
DEVELOPMENT = '# For tuning.\n[[phases]]\nname = "development"\nmax_submissions = 5  # Few.\n\n'
FINNISH = '[tracks.languages."fi.tdt"]\ngold = "fin.txt"\nsplit = {final = 1}\n\n'


@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        (Assign(("title",), "B"), '"A"', '"B"'),
        (Assign(("pages", 0), "rules.md"), "top.\n", 'top.\npages = ["rules.md"]\n'),
        (Assign(("phases", 0, "blind"), True), "Few.\n", "Few.\nblind = true\n"),
        (Assign(("phases", 2, "name"), "late"), '"evaluation"\n', '"evaluation"\n\n[[phases]]\nname = "late"\n'),
        (Assign(("tracks", 0, "languages", "eng", "split", "public"), 0.25), "public = 0.5", "public = 0.25"),
        (Assign(("tracks", 0, "options", "strict"), True), '"seg"\n', '"seg"\noptions = {strict = true}\n'),
        (
            Assign(("tracks", 0, "languages", "fi.tdt"), {"gold": "fin.txt", "split": {"final": 1}}),
            "# The second",
            f"{FINNISH}# The second",
        ),
        (
            Assign(("tracks", 0, "languages", "eng", "split"), {"final": 1}),
            "{ public = 0.5, final = 0.5 }",
            "{final = 1}",
        ),
        (Delete(("phases", 0)), DEVELOPMENT, ""),
        (Rename(("tracks", 0, "languages", "eng"), "en"), "languages.eng]", "languages.en]"),
    ],
)
def test_an_edit_changes_only_its_own_lines(edit, old, new):
    assert apply_edits(TEXT, [edit]) == TEXT.replace(old, new)


@pytest.mark.parametrize(
    "languages",
    [
        'languages = { eng = { gold = "eng.txt" } }',
        'languages.eng.gold = "eng.txt"',
        '[tracks.languages]\neng = { gold = "eng.txt" }',
        '[tracks.languages.eng]\r\ngold = "eng.txt"',
        '[tracks.languages.eng]\ngold = "eng.txt"\n[tracks.overall]\n[tracks.languages.eng.options]',
        'languages = {\n  eng = { gold = "eng.txt" },  # TOML 1.1\n}',
    ],
)
def test_every_notation_of_a_table_can_be_edited(languages):
    closes = datetime.fromisoformat("2027-02-20T23:59:59-12:00")
    edits = [
        Assign(
            ("tracks", 0, "languages", "fin"), {"gold": "fin.txt", "files": ["a", {"path": "b", "release": closes}]}
        ),
        Assign(("tracks", 0, "languages", "eng", "options", "strict"), True),
        Assign(("tracks", 0, "title"), "Trees"),
        Rename(("tracks", 0, "languages", "eng"), "en"),
    ]
    [track] = tomllib.loads(apply_edits(f'[[tracks]]\nslug = "a"\n{languages}', edits))["tracks"]
    assert track["title"] == "Trees"
    assert track["languages"] == {"en": {"gold": "eng.txt", "options": {"strict": True}}, "fin": edits[0].value}


@settings(max_examples=50, deadline=None)
@given(st.text() | st.just('"\n\n# x\n[tracks]\n'))
def test_any_text_stays_text(text):
    values = tomllib.loads(apply_edits(TEXT, [Assign(("title",), text), Assign(("conditions", text), [text])]))
    assert values == tomllib.loads(TEXT) | {"title": text, "conditions": {text: [text]}}
