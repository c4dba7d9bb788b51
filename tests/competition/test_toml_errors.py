"""An error in competition.toml gives its line, quotes it, and says how to fix it."""

import pytest

from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import CONFIG_FILENAME, FileSource
from scoring import Refused
from scoring.errors import quote_text
from tests.helpers.factories import TOML
from tests.helpers.organizing import SUBSET_LISTS

TITLE = 'title = "Morpho"'
CLOSES = "closes = 2099-01-01T00:00:00Z"
QUOTA = "max_submissions = 3"
GOLD = 'gold = "gold.txt"'
DATE_HINT = "2027-02-20T23:59:59-12:00"


def parse_toml(text):
    return ConfigFile(FileSource({CONFIG_FILENAME: text.encode()}))


@pytest.mark.parametrize(
    ("valid_line", "invalid_line", "expected_hint"),
    [
        (TITLE, 'title =\u00a0"Morpho"', "no-break space (U+00A0)"),
        (TITLE, '\u3000title = "Morpho"', "ideographic space (U+3000)"),
        (TITLE, 'title = "Morpho"\u200b', "zero width space (U+200B)"),
        (TITLE, 'title ＝ "Morpho"', "fullwidth equals sign"),
        (TITLE, "title = “Morpho”", "curly quotes"),
        (TITLE, 'title = "Morpho”', "curly quotes"),
        (TITLE, "title = „Morpho“", "curly quotes"),
        (TITLE, "title = Morpho Challenge", "straight quotes"),
        (TITLE, "title = 2027", "straight quotes"),
        (TITLE, 'title = "Morpho', "close the text"),
        (TITLE, 'title = "The "Morpho" task"', "quotation mark inside text"),
        (TITLE, 'title: "Morpho"', "not a colon"),
        (TITLE, 'title = "Morpho" // the name', "comment with #"),
        (TITLE, "title =", "give a value"),
        (TITLE, 'slug = "again"', "given twice"),
        (TITLE, 'pages = ["a.md" "b.md"]', "comma between"),
        (CLOSES, "closes = 20 Feb 2027", DATE_HINT),
        (CLOSES, "closes = 20/02/2027", DATE_HINT),
        (CLOSES, "closes = 2027-02-20 23:59 AoE", DATE_HINT),
        (CLOSES, "closes = 2027-02-30T00:00:00Z", DATE_HINT),
        (CLOSES, 'closes = "February 20, 2027"', DATE_HINT),
        (CLOSES, "closes = 2027-02-20", DATE_HINT),
        (CLOSES, "closes = 20270220", DATE_HINT),
        (CLOSES, "closes = 2027–02–20T00:00:00Z", "en dash (U+2013)"),
        (QUOTA, "max_submissions = 1,000", "no thousands separator"),
        (QUOTA, "max submissions = 3", "without spaces"),
        (QUOTA, "blind = True", "true or false"),
        (QUOTA, "blind = yes", "true or false"),
        (GOLD, r'gold = "data\gold.txt"', "Write paths with /"),
        (GOLD, r'gold = "C:\Users\gold.txt"', "Write paths with /"),
        (SUBSET_LISTS, "split = { public = 30%, final = 70% }", "0.3 for 30%"),
        (SUBSET_LISTS, "split = { public = 0,3, final = 0,7 }", "decimal point"),
        (SUBSET_LISTS, "split = { public = .3, final = .7 }", "0 before the decimal point"),
        ("[[phases]]", "[phases]", "double brackets"),
        ("[[phases]]", "[[phases]", "section heading"),
    ],
)
def test_an_error_quotes_its_line_and_gives_the_fix(valid_line, invalid_line, expected_hint):
    with pytest.raises(Refused) as caught:
        parse_toml(TOML.replace(valid_line, invalid_line, 1))
    assert caught.value.line == TOML.splitlines().index(valid_line) + 1
    assert expected_hint in caught.value.problem
    assert quote_text(invalid_line, 120) in caught.value.problem


def test_typographic_characters_are_allowed_in_text_and_comments():
    config = parse_toml(TOML.replace(TITLE, 'title = "“Morpho”\u00a0– 2027"  # It’s fine'))
    assert config.competition.title == "“Morpho”\u00a0– 2027"


def test_typographic_characters_in_text_are_not_blamed_for_another_error():
    with pytest.raises(Refused, match="not a colon"):
        parse_toml(TOML.replace(TITLE, 'title: "“Morpho”\u00a0– 2027"'))


def test_a_missing_top_level_setting_blames_no_line():
    with pytest.raises(Refused, match=r"^competition\.toml: title: this setting is required\. Add it\.$"):
        parse_toml(TOML.replace(TITLE, ""))
