import pytest

from scoring import Refused, Source
from scoring.files import BLOCK_BYTES


def test_line_ends_and_the_byte_order_mark_are_normalized_and_only_text_composes_accents():
    source = Source("file", "\ufeffe\u0301\r\nb\rc\u2028\n".encode())
    assert source.decode() == source.to_utf8().decode() == "e\u0301\nb\nc\u2028\n"
    assert source.text() == "é\nb\nc\u2028\n"


@pytest.mark.parametrize("method", [Source.text, Source.decode, Source.to_utf8])
@pytest.mark.parametrize(
    ("data", "line_number"),
    [(b"a\r\nb\r\xe4", 3), (b"\xef\xbb\xbfa\n\xe4\n\n\n", 2), ("a\nb".encode("utf-16-le"), 1), (b"a\n\xc3", 2)],
)
def test_other_encodings_are_rejected_with_the_line_number(method, data, line_number):
    with pytest.raises(Refused, match=f"^file, line {line_number}: this is not UTF-8"):
        method(Source("file", data))


@pytest.mark.parametrize("invalid_byte", [b"\xe4", b"\0"])
def test_a_large_file_is_validated_to_its_end_without_splitting_a_character(invalid_byte):
    text = "木語é\n".encode() * BLOCK_BYTES
    assert Source("file", text).to_utf8() == text
    with pytest.raises(Refused, match=f"^file, line {BLOCK_BYTES + 1}: this is not UTF-8"):
        Source("file", text + invalid_byte).to_utf8()
