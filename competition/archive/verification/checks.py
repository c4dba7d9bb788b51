"""Running every check on an archive, and reporting which were possible.

Pages, LaTeX and plots are covered only by their checksums. Parsing them would make their wording a stored format.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from competition.archive.manifest import MANIFEST_PATH, SPREADSHEET_CSV_SUFFIX, Manifest
from competition.archive.verification import consistency
from competition.archive.verification.findings import Findings
from competition.archive.verification.leaderboards import (
    ArchivedLeaderboard,
    check_ranks_against_json,
    read_leaderboard,
)
from competition.archive.verification.matrices import MatrixChecker
from competition.archive.verification.reader import ArchiveReader, open_archive
from competition.archive.verification.rescoring import RescoringCounts, get_skip_reason, rescore_leaderboards
from scoring.errors import format_count
from scoring.progress import listen_to_progress, report_stage
from scoring.registry import list_task_names
from scoring.significance import MIN_ITEMS

EXPORT_SUFFIXES = ("json", "csv", SPREADSHEET_CSV_SUFFIX, "tex")


def verify_archive(path: Path, run_programs: bool = False) -> Findings:
    """Verify the zip file or directory `path`. Raise `Refused` only if it has no readable manifest."""
    with open_archive(path) as reader:
        manifest = reader.read_json(MANIFEST_PATH, Manifest)
        findings = Findings(manifest.title)
        _check_checksums(findings, reader, manifest)
        _check_unlisted_tables(findings, reader, manifest)
        _check_salted_hashes(findings, reader, manifest)
        leaderboards = _check_leaderboards(findings, reader, manifest)
        matrix_checker = MatrixChecker(findings, reader, manifest.matrices, leaderboards)
        _check_scores(findings, reader, manifest, matrix_checker, run_programs)
        _check_matrices(findings, manifest, matrix_checker)
    findings.mismatches = list(dict.fromkeys(findings.mismatches))
    return findings


def _check_checksums(findings: Findings, reader: ArchiveReader, manifest: Manifest) -> None:
    for index, (path, checksum) in enumerate(manifest.files.items()):
        report_stage("Checking checksums", index / len(manifest.files))
        with findings.record_errors():
            if reader.compute_checksum(path) != checksum:
                findings.mismatches.append(f"{path}: has changed since the archive was made.")
    findings.checked.append(f"the checksums of {format_count(len(manifest.files), 'file')}")


def _check_unlisted_tables(findings: Findings, reader: ArchiveReader, manifest: Manifest) -> None:
    """Report the files of tables that the manifest omits, since no other check would read them."""
    listed_paths = set()
    for listing in [*manifest.leaderboards, *manifest.matrices]:
        listed_paths.update(listing.pages)
        listed_paths.update(f"{listing.stem}.{suffix}" for suffix in EXPORT_SUFFIXES)
    for path in reader.members:
        is_table_file = path.startswith("boards/") and path.endswith((".html", *EXPORT_SUFFIXES))
        is_hidden_file = "/." in path  # Operating systems add these.
        if is_table_file and not is_hidden_file and path not in listed_paths:
            findings.mismatches.append(f"{path!r} belongs to no leaderboard that the manifest lists.")


def _check_salted_hashes(findings: Findings, reader: ArchiveReader, manifest: Manifest) -> None:
    report_stage("Checking salted hashes")
    present_count = 0
    absent_count = 0
    for version in manifest.gold_versions.values():
        for path, expected_hash in ((version.gold, version.gold_hash), (version.subsets, version.subsets_hash)):
            if path is None:
                absent_count += 1
                continue
            present_count += 1
            with findings.record_errors():
                actual_hash = hashlib.sha256(version.salt.encode() + reader.read_source(path).data).hexdigest()
                findings.check_equal(path, "the salted hash", actual_hash, expected_hash, "the manifest gives")
    if present_count:
        findings.checked.append(f"the salted hashes of {format_count(present_count, 'file')} of gold or subsets")
    if absent_count:
        files = format_count(absent_count, "file")
        findings.unchecked.append(f"the salted hashes of {files} that the archive does not hold")


def _check_leaderboards(
    findings: Findings, reader: ArchiveReader, manifest: Manifest
) -> dict[str, ArchivedLeaderboard]:
    """Check each leaderboard's CSV against its JSON, and return the readable leaderboards by stem."""
    leaderboards = {}
    for index, listing in enumerate(manifest.leaderboards):
        report_stage("Checking exports", index / len(manifest.leaderboards))
        with findings.record_errors():
            leaderboards[listing.stem] = read_leaderboard(reader, manifest, listing)
            consistency.check_leaderboard(findings, reader, leaderboards[listing.stem])
    tables = f"{format_count(len(leaderboards), 'leaderboard')} and {format_count(len(manifest.matrices), 'table')}"
    findings.checked.append(f"that JSON and CSV agree, in {tables} of all languages")
    return leaderboards


