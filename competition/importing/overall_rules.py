"""The table `[tracks.overall]` of competition.toml: its validation, and the form in which it is stored."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from competition.importing import schema
from competition.importing.config_file import ConfigFile
from competition.importing.preparation import PreparedTestSet
from competition.importing.toml_errors import KeyPath
from competition.overall import ALL_LANGUAGES, OverallRules


def serialize_rules(track: schema.Track) -> dict[str, Any] | None:
    """Return the value of `Track.overall`."""
    if track.overall is None:
        return None
    groups: list[Any] = [[name, codes] for name, codes in track.overall.groups.items()]
    return asdict(OverallRules(list(dict.fromkeys(track.overall.metrics)), track.overall.missing, groups))


def validate_rules(config: ConfigFile, test_sets: Sequence[PreparedTestSet]) -> None:
    """Raise `Refused` if a track's overall standings name a metric or a language that the track lacks."""
    for index, track in enumerate(config.competition.tracks):
        if track.overall is not None and track.languages:
            key_path = ("tracks", index, "overall")
            track_test_sets = [test_set for test_set in test_sets if test_set.spec.key.track == track.slug]
            _validate_metrics(config, track.overall, track_test_sets, key_path)
            _validate_groups(config, track.overall, track_test_sets, key_path)


def _validate_metrics(
    config: ConfigFile, overall: schema.Overall, test_sets: Sequence[PreparedTestSet], key_path: KeyPath
) -> None:
    ranking_names = sorted({test_set.gold.ranked_by[0] for test_set in test_sets})
    if not overall.metrics and len(ranking_names) > 1:
        message = f"the languages are ranked by different metrics ({', '.join(ranking_names)}). Give metrics = [...]."
        raise config.build_error(message, key_path)
    for test_set in test_sets:
        available_names = [metric["name"] for metric in test_set.gold.metrics if not metric["secret"]]
        for name in overall.metrics:
            if name not in available_names:
                message = f"{test_set} has no metric {name!r} that can rank. Choose from {', '.join(available_names)}."
                raise config.build_error(message, (*key_path, "metrics"))


def _validate_groups(
    config: ConfigFile, overall: schema.Overall, test_sets: Sequence[PreparedTestSet], key_path: KeyPath
) -> None:
    track_codes = {test_set.spec.key.language for test_set in test_sets}
    for name, codes in overall.groups.items():
        group_path = (*key_path, "groups", name)
        if name == ALL_LANGUAGES:
            raise config.build_error(f"the group {name!r} always holds every language. Rename this one.", group_path)
        for code in codes:
            if code not in track_codes:
                raise config.build_error(f"the group {name!r} names {code!r}, which is no language here.", group_path)
