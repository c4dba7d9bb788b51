"""Create or update a competition from its competition.toml."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path, PurePath

from django.db import transaction
from django.utils import timezone

from competition import storage, text
from competition.importing import (
    advisories,
    change_summary,
    empty_tracks,
    leak_detection,
    markdown_files,
    overall_rules,
    packed_downloads,
    schema,
    split_files,
    update_validation,
)
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import CONFIG_FILENAME, DiskFileSource
from competition.importing.preparation import PreparedTestSet, prepare_test_sets, read_stored_config
from competition.importing.split_files import SPLIT_FILENAMES
from competition.models import Competition, Extension, Page, StoredFile, TestSet
from competition.services import derived_submissions, drafts, entries, releases, retention, stored_gold, trials
from scoring import Refused
from scoring.progress import report_stage


@dataclass(frozen=True)
class LoadReport:
    """What to tell the organizer after a load."""

    test_sets: list[PreparedTestSet]
    changes: list[str]
    """What differs from the previous load, as in the audit log."""
    warnings: list[str]
    """Those that concern the whole competition. Each test set has notes of its own."""


def load_competition(path: Path) -> tuple[Competition, LoadReport]:
    """Create or update, and publish, the competition that the TOML file at `path` describes."""
    config = ConfigFile(DiskFileSource(path))
    existing = Competition.objects.filter(slug=config.competition.slug).first()
    return save_competition(config, existing, text.COMMAND_LINE_ACTOR, draft=False, isolate=False)


def save_competition(
    config: ConfigFile, existing: Competition | None, actor: object, *, draft: bool, isolate: bool
) -> tuple[Competition, LoadReport]:
    """Make the site agree with `config`, or raise `Refused` and change nothing.

    With `draft`, a competition that is not published yet stays a draft. `isolate` is as in `prepare_test_sets`.
    """
    declared = config.competition
    if existing and existing.slug != declared.slug:
        hint = ", and rename the draft on the Console" if existing.draft else ""
        raise config.build_error(f"the slug cannot change. Write {existing.slug!r}{hint}.", ("slug",))
    split_key = existing.split_key if existing else split_files.read_or_generate_split_key(config.file_source)
    terms = markdown_files.read_terms(config)
    pages = markdown_files.read_pages(config)
    test_sets = prepare_test_sets(config, split_key, existing, isolate=isolate)
    empty_tracks.validate_options(config)
    overall_rules.validate_rules(config, test_sets)
    packed_downloads.validate_no_packed_gold(config, test_sets, existing)
    new_files = {path: data for path, data in config.get_files_to_store().items() if path not in SPLIT_FILENAMES}
    file_keys = config.file_source.stored_keys | {path: storage.save_bytes(data) for path, data in new_files.items()}

    with transaction.atomic():
        competition, is_new = Competition.objects.get_or_create(slug=declared.slug, defaults={"split_key": split_key})
        if not (existing or is_new):
            raise config.build_error("there is a competition with this slug already. Choose another.", ("slug",))
        competition = competition.lock()
        retention.protect_files({file_keys[path]: data for path, data in new_files.items()})
        update_validation.validate_no_pending_correction(competition)
        update_validation.validate_not_stale(config, competition)
        published_items = leak_detection.collect_published_items(competition)
        leak_detection.validate_no_leaks(config, test_sets, published_items)
        trial_changes = _validate_update(config, test_sets, competition)

        changes = [] if is_new else _describe_changes(competition, config, file_keys, draft) + trial_changes
        if is_new:
            competition.draft = draft
        if not (draft and competition.draft):
            empty_tracks.validate_no_empty_tracks(config)
        competition.published_items = storage.save_bytes(leak_detection.serialize_published_items(published_items))
        _save_settings(competition, declared, terms)
        _save_pages(competition, pages)
        _save_file_keys(competition, file_keys)
        blind_phases_changed = _save_phases(competition, config, test_sets)
        _save_tracks(competition, declared.tracks, test_sets)
        if competition.draft and not draft:
            drafts.end_draft(competition)
        _refresh_leaderboards(competition, blind_phases_changed)
        releases.publish_changed_overall_rules(competition)
        competition.record_event(actor, "Created." if is_new else f"Loaded: {'; '.join(changes) or 'no change'}.")

    warnings = advisories.describe_unused_uploads(config)
    if not competition.closed_at:
        warnings += advisories.describe_probing_risk(config, test_sets)
    for test_set in stored_gold.get_test_sets_with_errors(competition):
        warnings.append(stored_gold.describe_error(test_set))
    return competition, LoadReport(test_sets, changes, warnings)


def _validate_update(config: ConfigFile, test_sets: Sequence[PreparedTestSet], competition: Competition) -> list[str]:
    """Reject an update that would lose data, except a draft's trial submissions. Delete those, and report that."""
    try:
        update_validation.validate_no_data_loss(config, test_sets, competition)
    except Refused:
        if not trials.delete_trial_submissions(competition):
            raise
        update_validation.validate_no_data_loss(config, test_sets, competition)
        return ["deleted the trial's submissions"]
    return []


