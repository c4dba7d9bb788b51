"""Transcripts as tools write them: each is read rightly, or its convention is named."""

import re

import pytest

import scoring
from scoring import Refused, Source

GOLD = "u1\topen the gate\nu2\tfeed the hens\n"
COUNTS = {"substitutions": 0, "insertions": 0, "deletions": 0, "reference": 6}


def prepare_gold(gold=GOLD, input=None, **options):
    input_source = input and Source("input", input.encode())
    return scoring.prepare("transcription", Source("gold", gold.encode()), input_source, **options)


def score_texts(system, gold=GOLD, **options):
    return prepare_gold(gold, **options).score(Source("system", system.encode()))


def format_lines(template):
    pairs = (line.split("\t") for line in GOLD.splitlines())
    return "".join(template.format(id=utterance_id, text=text) + "\n" for utterance_id, text in pairs)


@pytest.mark.parametrize(
    ("gold", "cause"),
    [
        (format_lines("{id}|{text}"), "'|' separates"),
        (format_lines("{id}|{text}|{text}"), "'|' separates"),
        (format_lines("{id},{text}"), "',' separates"),
        (format_lines("{id};{text}"), "';' separates"),
        (format_lines("{id}:{text}"), "':' separates"),
        (format_lines("{id} | {text}"), "'|' separates"),
        (format_lines('{id},"{text}"'), "',' separates"),
        (format_lines('"{id}","{text}"'), "',' separates"),
        (format_lines('"{id}"\t"{text}"'), "CSV quotation marks"),
        ("u1,今天下雨了\nu2,我们回家\n", "',' separates"),
        (GOLD + "u3|shut the door\n", "line 3: '|' separates"),
        (GOLD + "and the ducks\n", "line 3: seems to have no id"),
        (GOLD + "u3 shut the\tdoor\n", "line 3: the id before the TAB"),
        (format_lines("{text}"), "seems to have no id"),
        ("open the door\n", "seems to have no id"),
        ("4 7 1\n12 0 9\n", "seems to have no id"),
        ("c a t\nd o g\n", "seems to have no id"),
        (format_lines("{text}\t{id}"), "seems to hold the text"),
        (format_lines("{id} {text}\t0.9"), "seems to hold the text"),
        (format_lines("{id} {text}\tann"), "seems to hold the text"),
        (format_lines('{{"id": "{id}", "text": "{text}"}}'), "This is JSON"),
        (format_lines("{id} 1 ann 0.00 1.50 {text}"), "This is STM"),
        (format_lines("{id}\tann\t{text}"), "has 3 columns"),
        ("a 1.wav\topen the gate\nb 2.wav\tfeed the hens\nc 3.wav yes\n", "line 3: has no TAB"),
        ("u1\nu2\n", "has ids but no text"),
        ("yes (u1)\n{ um / uh / @ } no (u2)\n", "line 2: has sclite's alternation '{ um / uh / @ }'"),
        ("u1 {um/uh} no\n", "line 1: has sclite's alternation"),
    ],
)
def test_gold_that_would_be_misread_is_rejected_with_the_cause(gold, cause):
    with pytest.raises(Refused, match=re.escape(cause)):
        prepare_gold(gold)


@pytest.mark.parametrize(
    ("gold", "input", "cause"),
    [
        (format_lines("{id}|{text}"), "u1\nu2\n", "gold, line 1: .*'\\|' separates"),
        (format_lines("{id} {text}"), format_lines("{id} {text}"), "has ids but no text"),
        (GOLD, format_lines("{id} {text}"), "input, line 1: has more than an id"),
        (GOLD, format_lines("{text} ({id})"), "input, line 1: has more than an id"),
    ],
)
def test_no_reference_text_passes_for_the_input(gold, input, cause):
    with pytest.raises(Refused, match=cause):
        prepare_gold(gold, input)


@pytest.mark.parametrize("template", ["{id} take.wav", "{id}|a,b", "{id}", "{id} (copy)"])
def test_with_tabs_an_id_may_hold_anything(template):
    gold = format_lines(template + "\t{text}").replace("u1", "ann").replace("u2", "bob")
    input = prepare_gold(gold).excerpt([0, 1]).input
    assert input.splitlines() == [line.partition("\t")[0] for line in gold.splitlines()]
    report = score_texts(gold, gold, input=input)
    assert (report.counts, report.warnings) == (COUNTS, [])


