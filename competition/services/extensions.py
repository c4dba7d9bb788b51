"""Give one team more time or more uploads in a phase."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from competition.models import Competition, Extension, Phase, Team
from competition.text import format_utc_time
from scoring import Refused
from scoring.errors import format_count


def can_extend(competition: Competition, phase: Phase) -> bool:
    """Return whether the phase can still take uploads. The reveal ends all but the post-evaluation phases."""
    return phase.post_evaluation or not competition.closed_at


@transaction.atomic
def grant_extension(team: Team, phase: Phase, closes: datetime | None, uploads: int | None, actor: object) -> None:
    """Set the team's deadline and its number of extra uploads in `phase`. None keeps the current value."""
    competition = team.competition.lock()
    if not can_extend(competition, phase):
        raise Refused(f"The reveal has ended the {phase} phase, so an extension would have no effect.")
    extension = team.extensions.filter(phase=phase).first() or Extension(team=team, phase=phase)
    previous_description = _describe_extension(extension)

    is_new_deadline = closes is not None and closes != extension.closes
    is_new_upload_count = uploads is not None and uploads != extension.uploads
    if not (is_new_deadline or is_new_upload_count):
        raise Refused("This would change nothing. Give a later deadline, or another number of uploads.")
    if closes is not None and is_new_deadline:
        if closes <= phase.closes:
            raise Refused(
                f"The {phase} phase closes on {format_utc_time(phase.closes)} for everyone. Give a later time."
            )
        extension.closes = closes
    if uploads is not None:
        extension.uploads = uploads

    deadline = max(extension.closes or phase.closes, phase.closes)
    if deadline <= timezone.now():
        message = f"The team's deadline, {format_utc_time(deadline)}, has passed, so this would have no effect."
        raise Refused(f"{message} Give a deadline in the future.")
    if not (extension.closes or extension.uploads):
        raise Refused("This would leave the team no extra time or uploads. Remove the extension instead.")
    extension.save()
    change = f"from {previous_description} to {_describe_extension(extension)}"
    competition.record_event(actor, f"Changed the {phase} phase's extension for the team {team} {change}.")


@transaction.atomic
def remove_extension(team: Team, phase: Phase, actor: object) -> None:
    extension = team.extensions.filter(phase=phase).first()
    if extension:
        message = f"Removed the {phase} phase's extension for the team {team}: {_describe_extension(extension)}."
        team.competition.record_event(actor, message)
        extension.delete()


def _describe_extension(extension: Extension) -> str:
    parts = []
    if extension.closes:
        parts.append(f"a deadline of {format_utc_time(extension.closes)}")
    if extension.uploads:
        parts.append(format_count(extension.uploads, "extra upload"))
    return " and ".join(parts) or "none"
