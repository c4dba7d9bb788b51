"""Matching an upload, or the members of an uploaded archive, to test sets."""

import io
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from django.conf import settings

from competition.models import Gold, TestSet
from scoring import Refused
from scoring.archives import TAR_SIZE_FACTOR, Archive, is_archive, is_zip
from scoring.errors import format_examples, quote_text
from scoring.languages import find_language, match_languages
from scoring.program.task import Program

MAX_LISTED_NAMES = 20


@dataclass(frozen=True)
class UploadMatch:
    members: dict[TestSet, str]
    """Each matched test set with the path of its archive member, or with "" if the whole upload is its file."""
    errors: dict[TestSet, str] = field(default_factory=dict)
    ignored_members: str = ""


def match_upload(
    test_sets: Sequence[TestSet], track: str, language: str, filename: str, data: bytes, detect_languages: bool = False
) -> UploadMatch:
    """Match an upload to those of `test_sets` that belong to `track`.

    The paths in an archive decide if `language` is empty, or if `detect_languages` and they name several languages.
    """
    test_sets_by_language = _get_track_test_sets(test_sets, track)
    codes = list(test_sets_by_language)
    code_listing = format_examples(codes, len(codes), MAX_LISTED_NAMES)
    if language and language not in codes:
        raise Refused(f"This track has no language {quote_text(language)}. Its languages are: {code_listing}.")
    if len(codes) == 1:
        language = codes[0]

    try:
        paths = Archive(filename, data, settings.MAX_UPLOAD).members if is_archive(data) else []
    except Refused:
        if not language:
            raise
        # The worker rejects an unreadable archive, so that the team's history shows the reason.
        paths = []
    track_slugs = {test_set.track.slug for test_set in test_sets if not test_set.follows_id}
    paths_by_language = _match_paths(paths, codes, track, track_slugs)

    if language and len(paths_by_language) <= 1 and _takes_whole_archives(test_sets_by_language[language].gold):
        return UploadMatch({test_sets_by_language[language]: ""})
    if language and not (detect_languages and len(paths_by_language) > 1):
        if language not in paths_by_language:
            return UploadMatch({test_sets_by_language[language]: ""})
        paths_by_language = {language: paths_by_language[language]}
    if not paths_by_language:
        problem = f"No file in {filename} is named for a language. It holds {_format_paths(paths)}. " if paths else ""
        raise Refused(
            f"{problem}Choose a language ({code_listing}), or send a zip or tar archive of files named by language, "
            f"like {codes[0]}.txt."
        )

    members = {}
    errors = {}
    matched_paths = set()
    for code, candidates in paths_by_language.items():
        test_set = test_sets_by_language[code]
        members[test_set] = candidates[0]
        matched_paths.update(candidates)
        if len(candidates) > 1:
            errors[test_set] = (
                f"{filename} holds more than one file for {code}: {_format_paths(candidates)}. "
                f"Keep one, or put the track's slug, {track}, in the name of only one."
            )
    return UploadMatch(members, errors, _format_paths([path for path in paths if path not in matched_paths]))


def _takes_whole_archives(gold: Gold) -> bool:
    return not gold.has_item_counts and Program.accepts_directories(gold.options)


def _get_track_test_sets(test_sets: Sequence[TestSet], track: str) -> dict[str, TestSet]:
    """Return the test sets of `track` by language. Raise `Refused` if it takes no uploads."""
    track_test_sets = [test_set for test_set in test_sets if test_set.track.slug == track]
    if not track_test_sets:
        track_slugs = dict.fromkeys(test_set.track.slug for test_set in test_sets if not test_set.follows_id)
        raise Refused(f"There is no track {quote_text(track)} in this phase. The tracks are: {', '.join(track_slugs)}.")
    if source_test_set := track_test_sets[0].follows:
        source_track = source_test_set.track.slug
        raise Refused(f"This track scores what is uploaded to the track {source_track}. Send your file there.")
    return {test_set.language: test_set for test_set in track_test_sets}


def _match_paths(
    paths: Sequence[str], codes: Sequence[str], track: str, track_slugs: Collection[str]
) -> dict[str, list[str]]:
    """Return the candidate paths of each language. A path that also names `track` takes precedence.

    In an archive that names `track`, the files that name another of `track_slugs` are no candidates.
    """
    # A slug is found in a path by the same rules as a language code.
    slugs_by_path = {path: find_language(path, track_slugs) for path in paths}
    track_matches = match_languages([path for path in paths if slugs_by_path[path] == track], codes)
    other_paths = [path for path in paths if slugs_by_path[path] is None] if track_matches else paths
    matches = match_languages(other_paths, codes) | track_matches
    return {code: matches[code] for code in codes if code in matches}


def _format_paths(paths: Sequence[str]) -> str:
    return format_examples([quote_text(path) for path in paths], len(paths), MAX_LISTED_NAMES)


def repack_tar(filename: str, data: bytes, match: UploadMatch) -> bytes:
    """Return a zip archive of the matched members of a tar archive of several languages, or b"" for other uploads.

    A tar archive has no index, so each language's job would otherwise decompress all of it.
    """
    if len(match.members) < 2 or is_zip(data):
        return b""
    source = Archive(filename, data, settings.MAX_UPLOAD)
    matched_paths = set(match.members.values())
    remaining_bytes = TAR_SIZE_FACTOR * settings.MAX_UPLOAD  # Hard links can repeat a member's content.
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as target:
        # In the order of the archive, because seeking backwards restarts the decompression.
        for path in dict.fromkeys(source.members):
            if path in matched_paths:
                content = source.read_member(path, min(remaining_bytes, settings.MAX_UPLOAD))
                remaining_bytes -= len(content)
                target.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()
