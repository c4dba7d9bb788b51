from typing import Annotated

import pytest

from scoring import Refused, Source
from scoring.options import File, Options
from scoring.segmentation import Segmentation


class ExampleOptions(Options):
    beam: float = 10
    rules: Annotated[Source | None, File()] = None
    grammar: Annotated[Source | None, File(secret=True)] = None


def test_text_from_the_command_line_gets_the_declared_type():
    assert list(ExampleOptions.parse({"beam": "2.5"}).get_changed_values()) == [("beam", 2.5)]


def test_a_file_option_is_read(tmp_path):
    (tmp_path / "rules").write_bytes(b"S")
    assert ExampleOptions.parse({"rules": tmp_path / "rules"}).rules.data == b"S"
    assert ExampleOptions.parse({"rules": ["S"]}).rules == Source("rules", b"S\n")
    assert ExampleOptions.get_file_options() == {"rules": File(), "grammar": File(secret=True)}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"width": 1}, "there is no option 'width'. The options are: beam, rules, grammar."),
        ({"beam": "wide"}, "option 'beam': .*number"),
        ({"beam": "nan"}, "option 'beam': .*finite"),
        ({"rules": 3}, "option 'rules': should be the path of a file."),
        ({"rules": "absent.prm"}, "absent.prm: cannot be read"),
    ],
)
def test_a_bad_option_is_rejected_by_name(values, message):
    with pytest.raises(Refused, match=message):
        ExampleOptions.parse(values)


def test_a_signature_names_changed_options_and_can_hide_secret_files():
    source = Source("file", b"S")
    options = ExampleOptions.parse({"beam": "10", "rules": source, "grammar": source})
    digest = source.digest[:12]
    assert Segmentation.build_signature(options, "v1") == f"segmentation:1|rules:{digest}|grammar:{digest}|gold:v1"
    assert (
        Segmentation.build_signature(options, "v1", secrets=False)
        == f"segmentation:1|rules:{digest}|grammar:secret|gold:v1"
    )
