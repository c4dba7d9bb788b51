"""Which of a competition's files its settings name."""

from collections.abc import Iterable

from competition.importing import empty_tracks, markdown_files
from competition.importing.config_file import ConfigFile, FileReference
from competition.importing.file_sources import CONFIG_FILENAME
from competition.importing.split_files import SPLIT_FILENAMES
from competition.importing.test_set_specs import resolve_test_set_specs


def find_unused_paths(config: ConfigFile, paths: Iterable[str]) -> list[str]:
    """Return those of `paths` that no setting references."""
    references = _list_references(config)
    used_paths = {CONFIG_FILENAME, *SPLIT_FILENAMES, *(reference.stored_path for reference in references)}
    directories = tuple(f"{reference.stored_path}/" for reference in references if reference.allows_directory)
    return sorted(path for path in set(paths) - used_paths if not path.startswith(directories))


def is_shared_path(config: ConfigFile, path: str) -> bool:
    """Return whether several settings reference `path`."""
    key_paths = {reference.key_path for reference in _list_references(config) if reference.stored_path == path}
    return len(key_paths) > 1


def _list_references(config: ConfigFile) -> list[FileReference]:
    references = markdown_files.list_markdown_files(config) + empty_tracks.list_option_files(config)
    for spec in resolve_test_set_specs(config):
        references += spec.list_files()
    return references
