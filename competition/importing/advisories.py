"""Warnings about a competition that is valid, but may not do what its organizers intend."""

import math
from collections.abc import Sequence

from django.utils import timezone

from competition import visibility
from competition.importing import schema
from competition.importing.config_file import ConfigFile
from competition.importing.file_references import find_unused_paths
from competition.importing.file_sources import CONFIG_FILENAME
from competition.importing.preparation import PreparedTestSet
from competition.models import Subset
from scoring.errors import format_examples


def describe_unused_uploads(config: ConfigFile) -> list[str]:
    """Return a warning if an uploaded file has no effect."""
    paths = find_unused_paths(config, config.file_source.uploads)
    if not paths:
        return []
    examples = format_examples(paths, len(paths))
    return [f"No setting in {CONFIG_FILENAME} names these files, so they have no effect yet: {examples}."]


def describe_probing_risk(config: ConfigFile, test_sets: Sequence[PreparedTestSet]) -> list[str]:
    """Return a warning if one team's public scores could carry enough information to identify every final item."""
    exposed_names = [str(test_set) for test_set in test_sets if _can_be_exposed(config.competition, test_set)]
    if not exposed_names:
        return []
    examples = format_examples(exposed_names, len(exposed_names))
    return [
        f"Within its quota, a team's public scores could identify the final items of {examples}. "
        "For a test set this small, make the phase blind, or lower its max_submissions."
    ]


def _can_be_exposed(competition: schema.Competition, test_set: PreparedTestSet) -> bool:
    """Compare the digits of one team's public scores with the digits needed to tell public items from final ones."""
    public_count = test_set.gold.sizes[Subset.PUBLIC]
    final_count = test_set.gold.sizes[Subset.FINAL]
    if test_set.spec.key.phase or not (public_count and final_count):
        return False

    phases_with_data = {
        name for track in competition.tracks for language in track.languages.values() for name in language.phases
    }
    scored_phases = [
        phase
        for phase in competition.phases
        if not (phase.blind or phase.post_evaluation or phase.name in phases_with_data)
    ]
    if all(phase.closes < timezone.now() for phase in scored_phases):
        return False

    upload_count = sum(phase.max_submissions for phase in scored_phases)
    metric_count = sum(not metric["secret"] for metric in test_set.gold.metrics)
    disclosed_digits = upload_count * metric_count * visibility.get_public_decimal_places(public_count)
    # The logarithm of the binomial coefficient: the number of ways to divide the hidden items.
    log_divisions = math.lgamma(public_count + final_count + 1) - math.lgamma(public_count + 1)
    log_divisions -= math.lgamma(final_count + 1)
    return disclosed_digits >= log_divisions / math.log(10)
