"""Accepting an upload: validate it, store its file, and queue a submission for each test set."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Max, Min, Q
from django.utils import timezone

from competition import storage, text
from competition.exceptions import NotAllowed, QuotaExceeded, UploadTooLarge
from competition.jobs.dispatch import notify_workers
from competition.models import QueueName, Role, Status, Submission, Team, TestSet
from competition.models.jobs import WAITING_STATUSES
from competition.services import derived_submissions, entries, quotas, retention, upload_matching

RATE_PERIOD = timedelta(minutes=10)
MAX_FILENAME_LENGTH = 200


@dataclass(frozen=True)
class Upload:
    filename: str
    data: bytes
    track: str
    language: str = ""
    """Empty for an archive of files named by language."""
    system: str = ""
    description: str = ""
    conditions: Mapping[str, str] = field(default_factory=dict)
    check_only: bool = False
    phase: str = ""
    """Needed only while an extension keeps two phases open."""
    idempotency_key: str = ""
    """Chosen by the client, so that it can safely repeat a request whose response it did not get."""
    detect_languages: bool = False
    """Whether an archive with files for several languages overrides `language`."""
    role: Role | None = None
    """The role that each submission takes once it is scored."""
    received_at: datetime = field(default_factory=timezone.now)
    """When the whole file had arrived. Deadlines and daily quotas apply to this time."""
    match: upload_matching.UploadMatch | None = None
    """The test sets of a file that has been matched before. It overrides `track` and `language`."""

    @property
    def idempotency_digest(self) -> str:
        return hash_idempotency_key(self.idempotency_key) if self.idempotency_key else ""


def hash_idempotency_key(key: str) -> str:
    """Return the stored form of `key`, which may have any length and any characters."""
    return hashlib.sha256(key.encode()).hexdigest()


def create_submissions(team: Team, upload: Upload) -> list[Submission]:
    """Create a submission for each test set in `upload`, followed by their derived submissions.

    On return, the file and the rows are durable. If the team has used the upload's idempotency key before, return the
    submissions of that request instead.
    """
    if earlier_submissions := _find_by_idempotency_key(team, upload):
        return earlier_submissions
    try:
        return _store_and_queue(team, upload)
    except QuotaExceeded, NotAllowed:
        # A concurrent request with the same key may just have used the last upload or contrastive entry.
        if earlier_submissions := _find_by_idempotency_key(team, upload):
            return earlier_submissions
        raise


def _find_by_idempotency_key(team: Team, upload: Upload) -> list[Submission]:
    if not upload.idempotency_key:
        return []
    return list(team.submissions.filter(idempotency_key=upload.idempotency_digest))


def _store_and_queue(team: Team, upload: Upload) -> list[Submission]:
    now = upload.received_at
    competition = team.competition
    if len(upload.data) > settings.MAX_UPLOAD:
        raise UploadTooLarge(f"The file is larger than the limit of {settings.MAX_UPLOAD >> 20} MB. Try it gzipped.")
    filename = text.normalize_text(upload.filename)[-MAX_FILENAME_LENGTH:] or "upload"
    system = upload.system.strip() or filename[: text.MAX_NAME_LENGTH]
    description_fields = entries.validate_description(competition, system, upload.description, upload.conditions)
    window = quotas.get_open_window(competition, team, now, upload.phase)
    match = upload.match or upload_matching.match_upload(
        window.phase.get_test_sets(), upload.track, upload.language, filename, upload.data, upload.detect_languages
    )
    _validate_upload_rate(team, now)
    # These checks only avoid storing a file in vain. Those under the lock decide.
    errors = match.errors | _get_quota_errors(team, window, upload, list(match.members), now)
    _validate_role(team, window, upload, match.members.keys() - errors.keys())
    if upload.check_only:
        retention.validate_check_capacity(team, len(upload.data))
    repacked_data = upload_matching.repack_tar(filename, upload.data, match)
    file_key = storage.save_bytes(upload.data)
    contents = {file_key: upload.data}
    repacked_key = ""
    if repacked_data:
        repacked_key = storage.save_bytes(repacked_data)
        contents[repacked_key] = repacked_data

    with transaction.atomic():
        locked_competition = competition.lock()
        if earlier_submissions := _find_by_idempotency_key(team, upload):
            return earlier_submissions
        if team.is_trial and not locked_competition.draft:
            raise NotAllowed("The competition has just been published, which has ended its trial.")
        retention.protect_files(contents)
        if locked_competition.closed_at != competition.closed_at:
            # The reveal began after the window was read.
            window = quotas.get_open_window(locked_competition, team, now, window.phase.name)
        errors = match.errors | _get_quota_errors(team, window, upload, list(match.members), now)
        _validate_role(team, window, upload, match.members.keys() - errors.keys())
        positions = _RoundRobinPositions(team)
        submissions = []
        for test_set, member in match.members.items():
            queue_name = QueueName.QUICK if upload.check_only else derived_submissions.get_queue_name(test_set)
            submission = team.submissions.create(
                test_set=test_set,
                phase=window.phase,
                received_at=now,
                check_only=upload.check_only,
                idempotency_key=upload.idempotency_digest,
                file=file_key,
                file_size=len(upload.data) + len(repacked_data),
                filename=filename,
                member=member,
                repacked_file=repacked_key,
                requested_role=upload.role or "",
                ignored_members=match.ignored_members,
                status=Status.REJECTED if test_set in errors else Status.QUEUED,
                error_message=errors.get(test_set, ""),
                queue_name=queue_name,
                round_robin_position=0 if test_set in errors else positions.allocate_position(queue_name),
                **description_fields,
            )
            submissions.append(submission)
        queued_submissions = [submission for submission in submissions if submission.waiting]
        if not upload.check_only:
            submissions += _create_derived_submissions(queued_submissions, positions)
        notify_workers(*(submission.queue_name for submission in queued_submissions))
    if not queued_submissions:
        retention.delete_surplus_files(team)
    return submissions


class _RoundRobinPositions:
    """Numbers the submissions of one upload, with one query for each queue."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.counters: dict[str, Iterator[int]] = {}

    def allocate_position(self, queue_name: str) -> int:
        if queue_name not in self.counters:
            self.counters[queue_name] = count(_get_next_round_robin_position(self.team, queue_name))
        return next(self.counters[queue_name])


