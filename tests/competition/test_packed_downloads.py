"""Downloads that hold hidden gold in packed form."""

import gzip

import pytest

from scoring import Refused
from tests.helpers.factories import TOML, load_competition, write_competition
from tests.helpers.packing import build_tar, build_zip

DOWNLOAD_TOML = TOML + 'files = ["release.bin"]\n'
PACKERS = {
    "gzip": gzip.compress,
    "zip": lambda data: build_zip({"train.txt": b"other", "corpus/test.txt": data}),
    "gzip in tar": lambda data: build_tar({"test.txt.gz": gzip.compress(data)}, "xz"),
}


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_a_download_may_not_hold_hidden_gold(db, tmp_path, pack):
    write_competition(tmp_path)
    (tmp_path / "release.bin").write_bytes(pack(b"training data"))
    load_competition(tmp_path, DOWNLOAD_TOML)

    (tmp_path / "release.bin").write_bytes(pack((tmp_path / "gold.txt").read_bytes()))
    with pytest.raises(Refused, match=r"'release.bin' holds the gold of seg/"):
        load_competition(tmp_path, DOWNLOAD_TOML)


def test_new_gold_may_not_be_in_an_earlier_download(db, tmp_path):
    write_competition(tmp_path)
    new_gold = (tmp_path / "gold.txt").read_bytes() + b"\n"
    (tmp_path / "new.txt").write_bytes(new_gold)
    (tmp_path / "release.bin").write_bytes(build_zip({"test.txt": new_gold}))
    load_competition(tmp_path, DOWNLOAD_TOML)
    with pytest.raises(Refused, match="holds the gold"):
        load_competition(tmp_path, DOWNLOAD_TOML.replace('"gold.txt"', '"new.txt"'))


def test_a_damaged_archive_is_still_offered(db, tmp_path):
    (tmp_path / "release.bin").write_bytes(build_zip({"train.txt": b"other"})[:-10])
    competition = load_competition(tmp_path, DOWNLOAD_TOML)
    assert competition.get_test_sets().get(language="fin").extra_files[0][0] == "release.bin"
