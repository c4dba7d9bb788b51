"""Writing a revealed competition as a zip archive that needs no server."""

import hashlib
import json
import time
import zipfile
from collections import defaultdict
from importlib.metadata import version as get_package_version
from pathlib import Path
from typing import IO

from django.conf import settings
from django.contrib.staticfiles import finders

from competition import storage, visibility
from competition.archive import manifest
from competition.archive.pages import PageRenderer
from competition.archive.sitemap import Sitemap, Table
from competition.exceptions import NotAllowed
from competition.exports import latex, serializers
from competition.exports.matrix import build_matrix
from competition.models import Competition, Gold, StatisticsJob, Submission, Subset, TestSet
from competition.models.jobs import JobQuerySet
from competition.overall import ALL_LANGUAGES, OverallRules
from scoring.files import unpack_source
from scoring.packing import pack_upload
from scoring.program.task import Program
from scoring.progress import report_stage
from scoring.report import ScoreSummary

STATIC_DIRECTORIES = ("error_analysis", "goldboard", "pico")
"""The directories of the static files that pages use, with their licences."""
FILE_MODE = 0o100644
"""A regular file that anyone may read, so that a web server can serve the unpacked archive."""


def get_statistics_jobs(competition: Competition) -> JobQuerySet[StatisticsJob]:
    return StatisticsJob.objects.filter(test_set__track__competition=competition)


def write_archive(competition: Competition, file: IO[bytes], actor: object, with_gold: bool = False) -> None:
    """Write the archive to `file`. `with_gold` adds all that scoring again needs, even if the site keeps it hidden."""
    cache_versions = _get_cache_versions(competition)
    competition = Competition.objects.get(pk=competition.pk)
    if not competition.revealed:
        raise NotAllowed("There is no archive before the final results are revealed.")
    if get_statistics_jobs(competition).waiting().exists():
        raise NotAllowed("The leaderboards' intervals and plots are still being computed. Try again in a minute.")
    report_stage("Loading leaderboards")
    with zipfile.ZipFile(file, "w") as zip_file:
        _ArchiveWriter(competition, zip_file, with_gold).write()
    if _get_cache_versions(competition) != cache_versions:
        raise NotAllowed("A leaderboard changed while the archive was being written. Try again.")
    preposition = "with" if with_gold else "without"
    competition.record_event(actor, f"Exported the static archive, {preposition} gold and submissions.")


def _get_cache_versions(competition: Competition) -> dict[int, int]:
    return dict(competition.get_test_sets().values_list("id", "cache_version"))


def _build_exports(table: Table) -> dict[str, str]:
    """Return the text of each export of `table`, by suffix."""
    if table.track_results:
        matrix = build_matrix(table.track_results, table.key.view)
        exports = {
            "json": json.dumps(serializers.serialize_matrix(matrix)),
            "csv": serializers.format_matrix_csv(matrix),
            "tex": latex.format_matrix_latex(matrix),
        }
    else:
        [leaderboard] = table.leaderboards
        exports = {
            "json": json.dumps(serializers.serialize_leaderboard(leaderboard)),
            "csv": serializers.format_leaderboard_csv(leaderboard),
            "tex": latex.format_leaderboard_latex(leaderboard),
        }
        if leaderboard.plot:
            exports["svg"] = leaderboard.plot
    exports[manifest.SPREADSHEET_CSV_SUFFIX] = serializers.BYTE_ORDER_MARK + exports["csv"]
    return exports