def _create_derived_submissions(parents: list[Submission], positions: _RoundRobinPositions) -> list[Submission]:
    test_sets_by_source = defaultdict(list)
    source_ids = [parent.test_set_id for parent in parents]
    for test_set in TestSet.objects.filter(follows__in=source_ids).select_related("current_gold"):
        test_sets_by_source[test_set.follows_id].append(test_set)
    submissions = []
    for parent in parents:
        for test_set in test_sets_by_source[parent.test_set_id]:
            submission = derived_submissions.build_derived_submission(parent, test_set)
            submission.round_robin_position = positions.allocate_position(submission.queue_name)
            submission.save()
            submissions.append(submission)
    return submissions


def _validate_upload_rate(team: Team, now: datetime) -> None:
    """Raise `QuotaExceeded` past the rate limit. Checks and rejected files cost no quota, so only this limits them."""
    recent_submissions = team.submissions.filter(received_at__gt=now - RATE_PERIOD)
    upload_count = recent_submissions.aggregate(count=Count("received_at", distinct=True))["count"]
    if upload_count >= settings.UPLOAD_RATE:
        raise QuotaExceeded(f"A team may send {settings.UPLOAD_RATE:,} files in ten minutes. Wait a little.")


def _get_quota_errors(
    team: Team, window: quotas.SubmissionWindow, upload: Upload, test_sets: list[TestSet], now: datetime
) -> dict[TestSet, str]:
    """Return an error message for each of `test_sets` whose quota is used up. Raise `QuotaExceeded` if all are."""
    if upload.check_only:
        return {}
    errors = {}
    for quota in quotas.get_quotas(team, window, test_sets, now):
        if quota.error_message:
            errors[quota.test_set] = quota.error_message
    if len(errors) == len(test_sets):
        raise QuotaExceeded(" ".join(errors.values()))
    return errors


def _validate_role(team: Team, window: quotas.SubmissionWindow, upload: Upload, test_sets: set[TestSet]) -> None:
    if upload.role:
        entries.validate_requested_role(team, window.phase, sorted(test_sets, key=str), upload.role)


def _get_next_round_robin_position(team: Team, queue_name: str) -> int:
    """Return the round that the queue is serving or, if the team has waiting submissions, the one after its last."""
    waiting_submissions = Submission.objects.filter(status__in=WAITING_STATUSES, queue_name=queue_name)
    positions = waiting_submissions.aggregate(
        current=Min("round_robin_position", default=0),
        team_last=Max("round_robin_position", filter=Q(team=team)),
    )
    if positions["team_last"] is None:
        return positions["current"]
    return positions["team_last"] + 1
