"""Damaged files for every reader, with bounds checking on. The only permitted exception is `Refused`."""

import gzip
import io
import json
import zipfile
from contextlib import contextmanager, suppress

import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from scoring import Refused, Source
from scoring.files import unpack_source
from tests.helpers.mutators import generate_seeded_randoms, mutate_binary, mutate_text
from tests.helpers.packing import build_tar, build_zip
from tests.scoring import tracks
from tests.scoring.tracks import GRAMMAR, PARAMETERS, TREES, get_track_files

pytestmark = pytest.mark.filterwarnings("error")


@contextmanager
def attach_files_to_failure(files):
    try:
        yield
    except BaseException as error:
        error.add_note(f"The files: {files!r:.3000}")
        raise


def get_messages(function, *arguments):
    try:
        return list(function(*arguments))
    except Refused as error:
        return str(error)


def get_feedback(gold, system):
    """Score `system`, compute everything that a page would show, and return the feedback."""
    report = gold.score(Source("system", system))
    json.dumps([report.metrics, report.counts], allow_nan=False)
    gold.breakdowns(report, None)
    gold.charts(report, None)
    for row in range(len(gold.keys)):
        gold.describe(report.tally.evidence(row)).encode()
    return report.tally.feedback


@pytest.mark.parametrize("track", tracks.TRACK_NAMES)
def test_check_and_score_give_the_same_messages_for_a_damaged_upload(track):
    clean_files = get_track_files(track)
    gold = tracks.prepare_track(track, clean_files)
    outcomes = set()
    for rng in generate_seeded_randoms(120, track):
        files = clean_files | {"system": mutate_text(clean_files["system"], rng)}
        with attach_files_to_failure(files):
            score_messages = get_messages(get_feedback, gold, files["system"])
            assert score_messages == get_messages(tracks.check_track, track, files)
            outcomes.add(type(score_messages))
    assert outcomes == {list, str}


@pytest.mark.parametrize("track", tracks.TRACK_NAMES)
def test_an_organizers_damaged_files_are_rejected_or_can_be_used(track):
    clean_files = get_track_files(track)
    accepted_count = 0
    for rng in generate_seeded_randoms(120, track):
        role = rng.choice(sorted(clean_files.keys() - {"system"}))
        mutate = mutate_binary if role == "posteriors" else mutate_text
        files = clean_files | {role: mutate(clean_files[role], rng)}
        if role == "gold" and rng.random() < 0.7:
            del files["input"]
        with attach_files_to_failure(files):
            check_messages = get_messages(tracks.check_track, track, files) if "input" in files else None
            try:
                gold = tracks.prepare_track(track, files)
            except Refused:
                continue
            accepted_count += 1
            score_messages = get_messages(get_feedback, gold, files["system"])
            assert check_messages in (None, score_messages)
            get_messages(get_feedback, gold, files["gold"])
            gold.excerpt(range(len(gold.keys))).gold.encode()
    assert accepted_count


EVALB_ROWS = "".join(
    f"   {row}    3    0   50.00  50.00     1      2    2      0      3     3   100.00\n" for row in (1, 2)
)
CONLLEVAL_INPUT = "Ann B-PER B-PER\nLee I-PER O\n\n-X- O O\nKöln B-LOC I-LOC\n"
COMMANDS = {
    "evalb -d -p 0 1 2": [PARAMETERS, TREES, TREES],
    "evalb --original -d -p 0 1 2": [PARAMETERS + "QUOTE_LABEL NN\n", TREES, TREES],
    "conlleval 0": [CONLLEVAL_INPUT],
    "conlleval -l -r -d , 0": [CONLLEVAL_INPUT.replace(" ", ",")],
    "ud-eval -v --no-empty-nodes 1 0 1": list(scoring.find_task("dependencies").example),
    "evaluation -trace -desired 0 -suggested 1": ["cats\tcat s, ca ts\nab\ta b\n", "cat s\nab\n"],
    "pcfg-predict-eval --ngrams --dump-terms 0 1 2": [GRAMMAR, "a b d\n\ne a d\n", "a c d\n\na a b\n"],
    "pcfg-predict-eval --intermediate --dump-stacks 0 1": [GRAMMAR, '"a"="a" "b"!="c" "d":"d"\n\n"e":?\n'],
    "generate --seed 1 --train 2 --prefixes 2 --force 0": [GRAMMAR],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_classic_commands_end_without_a_traceback(command, tmp_path, monkeypatch):
    def get_exit_code(files):
        for name, data in enumerate(files):
            (tmp_path / str(name)).write_bytes(data)
        with attach_files_to_failure(files):
            return CliRunner().invoke(main, command.split(), catch_exceptions=False).exit_code

    monkeypatch.chdir(tmp_path)
    clean_files = [text.encode() for text in COMMANDS[command]]
    assert get_exit_code(clean_files) == 0
    for rng in generate_seeded_randoms(60, command):
        damaged_index = rng.randrange(len(clean_files))
        files = list(clean_files)
        files[damaged_index] = mutate_text(files[damaged_index], rng)
        assert get_exit_code(files) in (0, 1)


def test_damaged_output_of_evalb_is_compared_or_rejected():
    def compare_output(data):
        return scoring.compare_evalb(Source("a", EVALB_ROWS.encode()), Source("b", data), trials=20)

    assert compare_output(EVALB_ROWS.encode())
    for rng in generate_seeded_randoms(100):
        data = mutate_text(EVALB_ROWS.encode(), rng)
        with attach_files_to_failure(data), suppress(Refused):
            compare_output(data)


def build_zip64(path, data):
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(path, "w", force_zip64=True) as member,
    ):
        member.write(data)
    return stream.getvalue()


TEXT = TREES.encode()
PACKED_FILES = {
    "gzip": gzip.compress(TEXT, mtime=0),
    "zip": build_zip({"é/a.txt": TEXT}),
    "zip64": build_zip64("a.txt.gz", gzip.compress(TEXT, mtime=0)),
    "tar.gz": gzip.compress(build_tar({"é/a.txt": TEXT}), mtime=0),
    "tar.bz2": build_tar({"é/a.txt": TEXT}, "bz2"),
    "tar.xz": build_tar({"é/a.txt": TEXT}, "xz"),
}


@pytest.mark.parametrize("packing", PACKED_FILES)
def test_a_damaged_archive_is_rejected_or_gives_its_original_text(packing):
    for rng in generate_seeded_randoms(500, packing):
        mutate = rng.choice([mutate_binary, mutate_text])
        data = mutate(PACKED_FILES[packing], rng)
        with attach_files_to_failure(data), suppress(Refused):
            assert unpack_source("upload", data).data in (TEXT, data)


def test_damaged_arrays_in_an_intact_archive_are_rejected():
    with zipfile.ZipFile(io.BytesIO(get_track_files("speech")["posteriors"])) as archive:
        header, _, values = archive.read("u1.npy").partition(b"\n")
    for rng in generate_seeded_randoms(150):
        text = mutate_text(header[10:].rstrip(), rng)[:5000] + b"\n"
        with attach_files_to_failure(text), suppress(Refused):
            array = header[:8] + len(text).to_bytes(2, "little") + text + values
            assert tracks.score_track("speech", posteriors=build_zip({"u1.npy": array})).counts["reference"] == 4
