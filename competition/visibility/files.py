"""Which files of a test set may be downloaded, and the published hashes of those that are secret."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import PurePosixPath

from django.db.models import QuerySet
from django.utils import timezone

from competition.models import Competition, Gold, TestSet
from competition.visibility.results import gold_is_published


@dataclass(frozen=True)
class Download:
    title: str
    filename: str
    key: str


@dataclass(frozen=True)
class ScheduledFile:
    filename: str
    release: datetime


@dataclass(frozen=True)
class Commitment:
    """Salted hashes of one version of gold. With the salt, anyone can check that the files are the ones announced."""

    version: int
    since: datetime
    gold_hash: str
    subsets_hash: str
    salt: str | None
    reason: str


def get_test_sets_with_files(competition: Competition) -> QuerySet[TestSet]:
    """Return the test sets, prefetching all that this module reads, so that the query count is constant."""
    test_sets = competition.get_test_sets().select_related("follows__track")
    return test_sets.prefetch_related("track__competition__phases", "versions__correction")


def get_downloads_version(competition: Competition) -> object:
    """Return a cache version for the test sets' downloads and hashes. An upload does not change it, but time does."""
    now = timezone.now()
    phases = [(phase.name, phase.own_data, phase.opens, phase.opens <= now) for phase in competition.phases.all()]
    # Any load that alters a test set alters one of the competition's files, or its gold.
    file_keys = competition.get_file_keys()
    test_sets = TestSet.objects.filter(track__competition=competition)
    rows = list(test_sets.values_list("current_gold", "current_gold__gold_hash", "extra_file_dates"))
    past_date_count = sum(datetime.fromisoformat(date) <= now for *_, dates in rows for date in dates.values())
    state = (competition.draft, competition.closed_at, competition.release_id, competition.publish_gold)
    return state, phases, file_keys, rows, past_date_count


def is_released(test_set: TestSet) -> bool:
    """Return whether the public files of `test_set` may be downloaded yet."""
    competition = test_set.competition
    if competition.draft:
        return False
    if competition.revealed:
        return True
    opening_time = test_set.get_opening_time()
    return opening_time is not None and opening_time <= timezone.now()


def get_downloads(test_set: TestSet, gold: Gold | None = None) -> dict[str, Download]:
    """Return the files on offer by their name in URLs, for the current gold or for the version `gold`.

    The caller checks `get_download_restriction`. A draft offers its organizers every file that precedes the reveal.
    """
    competition = test_set.competition
    if not (is_released(test_set) or competition.draft):
        return _get_extra_downloads(test_set)
    gold = gold or test_set.gold
    stem = f"{test_set.track.slug}-{test_set.language}"
    if test_set.phase_id:
        stem += "-dev"

    downloads = {
        "input": Download("Input", f"{stem}-input.txt", gold.input),
        "sample-gold": Download("Sample gold", f"{stem}-sample-gold.txt", gold.sample_gold_file),
        "sample-input": Download("Sample input", f"{stem}-sample-input.txt", gold.sample_input),
    }
    for option, file in sorted(gold.option_files.items()):
        if gold_is_published(competition) or not file["secret"]:
            filename = f"{stem}-{option}{file['suffix']}"
            downloads[f"option-{option}"] = Download(f"Option file: {option}", filename, file["key"])
    if competition.revealed:
        downloads["subsets"] = Download("Each item's subset", f"{stem}-subsets.txt", gold.subset_listing)
    if gold_is_published(competition):
        downloads["gold"] = Download("All gold", f"{stem}-gold{_get_gold_suffix(gold)}", gold.gold_file)
    downloads |= _get_extra_downloads(test_set)
    return {name: download for name, download in downloads.items() if download.key}


def _get_gold_suffix(gold: Gold) -> str:
    """Return the suffix of gold's download. A scoring program's gold has a name of its own, or is an archive."""
    if gold.has_item_counts:
        return ".txt"
    return PurePosixPath(gold.options.get("gold_filename", "gold.tar")).suffix


def _get_extra_downloads(test_set: TestSet) -> dict[str, Download]:
    """Return those of the organizers' `files` that are released: on their own date, or else with the test set."""
    downloads = {}
    for index, (filename, key) in enumerate(test_set.extra_files):
        release_time = test_set.get_file_release_time(index)
        is_file_released = release_time <= timezone.now() if release_time else is_released(test_set)
        if is_file_released or test_set.competition.draft:
            downloads[f"file-{index + 1}"] = Download(filename, filename, key)
    return downloads


def get_scheduled_files(test_set: TestSet) -> list[ScheduledFile]:
    """Return the files whose own release date is still to come."""
    scheduled_files = []
    for index, (filename, _) in enumerate(test_set.extra_files):
        release_time = test_set.get_file_release_time(index)
        if release_time and release_time > timezone.now():
            scheduled_files.append(ScheduledFile(filename, release_time))
    return scheduled_files


def get_gold_versions(test_set: TestSet) -> list[Gold]:
    """Return the versions of gold that have been in force since the test set was released, oldest first."""
    if not is_released(test_set):
        return []
    adopted_versions = [gold for gold in test_set.versions.all() if gold.adopted_at]
    competition = test_set.competition
    if published_at := competition.published_at:
        # A version that was replaced in the draft has never been public.
        draft_versions = [gold for gold in adopted_versions if gold.adopted_at and gold.adopted_at <= published_at]
        adopted_versions = [gold for gold in adopted_versions if gold not in draft_versions[:-1]]
    release_time = min(time for time in (test_set.get_opening_time(), competition.closed_at) if time)
    replaced_versions = []
    for gold, successor in pairwise(adopted_versions):
        if successor.correction_id or (successor.adopted_at and successor.adopted_at > release_time):
            replaced_versions.append(gold)
    return replaced_versions + adopted_versions[-1:]


def get_commitments(test_set: TestSet) -> list[Commitment]:
    """Return the hashes of each published version of gold, with the salt once the results are revealed."""
    commitments = []
    for index, gold in enumerate(get_gold_versions(test_set)):
        reason = ""
        if gold.correction:
            reason = gold.correction.reason
        elif index > 0:
            reason = "Replaced before any submission."
        commitment = Commitment(
            version=gold.version,
            since=gold.adopted_at or timezone.now(),
            gold_hash=gold.gold_hash,
            subsets_hash=gold.subsets_hash,
            salt=gold.salt if test_set.competition.revealed else None,
            reason=reason,
        )
        commitments.append(commitment)
    return commitments
