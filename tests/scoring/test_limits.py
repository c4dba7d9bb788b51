"""Files built to exhaust time or memory, each read in a process with tight limits on both."""

import bz2
import gzip
import io
import lzma
import re
import struct
import tarfile
import zipfile
from compression import zstd

import numpy as np
import pytest

from scoring import Refused, Source, files
from tests.helpers.packing import build_tar, build_zip
from tests.helpers.resource_limits import run_with_limits
from tests.scoring import tracks
from tests.scoring.tracks import COUNTING_TASK_NAMES

MB = 1 << 20
TASKS = COUNTING_TASK_NAMES


def score_with_limits(track, megabytes=500, **file_builders):
    """Return the counts or the error message. Each of `file_builders` builds a role's file in the limited process."""
    tracks.score_track(track)  # Compilation must not count towards the limits.

    def score_built_files():
        return tracks.score_track(track, **{role: build() for role, build in file_builders.items()}).counts

    return run_with_limits(score_built_files, megabytes)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("role", ["gold", "input", "system"])
def test_every_task_rejects_a_line_past_the_limit(task, role):
    assert re.match(
        f"{role}, line 2: .* limit of 16 MB",
        score_with_limits(task, **{role: lambda: b"a\r" + b"(" * 17 * MB}, megabytes=200),
    )


def test_a_line_at_the_limit_is_read(monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 3)
    assert Source("file", b"abc\r\n\nab\nabc").text() == "abc\n\nab\nabc"
    for text in (b"abc\nabcd", b"\nabcd\na"):
        with pytest.raises(Refused, match="line 2: is longer"):
            Source("file", text).to_utf8()


@pytest.mark.parametrize("task", TASKS)
def test_too_many_lines_are_rejected(task):
    assert "limit of" in score_with_limits(task, system=lambda: b"a" + b"\n" * 64 * MB + b"a", megabytes=1000)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("fragment", ["a", "(", "\t", "ab ", "\u0301\u0323"], ids=ascii)
def test_a_long_line_of_one_repeated_fragment_needs_little_memory(task, fragment):
    outcome = score_with_limits(task, system=lambda: f"a{fragment * MB}a\n".encode(), megabytes=150)
    assert isinstance(outcome, str) or outcome == {"matched": 0, "predicted": 0, "gold": 3}  # A malformed tree.


def repeat_in_json(fragment, times, key):
    return lambda: b'{"%s": [%s]}\n{}\n' % (key, b",".join([fragment] * times))


def build_posteriors(shape, size):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return override_member_size(build_zip({"u1.npy": header.getvalue() + bytes(800)}), size)


def override_member_size(archive, size):
    """Return `archive` with `size`, if given, as its only member's declared unpacked size."""
    offset = archive.rindex(b"PK\1\2") + 24
    return archive[:offset] + struct.pack("<I", size) + archive[offset + 4 :] if size else archive


def build_numbered_lines(pattern, count):
    return lambda: b"".join(pattern % number for number in range(count))


CHAIN_GRAMMAR = b"".join(b"N%d: N%d ;" % (number, number + 1) for number in range(1000)) + b'N1000: "a" ;'
OVERSIZED_FILES = {
    "depth": ("parsing", "system", lambda: b"(A " * MB + b"a" + b")" * MB, "10,000 brackets"),
    "words": ("parsing", "system", lambda: b"(S" + b"(A a)" * MB + b")", "10,000 words"),
    "brackets": (
        "parsing",
        "system",
        lambda: b"(S" + (b"(A" * 100 + b" a" + b")" * 100) * 2000 + b")",
        "100,000 brackets",
    ),
    "word": ("parsing", "system", lambda: b"(A " + b"a" * 10_001 + b")", "10,000 bytes"),
    "labels": ("parsing", "gold", build_numbered_lines(b"(A %d)\n", 2_000_001), "2,000,000 different"),
    "pairs": ("parsing/parameters", "params", build_numbered_lines(b"EQ_LABEL A %d\n", 1001), "1,000 EQ_LABEL"),
    "n-best": (
        "chunking/json",
        "system",
        repeat_in_json(b'{"chunks":[]}', 10_001, b"nbest"),
        "limit of 10,000 entries",
    ),
    "bad chunks": ("chunking/json", "system", repeat_in_json(b"0", MB, b"chunks"), "See its entry 1."),
    "bad n-best": (
        "chunking/json",
        "system",
        repeat_in_json(b'{"chunks":[%s0]}' % (b"0," * MB), 1, b"nbest"),
        "See its entry 1.",
    ),
    "bad candidates": ("chunking/json", "system", repeat_in_json(b"0", MB, b"confidence"), "See its entry 1."),
    "nested JSON": ("chunking/json", "system", lambda: b'{"chunks":' + b"[" * MB, "recursion limit"),
    "JSON lines": ("chunking/json", "system", lambda: b"{}" + b"\n" * 5_000_001, "5,000,000 lines"),
    "tags": ("chunking", "system", build_numbered_lines(b"a B-%d\n", 40_001), "40,000 different tags"),
    "tag": ("chunking", "system", lambda: b"a B-" + b"x" * 201, "200 bytes"),
    "segmented word": ("segmentation", "system", lambda: b"a" * 10_001, "10,000 bytes"),
    "morphemes": ("morphemes", "system", lambda: b"a" * 20_001, "20,000 bytes"),
    "columns": ("morphemes", "system", lambda: (b"a\t" * 1000 + b"a\n") * 1000, "100 columns"),
    "utterance": ("transcription", "system", lambda: b"a" * 1_000_001, "1,000,000 characters"),
    "accents": ("transcription", "system", lambda: "\u0301\u0323".encode() * MB, "100 accents"),
    "symbols": ("prediction", "system", lambda: b"a\n" * 51 * MB, "100 MB"),
    "grammar": ("prediction/grammar", "grammar", lambda: b"#" * 3 * MB, "2 MB"),
    "nonterminals": ("prediction/grammar", "grammar", lambda: CHAIN_GRAMMAR, "1,000 nonterminals"),
    "npz size": ("speech", "posteriors", lambda: build_posteriors((1, 6), 2 << 30), "1,024 MB"),
    "npz shape": ("speech", "posteriors", lambda: build_posteriors((1 << 40, 6), None), "is not an .npz"),
    "npz of nothing": ("speech", "posteriors", lambda: build_posteriors((1 << 40, 0), None), "has the shape"),
}


