"""Mapping a competition's URLs to paths in its archive.

Paths consist of numbers and slugs, never of free text. Looking up a URL makes no query, because every page links to
every language.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import urlencode

from django.http import QueryDict
from django.urls import Resolver404, resolve, reverse
from django.utils.text import slugify

from competition import visibility
from competition.archive.manifest import SPREADSHEET_CSV_SUFFIX
from competition.exports.matrix import DEFAULT_VIEW, MatrixView
from competition.models import Competition, Gold, Subset, TestSet
from competition.visibility import Download, Leaderboard, TrackResults

OVERVIEW_PATH = "index.html"
DATA_PAGE_PATH = "data.html"
AMBIGUOUS_CODE_PATTERN = re.compile(rf"\.(\d+|{SPREADSHEET_CSV_SUFFIX.partition('.')[0]})$", re.IGNORECASE)
"""The end of a language code such as "eng.2", whose page would have the path of the second page of "eng"."""


class TableKey(NamedTuple):
    """The URL parameters of a table. An empty string stands for an absent parameter."""

    track: str
    language: str
    subset: str
    phase: str
    release: str
    view: MatrixView = DEFAULT_VIEW


@dataclass(frozen=True)
class Table:
    """One language's leaderboard, or the matrix of all languages of a track."""

    key: TableKey
    stem: str
    leaderboards: list[Leaderboard]
    track_results: TrackResults | None = None
    """Only a matrix has them."""

    @property
    def is_matrix(self) -> bool:
        return not self.key.language

    def get_page_path(self, page_number: int) -> str:
        return f"{self.stem}.html" if page_number == 1 else f"{self.stem}.{page_number}.html"

    def get_page_url(self, page_number: int) -> str:
        slug = self.leaderboards[0].test_set.competition.slug
        if self.is_matrix:
            path = reverse("leaderboard_matrix", args=[slug, self.key.track])
        else:
            path = reverse("leaderboard", args=[slug, self.key.track, self.key.language])
        query = {"subset": self.key.subset, "phase": self.key.phase, "release": self.key.release, "page": page_number}
        query |= self.key.view._asdict()
        return f"{path}?{urlencode({name: value for name, value in query.items() if value})}"


class TablePage(NamedTuple):
    table: Table
    number: int


