"""The file names of downloads, which tell apart phases, releases and filters."""

from collections.abc import Sequence

from django.utils.text import slugify

from competition.exports.matrix import Matrix
from competition.visibility import Leaderboard

MAX_STEM_BYTES = 240
"""With a suffix, this stays within most file systems' limit of 255 bytes."""


def build_file_stem(leaderboard: Leaderboard, conditions: Sequence[str] = (), all_languages: bool = False) -> str:
    """Return a file name without its suffix. Each of `conditions` is written "name:choice"."""
    test_set = leaderboard.test_set
    parts = [test_set.competition.slug, test_set.track.slug]
    if not all_languages:
        parts.append(test_set.language)
    parts.append(leaderboard.subset.value)
    parts.append(f"phase-{_slugify_text(leaderboard.phase.name)}" if leaderboard.phase else "official")
    if leaderboard.release:
        parts.append(f"release-{leaderboard.release.number}")
    parts += [_slugify_text(condition) for condition in conditions]
    stem = "-".join(parts)
    return stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore")


def build_matrix_file_stem(matrix: Matrix, conditions: Sequence[str] = ()) -> str:
    """Return the file name of a table of all languages, with each choice that is not the default."""
    choices = [f"{name}:{choice}" for name, choice in matrix.view._asdict().items() if choice]
    return build_file_stem(matrix.track_results.representative, [*choices, *conditions], all_languages=True)


def _slugify_text(text: str) -> str:
    return slugify(text.replace(":", " "), allow_unicode=True)
