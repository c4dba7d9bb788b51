"""The changes that the set-up pages make. Settings are written to competition.toml, which is then loaded as usual."""

from collections.abc import Collection, Mapping, Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.text import slugify

from competition.exceptions import NotAllowed
from competition.importing import update_validation
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import CONFIG_FILENAME, FileSource
from competition.importing.toml_editing import Edit, apply_edits
from competition.models import Competition
from competition.services import administration, retention
from competition.services.competitions import LoadReport, save_competition
from scoring import Refused
from scoring.errors import quote_text

MAX_SLUG_STEM_LENGTH = 40


def generate_slug(title: str, used_slugs: Collection[str], fallback: str) -> str:
    """Return a slug made from `title`, or from `fallback` if it has no Latin letters, that is not in `used_slugs`."""
    stem = slugify(title)[:MAX_SLUG_STEM_LENGTH].strip("-_") or fallback
    slug = stem
    number = 1
    while slug in used_slugs:
        number += 1
        slug = f"{stem}-{number}"
    return slug


def create_draft(edits: Sequence[Edit], user: User) -> Competition:
    """Create a draft whose competition.toml consists of `edits`."""
    files = {CONFIG_FILENAME: apply_edits("", edits).encode()}
    competition, _ = administration.create_competition(files, user, isolate=True)
    return competition


def edit_settings(
    competition: Competition, config: ConfigFile, edits: Sequence[Edit], files: Mapping[str, bytes], actor: object
) -> LoadReport:
    """Apply `edits` to the stored `config`, add `files` by path, and load the competition again.

    It is rejected if another change has been saved since `config` was read.
    """
    uploads = {**files, CONFIG_FILENAME: apply_edits(config.text, edits).encode()}
    new_config = ConfigFile(FileSource(uploads, config.file_source.stored_keys))
    _, report = save_competition(new_config, competition, actor, draft=True, isolate=True)
    return report


@transaction.atomic
def remove_unused_files(competition: Competition, paths: Collection[str], actor: object) -> None:
    """Remove `paths` from the competition's directory, unless a setting names one of them."""
    competition = competition.lock()
    update_validation.validate_no_pending_correction(competition)
    unused_paths = set(administration.list_unused_paths(competition))
    for path in paths:
        if path not in unused_paths:
            raise NotAllowed(f"{quote_text(path)} is in use, or has been removed already, so nothing was removed.")
    if paths:
        files = competition.files.filter(path__in=paths)
        retention.schedule_deletion(retention.collect_keys(files))
        files.delete()
        try:
            ConfigFile(FileSource.from_competition(competition))
        except Refused as error:  # A language_pattern needs a match, even if every language overrides it.
            raise NotAllowed(f"Nothing was removed, as the settings would become invalid. {error}") from None
        competition.record_event(actor, f"Removed unused files: {', '.join(sorted(paths))}.")