def _check_matrices(findings: Findings, manifest: Manifest, matrix_checker: MatrixChecker) -> None:
    for index, listing in enumerate(manifest.matrices):
        report_stage("Checking the tables of all languages", index / len(manifest.matrices))
        with findings.record_errors(), listen_to_progress(lambda name, fraction_done: None):
            matrix_checker.check_matrix(listing)
    counts = matrix_checker.counts
    if counts.intervals:
        findings.checked.append(
            f"by resampling: {format_count(counts.intervals, 'interval')} and "
            f"{format_count(counts.rank_ranges, 'rank range')} of overall standings"
        )
    if counts.unchecked_tables:
        findings.unchecked.append(
            f"the intervals and rank ranges of {format_count(counts.unchecked_tables, 'table')} of overall standings: "
            "not every language was scored again"
        )


def _check_scores(
    findings: Findings, reader: ArchiveReader, manifest: Manifest, matrix_checker: MatrixChecker, run_programs: bool
) -> None:
    """Score the entries again, one gold version at a time, so that memory does not grow with the test sets."""
    installed_task_names = list_task_names()
    skipped_counts: Counter[str] = Counter()
    leaderboards_by_version = defaultdict(list)
    for leaderboard in matrix_checker.leaderboards.values():
        if reason := get_skip_reason(leaderboard, installed_task_names, run_programs):
            skipped_counts[reason] += 1
            check_ranks_against_json(findings, leaderboard)
        else:
            leaderboards_by_version[leaderboard.listing.version].append(leaderboard)

    counts = RescoringCounts()
    for index, (version_name, version_leaderboards) in enumerate(leaderboards_by_version.items()):
        report_stage(f"Scoring against {version_name}", index / len(leaderboards_by_version))
        # The stages of scoring one file would replace the overall progress.
        with findings.record_errors(), listen_to_progress(lambda name, fraction_done: None):
            rescore_leaderboards(findings, counts, reader, manifest.entries, version_leaderboards, matrix_checker)

    if failed_count := len(manifest.leaderboards) - counts.leaderboards - skipped_counts.total():
        skipped_counts["a file could not be used"] = failed_count
    _report_coverage(findings, counts, skipped_counts)


def _report_coverage(findings: Findings, counts: RescoringCounts, skipped_counts: Mapping[str, int]) -> None:
    """Record what was scored again. `skipped_counts` has the number of other leaderboards, by reason."""
    findings.checked.append("that ranks and means follow from the scores")
    if counts.leaderboards:
        findings.checked.append(
            f"by scoring again: the counts, metrics, ranks and signatures of {format_count(counts.rows, 'row')}, "
            f"{format_count(counts.intervals, 'interval')} and {format_count(counts.rank_ranges, 'rank range')}"
        )
    for reason, count in skipped_counts.items():
        findings.unchecked.append(
            f"the scores, intervals, rank ranges and signatures of {format_count(count, 'leaderboard')}: {reason}"
        )
    if counts.unchecked_intervals or counts.unchecked_rank_ranges:
        findings.unchecked.append(
            f"{format_count(counts.unchecked_intervals, 'interval')} and "
            f"{format_count(counts.unchecked_rank_ranges, 'rank range')}: "
            f"they are no longer computed for a subset of fewer than {MIN_ITEMS} items"
        )
