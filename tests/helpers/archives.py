"""A finished competition, and functions that write and parse its archive and exports."""

import hashlib
import io
import json
import posixpath
import re
import zipfile
from html import unescape
from urllib.parse import urlsplit

from competition.archive.verification.checks import verify_archive
from competition.archive.writer import write_archive
from competition.models import Role
from competition.services import administration, corrections, entries, teams
from competition.services.competitions import load_competition
from tests.helpers import factories
from tests.helpers.packing import build_zip

SPECIAL_NAME = "=../<b>R&D</b> 100%"
LEADERBOARD_STEM = "boards/1-seg/release-2/final-eng"
MATRIX_STEM = "boards/1-seg/release-2/final"
# With these words, the final subset has enough items for intervals.
EXTRA_FINAL_WORDS = ["sun", "moon"]
POST_EVALUATION_PHASE = """
[[phases]]
name = "post-evaluation"
opens = 2021-01-01T00:00:00Z
closes = 2099-01-01T00:00:00Z
max_submissions = 3
"""
DEVELOPMENT_PHASE = """
[[phases]]
name = "../dev"
opens = 2019-01-01T00:00:00Z
closes = 2019-06-01T00:00:00Z
max_submissions = 3
[tracks.languages.eng.phases."../dev"]
input = "dev-words.txt"
gold = "dev-gold.txt"
split = { public = 1 }
"""
RULES_PAGE = """# Rules
See [the data](../../data/#top), [English](/competitions/morpho/boards/seg/eng/?subset=public&release=1),
[your team](/competitions/morpho/team/), [a typo](/competitions/morpho/boards/seg/xx/) and [ACL](https://example.org/a).
"""


def add_extra_words(system_output):
    return system_output + factories.join_lines(EXTRA_FINAL_WORDS).encode()


def build_system_output(*segmentations):
    return add_extra_words(factories.build_system_output(*segmentations))


PERFECT = add_extra_words(factories.PERFECT)
GOOD_IN_FINAL = add_extra_words(factories.GOOD_IN_FINAL)
GOOD_IN_PUBLIC = add_extra_words(factories.GOOD_IN_PUBLIC)


def build_finished_competition(directory, toml_prefix=""):
    """Return a competition with two releases, three kinds of phase, and primary, contrastive and baseline entries."""
    directory.mkdir(exist_ok=True)
    (directory / "rules.md").write_text(RULES_PAGE)
    files = {
        "words": build_system_output().decode(),
        "dev-words": "ran\nreran\n",
        "dev-gold": "ran\tran\nreran\tre ran\n",
        "train me": "walk ed\n",
    }
    settings = toml_prefix + 'pages = ["rules.md"]\nconditions.data = ["open", "closed"]\n'
    toml = f'{settings}{factories.TOML}files = ["train me.txt"]\n'
    gold = factories.GOLD | {"final": factories.GOLD["final"] + EXTRA_FINAL_WORDS}
    competition = factories.load_competition(directory, toml + DEVELOPMENT_PHASE, gold, **files)

    alpha, beta, baseline = (teams.create_team(competition, name, None) for name in ("Alpha", SPECIAL_NAME, "Base"))
    upload = build_zip({"eng.txt": GOOD_IN_FINAL, "fin.txt": PERFECT, "notes.md": "private notes"})
    factories.submit_and_score(alpha, upload, language="", system="../../run", conditions={"data": "open"})
    entries.set_role(factories.submit_and_score(alpha, build_system_output("re do")), Role.CONTRASTIVE)
    entries.withdraw_submission(factories.submit_and_score(beta, build_system_output("d og")))
    factories.submit_and_score(beta, GOOD_IN_PUBLIC, system=SPECIAL_NAME)
    factories.submit_and_score(baseline, build_system_output("bird s"))
    administration.mark_baseline(baseline, True, "test")
    administration.post_announcement(competition, "The **results** are out.", "test")
    factories.reveal_competition(competition)

    corrected_gold = (directory / "gold.txt").read_bytes().replace(b"sing er s", b"singer s")
    reason = "One word was oversplit."
    correction = corrections.propose_correction(competition, {"gold.txt": corrected_gold}, reason, "test")
    factories.run_background_jobs()
    corrections.approve_correction(correction, "test")
    (directory / "gold.txt").write_bytes(corrected_gold)

    closed_toml = toml.replace("closes = 2099-01-01", "closes = 2020-06-01")
    (directory / "competition.toml").write_text(closed_toml + POST_EVALUATION_PHASE + DEVELOPMENT_PHASE)
    competition, _ = load_competition(directory / "competition.toml")
    factories.submit_and_score(beta, PERFECT, system="Afterwards")
    return competition


def export_archive(competition, with_gold=True):
    """Return the archive's files by path."""
    factories.run_background_jobs()
    file = io.BytesIO()
    write_archive(competition, file, "test", with_gold)
    return read_zip(file.getvalue())


def read_zip(data):
    with zipfile.ZipFile(io.BytesIO(data)) as zip_file:
        return {name: zip_file.read(name) for name in zip_file.namelist()}


def parse_latex_rows(source):
    """Return the cells of each row, with the lines of a wrapped cell joined by spaces."""
    rows = []
    for line in source.splitlines():
        if line.endswith(r" \\"):
            unwrapped_line = re.sub(r"\\begin\{tabular\}\[.\]\{@\{\}.@\{\}\}|\\end\{tabular\}", "", line)
            rows.append(unwrapped_line.removesuffix(r" \\").replace(r"\\", " ").split(" & "))
    return rows


def verify_files(tmp_path, files, update_checksums=True):
    """Verify `files`. With `update_checksums`, only the other checks can detect a change."""
    if update_checksums:
        manifest = json.loads(files["manifest.json"])
        manifest["files"] = {path: hashlib.sha256(files[path]).hexdigest() for path in manifest["files"]}
        files = files | {"manifest.json": json.dumps(manifest)}
    archive_path = tmp_path / "archive.zip"
    archive_path.write_bytes(build_zip(files))
    return verify_archive(archive_path)


def get_mismatch_text(tmp_path, files):
    return "\n".join(verify_files(tmp_path, files).mismatches)


def edit_json(files, path, modify):
    data = json.loads(files[path])
    modify(data)
    files[path] = json.dumps(data).encode()


def check_links(files):
    """Assert that the pages need no server and have no broken link. Return the paths that they link to."""
    linked_paths = {"index.html"}
    for page_path in files:
        if not page_path.endswith(".html"):
            continue
        html = files[page_path].decode()
        assert not re.search(r"<form|<button|<select|hx-|Sign up|>Submit<", html), page_path
        for link in re.findall(r'(?:href|src)="([^"]*)"', html):
            url = urlsplit(unescape(link))
            if url.path and not url.scheme:
                assert not url.query and not link.startswith("/"), (page_path, link)
                linked_paths.add(posixpath.normpath(posixpath.join(posixpath.dirname(page_path), url.path)))
    assert linked_paths <= files.keys()
    return linked_paths
