"""Extract a bundle: an uploaded archive with some or all of a competition's files."""

import posixpath
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from django.conf import settings

from competition.importing.file_sources import CONFIG_FILENAME, normalize_relative_path
from scoring import Refused
from scoring.archives import Archive, is_archive
from scoring.errors import quote_text

UNPACKED_SIZE_FACTOR = 4
"""A bundle's files may total this multiple of the upload limit."""


def extract_bundle(filename: str, data: bytes, existing_paths: Collection[str] = ()) -> dict[str, bytes]:
    """Return the archive's files by path, without its wrapper directory.

    `existing_paths` are the files that the competition has already. They identify the wrapper of a partial bundle.
    """
    if not is_archive(data):
        raise Refused("is not a zip or tar archive. Pack the competition's directory as one.", filename)
    max_bytes = UNPACKED_SIZE_FACTOR * settings.MAX_UPLOAD
    archive = Archive(filename, data, max_bytes)

    members_by_path = {}
    for member in archive.members:
        path = normalize_relative_path(member)
        if path is None:
            message = f"holds the path {quote_text(member)}, which leaves the directory or is not portable. Rename it."
            raise Refused(message, filename)
        members_by_path[path] = member
    if not members_by_path:
        raise Refused("holds no files. Pack it again.", filename)

    wrapper = _find_wrapper_prefix(list(members_by_path), existing_paths)
    files = {}
    remaining_bytes = max_bytes
    for path, member in members_by_path.items():
        content = archive.read_member(member, remaining_bytes)
        remaining_bytes -= len(content)
        files[path.removeprefix(wrapper)] = content
    return files


def _find_wrapper_prefix(paths: Sequence[str], existing_paths: Collection[str]) -> str:
    """Return the wrapper directory with a trailing slash, or "" if there is none.

    It is the directory of competition.toml. Without that file, it is the leading directory whose removal makes most
    paths match the competition's files, or else its directories. The shortest prefix wins a tie.
    """
    config_paths = [path for path in paths if posixpath.basename(path) == CONFIG_FILENAME]
    if config_paths:
        return min(config_paths, key=lambda path: path.count("/")).removesuffix(CONFIG_FILENAME)

    existing_files = set(existing_paths)
    existing_directories = {posixpath.dirname(path) for path in existing_paths} - {""}

    def count_matches(prefix: str) -> tuple[int, int]:
        stripped_paths = [path.removeprefix(prefix) for path in paths]
        file_matches = sum(path in existing_files for path in stripped_paths)
        directory_matches = sum(posixpath.dirname(path) in existing_directories for path in stripped_paths)
        return file_matches, directory_matches

    prefixes = [""]
    common_directory = posixpath.commonpath([posixpath.dirname(path) for path in paths])
    for part in PurePosixPath(common_directory).parts:
        prefixes.append(f"{prefixes[-1]}{part}/")
    return max(prefixes, key=count_matches)