def _describe_changes(
    competition: Competition, config: ConfigFile, file_keys: dict[str, str], draft: bool
) -> list[str]:
    stored_keys = competition.get_file_keys()
    stored_config = read_stored_config(competition)
    changes = []
    if stored_config:
        changes = change_summary.describe_setting_changes(stored_config.competition, config.competition)
    if not changes and stored_keys.get(CONFIG_FILENAME) != file_keys[CONFIG_FILENAME]:
        changes.append(f"edited the text of {CONFIG_FILENAME}")
    changes += change_summary.describe_file_changes(stored_keys, file_keys)
    if competition.draft and not draft:
        changes.append("published the draft")
    return changes


def _save_settings(competition: Competition, declared: schema.Competition, terms: str) -> None:
    if terms != competition.terms:
        competition.acceptances.all().delete()
    competition.title = declared.title
    competition.summary = declared.summary
    competition.publish_gold = declared.publish_gold
    competition.publish_submissions = declared.publish_submissions
    competition.max_contrastive = declared.max_contrastive
    competition.terms = terms
    competition.conditions = list(declared.conditions.items())
    competition.approves_teams = declared.registration == "approved"
    competition.save()
    if not competition.approves_teams:
        competition.teams.update(approved=True)


def _save_pages(competition: Competition, pages: Sequence[markdown_files.PageData]) -> None:
    competition.pages.all().delete()
    Page.objects.bulk_create(Page(competition=competition, **asdict(page)) for page in pages)


def _save_file_keys(competition: Competition, file_keys: dict[str, str]) -> None:
    competition.files.all().delete()
    StoredFile.objects.bulk_create(
        StoredFile(competition=competition, path=path, key=key) for path, key in file_keys.items()
    )


def _save_phases(competition: Competition, config: ConfigFile, test_sets: Sequence[PreparedTestSet]) -> bool:
    """Save the phases, and return whether the set of blind phases has changed."""
    phases = config.competition.phases
    previous_blind_names = set(competition.phases.filter(blind=True).values_list("name", flat=True))
    renamed_phases = update_validation.find_renamed_phases(config, competition)
    phases_with_data = {test_set.spec.key.phase for test_set in test_sets}
    for phase in phases:
        fields = dict(phase, own_data=phase.name in phases_with_data)
        competition.phases.update_or_create(name=phase.name, defaults=fields)
    for old_name, new_name in renamed_phases.items():
        extensions = Extension.objects.filter(phase__competition=competition, phase__name=old_name)
        extensions.update(phase=competition.phases.get(name=new_name))
    competition.phases.exclude(name__in=[phase.name for phase in phases]).delete()
    return previous_blind_names != {phase.name for phase in phases if phase.blind}


def _save_tracks(
    competition: Competition, tracks: Sequence[schema.Track], test_sets: Sequence[PreparedTestSet]
) -> None:
    competition.tracks.exclude(slug__in=[track.slug for track in tracks]).delete()
    for position, track in enumerate(tracks):
        title = track.title or track.slug.capitalize()
        fields = {"title": title, "position": position, "overall": overall_rules.serialize_rules(track)}
        competition.tracks.update_or_create(slug=track.slug, defaults=fields)

    ids_by_key = {}
    for position, prepared in enumerate(test_sets):
        report_stage("Storing test sets", position / len(test_sets))
        ids_by_key[prepared.spec.key] = _save_test_set(competition, prepared, position).pk
    competition.get_test_sets().exclude(pk__in=ids_by_key.values()).delete()
    for prepared in test_sets:
        parent_id = ids_by_key[prepared.spec.parent_key] if prepared.spec.parent_key else None
        TestSet.objects.filter(pk=ids_by_key[prepared.spec.key]).update(follows=parent_id)


def _save_test_set(competition: Competition, prepared: PreparedTestSet, position: int) -> TestSet:
    spec = prepared.spec
    file_keys = competition.get_file_keys() if spec.extra_files else {}
    extra_files = [
        [text.normalize_text(PurePath(reference.name).name), file_keys[reference.stored_path]]
        for reference in spec.extra_files
    ]
    test_set, _ = TestSet.objects.update_or_create(
        track=competition.tracks.get(slug=spec.key.track),
        language=spec.key.language,
        phase=competition.phases.get(name=spec.key.phase) if spec.key.phase else None,
        defaults={
            "name": spec.track.languages[spec.key.language].name or spec.key.language,
            "position": position,
            "extra_files": extra_files,
            "extra_file_dates": {
                str(index): file.release.isoformat() for index, file in enumerate(spec.dataset.files) if file.release
            },
        },
    )
    current_gold = test_set.current_gold
    # Frozen gold stays in force even if this version of the software reads its files differently.
    if current_gold and (
        prepared.gold.is_scoring_equivalent(current_gold) or update_validation.get_freeze_reason(test_set)
    ):
        stored_gold.record_validation(current_gold, prepared.stored_gold_error)
        if current_gold.empty_scores is None and prepared.gold.is_scoring_equivalent(current_gold):
            test_set.versions.filter(pk=current_gold.pk).update(empty_scores=prepared.gold.empty_scores)
    else:
        test_set.current_gold = stored_gold.create_gold_version(test_set, prepared, adopted_at=timezone.now())
        test_set.save()
    return test_set


def _refresh_leaderboards(competition: Competition, blind_phases_changed: bool) -> None:
    for test_set in competition.get_test_sets():
        derived_submissions.create_missing_derived_submissions(test_set)
        if blind_phases_changed:
            entries.update_entry_roles(test_set)
        entries.invalidate_leaderboard_cache(test_set, queue_statistics=test_set.submissions.exists())