def test_words_are_ids_if_the_input_lists_them_or_the_units_are_phonemes():
    assert prepare_gold("ann yes\nbob no\n", "ann\nbob\n").keys == ["ann", "bob"]
    assert prepare_gold("cat k a t\ndog d o g\n", unit="phonemes").keys == ["cat", "dog"]


@pytest.mark.parametrize("header", ["id\ttext", "path\tsentence", "utt_id transcript"])
def test_a_header_row_is_skipped(header):
    report = score_texts(f"{header}\n{GOLD}", f"{header}\n{GOLD}")
    assert (report.counts, report.warnings) == (COUNTS, [])


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        (format_lines("{id}\t{text}\t0.98"), "has 3 columns"),
        ("u1\t今天\t0.98\n", "has 3 columns"),
        (GOLD.replace("hens", "hens\t-12"), "line 2: has 3 columns"),
        (format_lines("{id} {text}\t0.98"), "has 3 columns"),
        (format_lines("{id} {text} 0.98"), "every text ends with a number"),
        (format_lines("{id} -40.5 {text}"), "every text starts with a number"),
        ("u1 1 0.10 0.30 open\nu2 1 0.40 0.10 feed\n", "This is CTM"),
        (format_lines("{id},{text}"), "',' separates"),
        (format_lines("{id}.wav\t{text}"), "a file extension"),
        (format_lines("{id}\t{text}").replace("u", "U"), "only in letter case"),
        (format_lines('"{id}"\t"{text}"'), "only in quotation marks"),
        (format_lines("{text}\t{id}"), "The id stands after the text"),
    ],
)
def test_a_system_file_that_would_be_misread_is_rejected_with_the_cause(system, cause):
    with pytest.raises(Refused, match=re.escape(cause)):
        score_texts(system)


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("<s> {text} </s>", "markup: '<s>', '</s>'"),
        ("{text}<|endoftext|>", "'<|endoftext|>'"),
        ("[noise] {text}", "'[noise]'"),
        ("(uh) {text}", "'(uh)'"),
        ("{text}(2) now", "'(2)'"),
        ("▁{text}", "SentencePiece"),
        ("re@@ {text}", "'@@' stands before the space"),
        ("so|{text}", "'|' stands between"),
        ('"{text}"', "CSV quotation marks"),
    ],
)
def test_markup_in_a_system_is_named_to_all_and_in_gold_only_to_its_holder(template, cause):
    marked = format_lines("{id}\t" + template)
    assert cause in " ".join(score_texts(marked).tally.feedback)
    report = score_texts(GOLD, marked)
    assert cause in " ".join(report.gold.notes)
    assert report.tally.feedback == []


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        ("u1\tOPEN THE GATE\nu2\tFEED THE HENS\n", "upper case and gold in lower case"),
        ("u1\tOpen the gate\nu2\tFeed the hens\n", "mixed case and gold in lower case"),
        (format_lines("{id}\t{text}."), "has punctuation and gold has none"),
    ],
)
def test_only_the_holder_of_gold_is_told_of_case_and_punctuation(system, cause):
    report = score_texts(system)
    assert cause in report.warnings[0]
    assert report.tally.feedback == []


def test_the_doubled_quotation_marks_of_a_csv_writer_are_undone():
    report = score_texts('u1\t"say ""yes"" now"\n', 'u1\tsay "yes" now\n')
    assert (report.metrics["error_rate"], report.warnings) == (0, [])


def test_ignore_case_covers_ids():
    report = score_texts(GOLD.upper(), ignore_case=True)
    assert (report.counts, report.warnings) == (COUNTS, [])


def test_a_stray_tab_is_a_space_and_is_reported():
    report = score_texts(GOLD.replace("the hens", "the\thens"))
    assert report.counts == COUNTS
    assert report.warnings == ["A TAB stands inside the text on 1 line (2). It counts as a space."]


def test_a_missing_file_is_all_deletions():
    assert prepare_gold().tally_missing().table["deletions"].tolist() == [3, 3]


@pytest.mark.parametrize(("gold", "expected_ids"), [(b"1 4 7\n2 0\n", ["1", "2"]), (b"9 no\n4 yes\n", ["9", "4"])])
def test_numbers_are_ids_if_they_are_in_order_or_differ_from_the_text(gold, expected_ids):
    assert scoring.prepare("transcription", gold).keys == expected_ids