@pytest.mark.parametrize(("track", "role", "build", "message"), OVERSIZED_FILES.values(), ids=OVERSIZED_FILES)
def test_a_file_past_a_limit_is_rejected_quickly(track, role, build, message):
    assert message in score_with_limits(track, **{role: build}, megabytes=1000 if "2,000,000" in message else 300)


def test_the_longest_n_best_list_is_scored():
    assert (
        score_with_limits("chunking/json", system=repeat_in_json(b'{"chunks":[[0,7,"PER"]]}', 10_000, b"nbest"))["gold"]
        == 2
    )


def test_xml_entities_are_never_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("dog")
    nested_entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(20))
    tree = tracks.get_track_files("parsing")["gold"].decode().replace("dog", "&file;").replace("barks", "&e20;")
    doctype = f'<!DOCTYPE s [<!ENTITY e0 "ha">{nested_entities}<!ENTITY file SYSTEM "{secret.as_uri()}">]>'
    text = f"{doctype}<s><tree>{tree}</tree></s>"
    assert "'&file; &e20; .'" in score_with_limits("parsing", system=text.encode, megabytes=100)


def build_zip_with_repeated_entry(count):
    """Return a zip archive whose central directory lists one small file `count` times."""
    body, signature, rest = build_zip({"a": b""}).partition(b"PK\1\2")
    listing = (signature + rest[:-22]) * count
    return body + listing + b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 1, 1, len(listing), len(body), 0)


def build_tar_header(size, entry_type=tarfile.REGTYPE):
    entry = tarfile.TarInfo("a")
    entry.size = size
    entry.type = entry_type
    return gzip.compress(entry.tobuf(tarfile.GNU_FORMAT))


COMPRESSED_ZEROS = gzip.compress(bytes(MB))
OVERSIZED_ARCHIVES = {
    "gzip": (lambda: COMPRESSED_ZEROS * 10_000, "limit of 16 MB when unpacked"),
    "gzip in zip": (lambda: build_zip({"a.gz": COMPRESSED_ZEROS * 10_000}), "limit of 16 MB when unpacked"),
    "zip": (lambda: build_zip({"a": bytes(17 * MB)}), "limit of 16 MB when unpacked"),
    "false size": (lambda: override_member_size(build_zip({"a": bytes(17 * MB)}), 10), "cannot be unpacked"),
    "zip in zip": (lambda: build_zip({"a.zip": build_zip({"a": bytes(17 * MB)})}), "an archive inside an archive"),
    "bzip2 stream": (lambda: bz2.compress(bytes(MB)) * 10_000, "limit of 16 MB when unpacked"),
    "xz stream": (lambda: lzma.compress(bytes(MB), preset=0) * 10_000, "limit of 16 MB when unpacked"),
    "zstd stream": (lambda: zstd.compress(bytes(MB)) * 10_000, "limit of 16 MB when unpacked"),
    "tar member": (lambda: build_tar({"a": bytes(17 * MB)}, "zst"), "limit of 16 MB when unpacked"),
    "whole tar": (lambda: build_tar_header(10_000 * MB) + COMPRESSED_ZEROS * 10_001, "limit of 64 MB when unpacked"),
    "tar name": (lambda: build_tar_header(999 * MB, tarfile.GNUTYPE_LONGNAME) + COMPRESSED_ZEROS * 1000, "2 MB"),
    "tar padding": (lambda: build_tar_header(0) + COMPRESSED_ZEROS * 10_000, "2 MB"),
    "tar members": (lambda: build_tar_header(0) * 100_000, "limit of 1,000 files"),
    "bzip2": (lambda: build_zip({"a": b"a"}, zipfile.ZIP_BZIP2), "unusual compression"),
    "members": (lambda: build_zip_with_repeated_entry(1001), "limit of 1,000 files"),
    "very many members": (lambda: build_zip_with_repeated_entry(500_000), "limit of 1,000 files"),
}


@pytest.mark.parametrize(("build", "message"), OVERSIZED_ARCHIVES.values(), ids=OVERSIZED_ARCHIVES)
def test_an_archive_past_a_limit_is_rejected_quickly(build, message):
    assert message in run_with_limits(
        lambda: files.unpack_source("upload", build(), max_bytes=16 * MB).text(), megabytes=100
    )


def test_an_input_whose_last_sentence_is_split_in_two_does_not_match_gold():
    with pytest.raises(Refused, match="input, line 1: this sentence differs"):
        tracks.score_track("parsing", input=b"the dog barks\n.\n")
