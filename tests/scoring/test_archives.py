import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from compression import zstd

import pytest

from scoring import Refused, Source
from scoring.archives import MAX_MEMBERS, Archive, is_archive
from scoring.files import read_source, unpack_source
from tests.helpers.packing import build_tar, build_zip

TEXT = b"walk ed\n" * 100
MACOS_MEMBERS = {"out/": b"", "out/a.txt": TEXT, "__MACOSX/out/._a.txt": b"x", "out/.DS_Store": b"x"}
PACKED_FILES = {
    "plain": TEXT,
    "gzip": gzip.compress(TEXT),
    "bzip2": bz2.compress(TEXT),
    "xz": lzma.compress(TEXT),
    "zstd": zstd.compress(TEXT),
    "zip": build_zip({"a.txt": TEXT}),
    "gzip in zip": build_zip({"a.txt.gz": gzip.compress(TEXT)}),
    "zip from macOS": build_zip(MACOS_MEMBERS),
    "zip from Windows": build_zip({"out\\": b"", "out\\a.txt": TEXT, "out\\Thumbs.db": b"x"}),
    "tar": build_tar({"a.txt": TEXT}),
    "tar from macOS": build_tar(MACOS_MEMBERS),
    **{f"tar.{suffix}": build_tar({"./": b"", "./a.txt": TEXT}, suffix) for suffix in ("gz", "bz2", "xz", "zst")},
}
WORKBOOK = build_zip({"[Content_Types].xml": b"", "xl/workbook.xml": b"", "xl/worksheets/sheet1.xml": b""})


@pytest.mark.parametrize("packing", PACKED_FILES)
def test_a_file_is_unpacked_by_its_content_whatever_its_name(packing, tmp_path):
    (tmp_path / "upload").write_bytes(PACKED_FILES[packing])
    assert read_source(tmp_path / "upload").data == TEXT


@pytest.mark.parametrize("packing", PACKED_FILES)
def test_the_size_limit_applies_after_unpacking(packing):
    assert unpack_source("upload", PACKED_FILES[packing], max_bytes=len(TEXT)).data == TEXT
    with pytest.raises(Refused, match="larger than the limit"):
        unpack_source("upload", PACKED_FILES[packing], max_bytes=len(TEXT) - 1)


@pytest.mark.parametrize("text", [b"BZh9 is a word\n", b"x" * 256 + b"mustard\n"])
def test_text_that_resembles_a_magic_number_stays_text(text):
    assert not is_archive(text)
    assert unpack_source("upload", text).data == text


@pytest.mark.parametrize("build_archive", [build_zip, build_tar, lambda members: build_tar(members, "xz")])
def test_members_are_listed_with_slashes_and_read_in_any_order(build_archive):
    data = build_archive({"./fin.txt": b"a", "run\\eng.txt": b"b", ".ipynb_checkpoints/fin.txt": b"c"})
    archive = Archive("all", data)
    assert archive.members == ["fin.txt", "run/eng.txt"]
    assert [archive.read_member(path) for path in reversed(archive.members)] == [b"b", b"a"]
    assert unpack_source("all", data, "run/eng.txt") == Source("all/run/eng.txt", b"b")
    assert unpack_source("all", data, "run\\eng.txt").data == b"b"  # As release 0.1.0 stored the member's name.


def test_a_hard_link_is_a_member_and_a_symbolic_link_is_not(tmp_path):
    (tmp_path / "a").write_bytes(TEXT)
    (tmp_path / "b").hardlink_to(tmp_path / "a")
    (tmp_path / "c").symlink_to(tmp_path / "a")
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar_file:
        tar_file.add(tmp_path, ".")
    archive = Archive("all", stream.getvalue())
    assert archive.members == ["a", "b"]
    assert archive.read_member("b") == TEXT


TOO_MANY_MEMBERS = {str(number): b"" for number in range(MAX_MEMBERS + 1)}
THREE_FILE_TAR = build_tar({"a": b"a", "b": b"b", "c": b"c"})
INVALID_FILES = {
    "empty": (build_zip({}), "holds none"),
    "two files": (build_zip({"a": b"", "b": b""}), "holds 'a', 'b'"),
    "too many in a zip": (build_zip(TOO_MANY_MEMBERS), "limit of 1,000 files"),
    "too many in a tar": (build_tar(TOO_MANY_MEMBERS, "gz"), "limit of 1,000 files"),
    "bzip2 in zip": (build_zip({"a": TEXT}, zipfile.ZIP_BZIP2), "unusual compression"),
    "truncated zip": (PACKED_FILES["zip"][:-30], "cannot be unpacked"),
    "truncated gzip": (PACKED_FILES["gzip"][:-10], "cannot be unpacked"),
    "truncated tar": (PACKED_FILES["tar"][:700], "cannot be unpacked"),
    "wrong checksum": (PACKED_FILES["tar.gz"][:-8] + bytes(8), "cannot be unpacked"),
    "damaged tar header": (THREE_FILE_TAR[:1024] + b"?" + THREE_FILE_TAR[1025:], "cannot be unpacked"),
    "tar in zip": (build_zip({"a.tgz": PACKED_FILES["tar.gz"]}), "an archive inside an archive"),
    "xlsx": (WORKBOOK, r"Excel spreadsheet \(.xlsx\)"),
    "xlsx in zip": (build_zip({"a.xlsx": WORKBOOK}), r"Excel spreadsheet \(.xlsx\)"),
    "xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), r"Excel spreadsheet \(.xls\)"),
    "ods": (build_zip({"mimetype": b"", "content.xml": b""}), r"OpenDocument spreadsheet \(.ods\)"),
    "7z": (b"7z\xbc\xaf\x27\x1c\x00\x04", "7z archive"),
}


@pytest.mark.parametrize(("data", "message"), INVALID_FILES.values(), ids=INVALID_FILES)
def test_an_unusable_archive_is_rejected_with_the_cause(data, message):
    with pytest.raises(Refused, match=f"^upload.*: .*{message}"):
        unpack_source("upload", data)


@pytest.mark.parametrize("paths", [["a\n" * 5000], ["a" * 10_000], [character * 10_000 for character in "abcdefg"]])
def test_member_names_keep_a_message_short_and_on_one_line(paths):
    with pytest.raises(Refused) as error:
        unpack_source("upload", build_zip(dict.fromkeys(paths, b"\xe4"))).text()
    assert len(str(error.value)) < 300
    assert "\n" not in str(error.value)