class _ArchiveWriter:
    def __init__(self, competition: Competition, zip_file: zipfile.ZipFile, with_gold: bool) -> None:
        self.competition = competition
        self.zip_file = zip_file
        self.with_gold = with_gold
        self.sitemap = Sitemap(competition)
        self.tables = list(self.sitemap.tables.values())
        self.checksums_by_path: dict[str, str] = {}
        self.paths_by_checksum: dict[str, str] = {}
        """A stored file's key is its checksum, so this also tells which stored files the archive holds."""

    def write(self) -> None:
        self._write_static_files()
        self._write_exports()
        page_paths = self._write_pages()
        gold_versions = self._write_data()
        entry_paths = self._write_entries() if self.with_gold else {}

        leaderboard_listings = []
        matrix_listings = []
        for table in self.tables:
            pages = page_paths[table.stem]
            if table.track_results:
                matrix_listings.append(self._build_matrix_listing(table, table.track_results.rules, pages))
            else:
                leaderboard_listings.append(self._build_leaderboard_listing(table, pages))
        archive_manifest = manifest.Manifest(
            title=self.competition.title,
            made_with=", ".join(f"{name} {get_package_version(name)}" for name in ("goldboard", "numpy")),
            gold_versions=gold_versions,
            leaderboards=leaderboard_listings,
            matrices=matrix_listings,
            entries=entry_paths,
            files=self.checksums_by_path,
        )
        self._write_file(manifest.MANIFEST_PATH, archive_manifest.model_dump_json(indent=1).encode())

    def _write_file(self, path: str, data: bytes) -> None:
        zip_info = zipfile.ZipInfo(path, time.gmtime()[:6])
        zip_info.external_attr = FILE_MODE << 16
        self.zip_file.writestr(zip_info, data, zipfile.ZIP_DEFLATED, compresslevel=1)
        checksum = hashlib.sha256(data).hexdigest()
        self.checksums_by_path[path] = checksum
        self.paths_by_checksum.setdefault(checksum, path)

    def _write_stored_file(self, key: str, path: str) -> str:
        """Write the stored file `key` to `path`, unless the archive has its content already. Return its path."""
        if key not in self.paths_by_checksum:
            self._write_file(path, storage.read_bytes(key))
        return self.paths_by_checksum[key]

    def _write_static_files(self) -> None:
        for directory in STATIC_DIRECTORIES:
            for file in sorted(Path(str(finders.find(directory))).iterdir()):
                self._write_file(f"static/{directory}/{file.name}", file.read_bytes())

    def _write_exports(self) -> None:
        for index, table in enumerate(self.tables):
            report_stage("Writing exports", index / len(self.tables))
            for suffix, text in _build_exports(table).items():
                self._write_file(f"{table.stem}.{suffix}", text.encode())

    def _write_pages(self) -> dict[str, list[str]]:
        """Write every page, and return the paths of each table's pages by its stem."""
        renderer = PageRenderer(self.sitemap, self.checksums_by_path)
        page_paths = defaultdict(list)
        for index, table in enumerate(self.tables):
            report_stage("Writing pages", index / len(self.tables))
            for path, html in renderer.render_table_pages(table):
                self._write_file(path, html.encode())
                page_paths[table.stem].append(path)
        for url, path in self.sitemap.text_page_paths.items():
            self._write_file(path, renderer.render_page(url, path).encode())
        return page_paths

    def _write_data(self) -> dict[str, manifest.GoldVersion]:
        """Write the downloads that pages link to, and gold if requested. Return the gold versions by directory."""
        downloads = self.sitemap.linked_downloads
        for index, (path, download) in enumerate(downloads.items()):
            report_stage("Writing downloads", index / len(downloads))
            self._write_file(path, storage.read_bytes(download.key))
        gold_versions = {}
        for index, test_set in enumerate(self.sitemap.test_sets):
            report_stage("Writing test sets", index / len(self.sitemap.test_sets))
            for gold in visibility.get_gold_versions(test_set):
                directory = self.sitemap.get_data_directory(test_set, gold)
                scoring_inputs = self._write_gold(gold, directory) if self.with_gold else None
                gold_versions[directory] = self._build_gold_version(test_set, gold, scoring_inputs)
        return gold_versions

    def _write_gold(self, gold: Gold, directory: str) -> manifest.ScoringInputs:
        self._write_stored_file(gold.gold_file, f"{directory}/gold.txt")
        self._write_stored_file(gold.subset_listing, f"{directory}/subsets.txt")
        input_path = None
        if not gold.input_is_implied:
            input_path = self._write_stored_file(gold.input, f"{directory}/input.txt")
        option_paths = {}
        for name, file in gold.option_files.items():
            option_paths[name] = self._write_stored_file(file["key"], f"{directory}/option-{name}{file['suffix']}")
        return manifest.ScoringInputs(input=input_path, options=gold.options, option_files=option_paths)

    def _write_entries(self) -> dict[int, str]:
        """Write each entry's scored file, but no other member of its upload. Return the paths by submission ID."""
        submission_ids: set[int] = set()
        for table in self.tables:
            for leaderboard in table.leaderboards:
                submission_ids.update(row.submission for row in leaderboard.rows)
        # One upload can hold every language, so each is read only once.
        submissions_by_upload = defaultdict(list)
        for _, submission in sorted(
            Submission.objects.select_related("test_set__current_gold").in_bulk(submission_ids).items()
        ):
            submissions_by_upload[submission.file].append(submission)

        paths: dict[int, str] = {}
        for key, submissions in submissions_by_upload.items():
            upload = storage.read_bytes(key)
            for submission in submissions:
                report_stage("Writing entries", len(paths) / len(submission_ids))
                is_for_program = submission.test_set.gold.task == Program.name
                read_entry = pack_upload if is_for_program else unpack_source
                source = read_entry(submission.filename, upload, submission.member, settings.MAX_UPLOAD)
                paths[submission.pk] = f"entries/{submission.pk}.{'tar' if is_for_program else 'txt'}"
                self._write_file(paths[submission.pk], source.data)
        return paths

    def _build_gold_version(
        self, test_set: TestSet, gold: Gold, scoring_inputs: manifest.ScoringInputs | None
    ) -> manifest.GoldVersion:
        return manifest.GoldVersion(
            language=test_set.name,
            number=gold.version,
            task=gold.task,
            metric_formats=list(gold.metric_formats.values()),
            ranked_by=gold.ranked_by,
            columns=list(dict.fromkeys(gold.headline)),
            salt=gold.salt,
            gold_hash=gold.gold_hash,
            subsets_hash=gold.subsets_hash,
            gold=self.paths_by_checksum.get(gold.gold_file),
            subsets=self.paths_by_checksum.get(gold.subset_listing),
            scoring_inputs=scoring_inputs,
        )

    def _build_matrix_listing(
        self, table: Table, rules: OverallRules | None, page_paths: list[str]
    ) -> manifest.MatrixListing:
        view = table.key.view
        return manifest.MatrixListing(
            stem=table.stem,
            pages=page_paths,
            leaderboards=[self.sitemap.get_stem(leaderboard) for leaderboard in table.leaderboards],
            overall=rules,
            metric=view.metric,
            group=view.group or ALL_LANGUAGES,
            by="system" if view.by else "team",
        )

    def _build_leaderboard_listing(self, table: Table, page_paths: list[str]) -> manifest.LeaderboardListing:
        [leaderboard] = table.leaderboards
        public_stem = None
        if leaderboard.release and leaderboard.subset == Subset.FINAL:
            public_stem = self.sitemap.get_stem(leaderboard, Subset.PUBLIC)
        return manifest.LeaderboardListing(
            stem=table.stem,
            pages=page_paths,
            version=self.sitemap.get_data_directory(leaderboard.test_set, leaderboard.gold),
            public_stem=public_stem,
            decides_winners=leaderboard.decides_winners,
            empty_values=ScoreSummary({}, leaderboard.empty_values).metrics,
        )
