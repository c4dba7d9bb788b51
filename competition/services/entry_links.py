"""The links from entries to their papers and code.

They stay editable after the reveal, when papers appear. No snapshot stores them, so a change publishes no release.
"""

from collections.abc import Mapping
from enum import StrEnum
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import transaction
from django.db.models import QuerySet

from competition.models import Submission, Team
from competition.services import entries
from scoring import Refused
from scoring.errors import quote_text

MAX_URL_LENGTH = 500
LABELS_BY_FIELD = {"paper_url": "paper URL", "code_url": "code URL"}


class LinkScope(StrEnum):
    """The submissions that a change of links applies to."""

    SUBMISSION = "submission"
    UPLOAD = "upload"
    TEAM = "team"


@transaction.atomic
def update_links(submission: Submission, urls: Mapping[str, str], scope: LinkScope = LinkScope.SUBMISSION) -> int:
    """Set the fields that `urls` names, and return the number of submissions in `scope`.

    An empty URL removes a link.
    """
    field_values = {name: validate_url(url, LABELS_BY_FIELD[name]) for name, url in urls.items()}
    submission.test_set.competition.lock()
    submissions = _get_submissions_in_scope(submission, scope)
    _save_links(submissions, field_values)
    submission.refresh_from_db(fields=LABELS_BY_FIELD)
    return submissions.count()


@transaction.atomic
def remove_team_links(team: Team, actor: object) -> None:
    """Remove the links of all submissions of `team`, on behalf of the organizer `actor`."""
    competition = team.competition.lock()
    _save_links(team.submissions.all(), dict.fromkeys(LABELS_BY_FIELD, ""))
    competition.record_event(actor, f"Removed the paper and code links of the team {team}.")


def has_links(team: Team) -> bool:
    return team.submissions.exclude(paper_url="", code_url="").exists()


def validate_url(url: str, label: str) -> str:
    """Return the stripped `url`, which must be empty or an http or https URL. `label` names it in errors."""
    url = url.strip()
    if not url:
        return url
    if len(url) > MAX_URL_LENGTH:
        raise Refused(f"The {label} must have at most {MAX_URL_LENGTH} characters.")
    if not _is_web_url(url):
        raise Refused(f"The {label} must be a valid URL that starts with https:// or http://, not {quote_text(url)}.")
    if "@" in urlsplit(url).netloc:
        raise Refused(f"The {label} is public, so it must not contain a user name or password.")
    return url


def _is_web_url(url: str) -> bool:
    try:
        URLValidator(schemes=["http", "https"])(url)
    except ValidationError:
        return False
    return url.isprintable()  # The validator allows control characters in the path.


def _get_submissions_in_scope(submission: Submission, scope: LinkScope) -> QuerySet[Submission]:
    match scope:
        case LinkScope.SUBMISSION:
            return submission.get_with_derived()
        case LinkScope.UPLOAD:
            return submission.get_upload_siblings()
        case LinkScope.TEAM:
            return submission.team.submissions.filter(check_only=False)


def _save_links(submissions: QuerySet[Submission], field_values: Mapping[str, str]) -> None:
    changed_submissions = submissions.exclude(**field_values)
    entries.invalidate_leaderboards_of_entries(changed_submissions)
    changed_submissions.update(**field_values)
