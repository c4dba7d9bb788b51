"""The organizer's files of a speech track: other ways to write them, and invalid ones."""

import io
import zipfile

import numpy as np
import pytest

from scoring import Refused, Source
from scoring.archives import MAX_MEMBERS
from scoring.speech import readers
from tests.scoring.speech_samples import UNITS, build_npz, build_source, prepare_speech, synthesize_frames

SYSTEM = build_source("real\nreal ly\nseal\ns ly\n")


def test_spacing_line_ends_and_byte_order_marks_do_not_change_the_score():
    gold = prepare_speech(
        input=None,
        corpus="\ufeff\r\n really \tsly\r\n\r\n\r\nreal seal \r\nsly seal",
        units="\ufeff" + " \r\n".join(UNITS) + "\r\n\r\n",
    )
    report = gold.score(build_source("s  ly\r\nseal\r\nreal\tly\r\nreal"))
    assert report.metrics == prepare_speech().score(SYSTEM).metrics


def test_decomposed_letters_in_the_corpus_are_composed():
    units = ["<blank>", "<w>", "ä"]
    posteriors = build_npz(u1=synthesize_frames("ä", units))
    gold = prepare_speech("u1\tä\n", "ä\n", corpus="a\u0308 ä\n", units="\n".join(units), posteriors=posteriors)
    assert gold.score(build_source("ä\n")).metrics["lexicon_size"] == 1


@pytest.mark.parametrize(
    "references",
    ["u1 really\nu2 sly seal\n", "really (u1)\nsly seal (u2)\n", "id\ttext\nu1\treally\nu2\tsly seal\n"],
)
def test_references_are_read_in_each_layout_of_transcription(references):
    assert prepare_speech(references).score(SYSTEM).metrics == prepare_speech().score(SYSTEM).metrics


@pytest.mark.parametrize(
    ("references", "delimiter"),
    [
        ("u1|really\nu2|sly seal\n", "|"),
        ("u1 | really\nu2 | sly seal\n", "|"),
        ("u1,really\nu2,sly seal\n", ","),
        ('id,text\n"u1","really"\n"u2","sly seal"\n', ","),
        ("u1;really\nu2;sly seal\n", ";"),
    ],
)
def test_references_with_another_delimiter_are_rejected_and_it_is_named(references, delimiter):
    with pytest.raises(Refused) as error:
        prepare_speech(references)
    assert error.value.file == "gold.txt"
    assert f"'{delimiter}' separates" in error.value.problem


def test_an_id_before_a_tab_may_hold_a_space():
    posteriors = build_npz(**{"take 1": synthesize_frames("sly seal ")})
    report = prepare_speech("take 1\tsly seal\n", posteriors=posteriors).score(SYSTEM)
    assert report.gold.keys == ["take 1"]
    assert report.metrics["error_rate"] == 0


def test_a_track_may_have_more_utterances_than_an_upload_has_files():
    arrays = {f"u{number}": synthesize_frames("sly ") for number in range(MAX_MEMBERS + 1)}
    gold = prepare_speech("".join(f"{name}\tsly\n" for name in arrays), posteriors=build_npz(**arrays))
    assert len(gold.keys) == MAX_MEMBERS + 1


def build_npz_with_huge_shape():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive, archive.open("u1.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f4", "fortran_order": False, "shape": (2**50, 8)})
    return Source("posteriors.npz", buffer.getvalue())


def replace_second_array(frames):
    return {"posteriors": build_npz(u1=synthesize_frames("a"), u2=frames)}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"corpus": None}, "option 'corpus' is missing"),
        ({"corpus": " \n\n"}, "corpus.txt: is empty"),
        ({"corpus": "lyre\n"}, "has no word that is in the word list"),
        ({"corpus": "sly\n\n" + "a" * 10_001}, "line 3: has a word longer"),
        ({"corpus": "sly\n\nsly Seal\n"}, "corpus.txt, line 3: the letter 'S' has no unit"),
        ({"input": "1 sly\n2 r1\n"}, "words.txt, line 2: the letter '1' has no unit"),
        ({"gold": "u1\tsly\nu2\tus\n"}, "gold.txt, line 2: the letter 'u' has no unit"),
        ({"gold": "u1\nu2\n"}, "has ids but no text"),
        ({"gold": "u1\tsly\n"}, r"has arrays for 1 utterance \('u2'\)"),
        ({"posteriors": build_npz(u1=synthesize_frames("a"))}, r"has no array for 1 utterance \('u2'\)"),
        ({"posteriors": build_npz()}, "has no array for 2 utterances"),
        (replace_second_array(synthesize_frames("ale").T), r"'u2' has the shape \(8, 3\)"),
        (replace_second_array(synthesize_frames("ale")[None]), r"'u2' has the shape \(1, 3, 8\)"),
        (replace_second_array(np.zeros((2, 8), int)), "values of type int64"),
        (replace_second_array(np.array([[0] * 8, [np.nan] * 8])), "not finite in frame 2"),
        (replace_second_array(np.full((1, 8), -np.inf)), "not finite in frame 1"),
        (replace_second_array(np.exp(synthesize_frames("ale"))), "holds probabilities"),
        (replace_second_array(np.zeros((200_001, 8), np.float16)), "limit of 200,000 frames"),
        (replace_second_array(np.array([[None] * 8])), "is not an .npz file"),
        ({"posteriors": "u1 0.5"}, "is not an .npz file"),
        ({"posteriors": build_npz_with_huge_shape()}, "is not an .npz file"),
        ({"units": "<w>\na\n"}, "has no line <blank>"),
        ({"units": "<blank>\n|\n"}, "has no line <w>"),
        ({"units": "<blank>\n<w>\na\na\n"}, "line 4: the unit 'a' is also on line 3"),
        ({"units": "<blank> 0\n"}, "line 1: expected one unit"),
        ({"units": '{"<pad>": 0, "a": 1}'}, "This is JSON"),
        ({"spelling": "a a\n"}, "the letter 'r' has no unit. Give it a line in spelling.txt"),
        ({"spelling": "a a\nch s\n"}, "line 2: expected one letter"),
        ({"spelling": "a a\ne\nl\nr\ns\ny\n"}, "gives most letters no phoneme"),
        ({"spelling": "a <blank>\n"}, "line 1: '<blank>' is not a phoneme"),
        ({"spelling": "a a\na e\n"}, "line 2: 'a' has another spelling"),
        ({"beam": 100_000, **replace_second_array(synthesize_frames("a" * 4000))}, "option 'beam': at most 50,000 for"),
        ({"order": 0}, "option 'order'"),
    ],
)
def test_an_invalid_file_is_rejected_when_gold_is_prepared(overrides, message):
    with pytest.raises(Refused, match=message):
        prepare_speech(**overrides)


def test_the_size_limit_applies_to_all_arrays_together(monkeypatch):
    monkeypatch.setattr(readers, "MAX_POSTERIOR_BYTES", 300)
    prepare_speech("u1\treally\n", posteriors=build_npz(u1=synthesize_frames("real-ly ")))
    with pytest.raises(Refused, match="larger than the limit"):
        prepare_speech()
