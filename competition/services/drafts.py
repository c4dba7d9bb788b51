"""Publishing, renaming and deleting a draft."""

from django.db import IntegrityError, transaction
from django.utils import timezone
from pydantic import TypeAdapter, ValidationError

from competition.exceptions import NotAllowed
from competition.importing import schema
from competition.importing.toml_editing import Assign
from competition.models import AuditEvent, Competition, Gold, Submission
from competition.services import entries, retention, trials
from competition.services.stored_config import edit_stored_config
from scoring import Refused
from scoring.errors import quote_text


@transaction.atomic
def publish_draft(competition: Competition, actor: object) -> None:
    """Make the draft visible to everyone, and delete its trial. Do nothing if it is published already."""
    competition = competition.lock()
    if track := competition.get_empty_tracks().first():
        raise NotAllowed(f"The track {track} has no gold yet. Add it, or remove the track, before you publish.")
    if competition.draft:
        end_draft(competition)
        competition.record_event(actor, "Published the competition.")


def end_draft(competition: Competition) -> None:
    """Delete the trial, and mark the draft as published. The caller holds its lock, and records the event."""
    trials.delete_trial(competition)
    competition.draft = False
    competition.published_at = timezone.now()
    competition.save()
    entries.invalidate_all_leaderboards(competition)


@transaction.atomic
def rename_draft(competition: Competition, slug: str, actor: object) -> Competition:
    """Change the draft's slug, in its stored competition.toml too, and return the renamed draft."""
    competition = _lock_draft(competition, "renamed")
    previous_slug = competition.slug
    competition.slug = _validate_slug(slug)
    if competition.slug == previous_slug:
        raise Refused(f"The slug is {previous_slug} already.")
    try:
        competition.save()
    except IntegrityError:
        raise Refused(f"There is a competition with the slug {competition.slug} already. Choose another.") from None
    edit_stored_config(competition, [Assign(("slug",), competition.slug)])
    entries.invalidate_all_leaderboards(competition)
    competition.record_event(actor, f"Renamed the draft from {previous_slug} to {competition.slug}.")
    return competition


@transaction.atomic
def delete_draft(competition: Competition, actor: object) -> None:
    """Delete the draft with its teams, files and audit log, and record that in the site's own audit log."""
    competition = _lock_draft(competition, "deleted")
    trials.delete_submissions(Submission.objects.filter(team__competition=competition))
    retention.schedule_deletion(
        retention.collect_keys(Competition.objects.filter(pk=competition.pk))
        | retention.collect_keys(competition.files.all())
        | retention.collect_keys(competition.corrections.all())
        | retention.collect_keys(competition.get_test_sets())
        | retention.collect_keys(Gold.objects.filter(test_set__track__competition=competition))
    )
    message = f"Deleted the draft {competition.slug} ({competition.title})."
    AuditEvent.objects.create(competition=None, actor=str(actor), message=message)
    competition.delete()


def _lock_draft(competition: Competition, participle: str) -> Competition:
    competition = competition.lock()
    if not competition.draft:
        raise NotAllowed(f"The competition is published, so it cannot be {participle}.")
    return competition


def _validate_slug(slug: str) -> str:
    try:
        return TypeAdapter(schema.Slug).validate_python(slug.strip())
    except ValidationError:
        hint = "Use up to 50 ASCII letters, digits, - and _, and start with a letter or a digit."
        raise Refused(f"{quote_text(slug)} is not a valid slug. {hint}") from None