class Sitemap:
    def __init__(self, competition: Competition) -> None:
        self.competition = competition
        self.test_sets = list(visibility.get_test_sets_with_files(competition))
        self.text_page_paths = _get_text_page_paths(competition)
        """The paths of the pages other than tables, by URL."""
        self.linked_downloads: dict[str, Download] = {}
        """The downloads that `resolve_url` has returned, by path."""

        phases = list(competition.phases.all())
        self._phase_numbers = {phase.pk: number for number, phase in enumerate(phases, start=1)}
        self._phases_by_name = {phase.name: phase for phase in phases}
        self._allows_downloads = not visibility.get_download_restriction(competition, None)
        self._test_sets_by_key = {}
        for test_set in self.test_sets:
            self._test_sets_by_key[test_set.track.slug, test_set.language, test_set.phase_id] = test_set
            # The default subset of a matrix is final if that of any language is.
            matrix_key = (test_set.track.slug, "", test_set.phase_id)
            if matrix_key not in self._test_sets_by_key or test_set.gold.deciding_subset == Subset.FINAL:
                self._test_sets_by_key[matrix_key] = test_set
        self.tables = self._load_tables()

    def _load_tables(self) -> dict[TableKey, Table]:
        leaderboards_by_matrix = defaultdict(list)
        # Leaderboards are cached with their test set, so these must not carry the prefetched objects.
        for test_set in self.competition.get_test_sets():
            for leaderboard in visibility.iter_leaderboards(test_set):
                phase_name = leaderboard.phase.name if leaderboard.phase else ""
                release_number = str(leaderboard.release.number) if leaderboard.release else ""
                key = TableKey(test_set.track.slug, "", leaderboard.subset.value, phase_name, release_number)
                leaderboards_by_matrix[key].append(leaderboard)

        tables = {}
        for matrix_key, leaderboards in leaderboards_by_matrix.items():
            if not any(leaderboard.gold.sizes[leaderboard.subset] for leaderboard in leaderboards):
                continue
            for leaderboard in leaderboards:
                key = matrix_key._replace(language=leaderboard.test_set.language)
                tables[key] = Table(key, self.get_stem(leaderboard), [leaderboard])
            track_results = TrackResults(leaderboards)
            for view, name in _get_view_names(track_results).items():
                key = matrix_key._replace(view=view)
                stem = f"{self._get_table_directory(leaderboards[0])}/{matrix_key.subset}{name}"
                tables[key] = Table(key, stem, list(track_results.leaderboards.values()), track_results)
        return tables

    def get_stem(self, leaderboard: Leaderboard, subset: Subset | None = None) -> str:
        """Return the path without suffix of `leaderboard`, or of its counterpart for `subset`."""
        directory = self._get_table_directory(leaderboard)
        test_set = leaderboard.test_set
        prefix = str(subset or leaderboard.subset)
        if AMBIGUOUS_CODE_PATTERN.search(test_set.language):
            prefix += f".{test_set.position + 1}"
        return f"{directory}/{prefix}-{test_set.language}"

    def _get_table_directory(self, leaderboard: Leaderboard) -> str:
        parts = []
        if leaderboard.phase:
            parts.append(f"phase-{self._phase_numbers[leaderboard.phase.pk]}")
        if leaderboard.release:
            parts.append(f"release-{leaderboard.release.number}")
        return f"boards/{_get_track_directory(leaderboard.test_set)}/{'-'.join(parts)}"

    def get_data_directory(self, test_set: TestSet, gold: Gold) -> str:
        parts = ["data", _get_track_directory(test_set)]
        if test_set.phase_id:
            parts.append(f"phase-{self._phase_numbers[test_set.phase_id]}")
        parts.append(f"version-{gold.version}-{test_set.language}")
        return "/".join(parts)

    def resolve_url(self, url_path: str, query_string: str) -> TablePage | str | None:
        """Return the table page or the path that a URL of the site corresponds to, or None if it is not archived."""
        if url_path in self.text_page_paths:
            return self.text_page_paths[url_path]
        try:
            match = resolve(url_path)
        except Resolver404:
            return None
        if match.view_name == "home":
            return OVERVIEW_PATH
        if match.kwargs.get("slug") != self.competition.slug:
            return None
        query = QueryDict(query_string)
        if match.url_name == "download":
            return self._resolve_download(match.kwargs, query)
        if match.url_name not in ("leaderboard", "leaderboard_matrix"):
            return None

        table = self._find_table(match.kwargs, query)
        if table is None:
            return None
        if match.namespace == "api":
            export_format = query.get("format", "json")
            if export_format == "csv" and query.get("bom") == "true":
                return f"{table.stem}.{SPREADSHEET_CSV_SUFFIX}"
            return f"{table.stem}.{export_format}"
        page = query.get("page", "1")
        return TablePage(table, int(page)) if re.fullmatch(r"[1-9][0-9]{0,8}", page) else None

    def _find_test_set(self, url_kwargs: dict[str, str], query: QueryDict) -> TestSet | None:
        phase_name = query.get("phase", "")
        phase = self._phases_by_name.get(phase_name)
        if phase_name and phase is None:
            return None
        phase_id = phase.test_set_phase_id if phase else None
        return self._test_sets_by_key.get((url_kwargs["track"], url_kwargs.get("language", ""), phase_id))

    def _find_table(self, url_kwargs: dict[str, str], query: QueryDict) -> Table | None:
        """Return the table that a URL shows, with the site's defaults for absent parameters."""
        test_set = self._find_test_set(url_kwargs, query)
        if test_set is None or query.get("condition"):
            return None
        phase = self._phases_by_name.get(query.get("phase", ""))
        if phase and phase.post_evaluation:
            release_number = ""
        else:
            assert self.competition.release is not None
            phase = test_set.phase
            release_number = query.get("release") or str(self.competition.release.number)
        subset = query.get("subset") or test_set.gold.deciding_subset.value
        language = url_kwargs.get("language", "")
        key = TableKey(url_kwargs["track"], language, subset, phase.name if phase else "", release_number)
        table = self.tables.get(key)
        if table is None or table.track_results is None:
            return table
        view = MatrixView(*(query.get(name, "") for name in MatrixView._fields))
        return self.tables.get(key._replace(view=view.normalize(table.track_results)))

    def _resolve_download(self, url_kwargs: dict[str, str], query: QueryDict) -> str | None:
        test_set = self._find_test_set(url_kwargs, query)
        if test_set is None or not self._allows_downloads:
            return None
        golds_by_version = {str(gold.version): gold for gold in visibility.get_gold_versions(test_set)}
        gold = golds_by_version.get(query.get("version") or str(test_set.gold.version))
        if gold is None:
            return None
        name = url_kwargs["name"]
        download = visibility.get_downloads(test_set, gold).get(name)
        if download is None:
            return None
        filename = download.filename
        if name.startswith("file-"):
            # The organizers chose this file's name, so only its plain suffixes are kept.
            suffixes = PurePosixPath(filename).suffixes[-2:]
            filename = name + "".join(suffix for suffix in suffixes if re.fullmatch(r"\.[A-Za-z0-9]{1,8}", suffix))
        path = f"{self.get_data_directory(test_set, gold)}/{filename}"
        self.linked_downloads[path] = download
        return path


def _get_view_names(track_results: TrackResults) -> dict[MatrixView, str]:
    """Return each view that the menus of a matrix offer, with the text that it adds to the matrix's stem."""
    metric_names = ["", *list(track_results.metrics)[1:]] if track_results.rules else [""]
    group_names = ["", *list(track_results.groups)[1:]]
    row_kinds = ["", "system"] if track_results.has_system_view else [""]
    names = {}
    for number, choices in enumerate(product(metric_names, group_names, row_kinds)):
        names[MatrixView(*choices)] = f".view-{number}-{slugify(' '.join(choices))[:100]}" if number else ""
    return names


def _get_text_page_paths(competition: Competition) -> dict[str, str]:
    slug = competition.slug
    paths = {reverse("overview", args=[slug]): OVERVIEW_PATH, reverse("data", args=[slug]): DATA_PAGE_PATH}
    if competition.terms:
        paths[reverse("terms", args=[slug])] = "terms.html"
    for number, page in enumerate(competition.pages.all(), start=1):
        paths[reverse("page", args=[slug, page.slug])] = f"pages/{number}-{page.slug}.html"
    return paths


def _get_track_directory(test_set: TestSet) -> str:
    """Prefix the slug with a number, because slugs may differ only in case, or be names that Windows reserves."""
    return f"{test_set.track.position + 1}-{test_set.track.slug}"
