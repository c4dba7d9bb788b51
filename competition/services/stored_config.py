"""Editing the site's copy of competition.toml, for a change that affects no test set and so needs no load."""

from collections.abc import Sequence

from competition import storage
from competition.importing import update_validation
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import CONFIG_FILENAME, FileSource
from competition.importing.toml_editing import Edit, apply_edits
from competition.models import Competition
from competition.services import retention


def edit_stored_config(competition: Competition, edits: Sequence[Edit]) -> None:
    """Apply `edits`, then validate and store the file.

    The caller holds the competition's lock, and makes the same change to the rows.
    """
    update_validation.validate_no_pending_correction(competition)  # It may hold a copy of the file.
    data = apply_edits(ConfigFile(FileSource.from_competition(competition)).text, edits).encode()
    ConfigFile(FileSource.from_competition(competition, {CONFIG_FILENAME: data}))  # Raises `Refused` if invalid.
    key = storage.compute_key(data)
    retention.protect_files({key: data})
    competition.files.filter(path=CONFIG_FILENAME).update(key=key)
