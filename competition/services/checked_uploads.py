"""Submitting the stored file of a check-only upload, without uploading it again.

The check determines the idempotency key, so it is submitted at most once, whichever member or browser tab asks.
"""

from datetime import datetime

from competition import storage
from competition.exceptions import NotAllowed
from competition.models import Role, Status, Submission
from competition.services import retention, submissions
from competition.services.upload_matching import UploadMatch


def submit_checked_upload(check: Submission, received_at: datetime) -> list[Submission]:
    """Submit the languages that passed in the upload of `check`, with its description and its requested role."""
    passed_checks = get_passed_checks(check)
    if not passed_checks:
        raise NotAllowed("Only a file whose check has finished and passed can be submitted this way.")
    retention.validate_file_is_retained(check)
    members = {passed_check.test_set: passed_check.member for passed_check in passed_checks}
    upload = submissions.Upload(
        filename=check.filename,
        data=storage.read_bytes(check.file),
        track=check.test_set.track.slug,
        system=check.system,
        description=check.description,
        conditions=check.conditions,
        phase=check.phase.name,
        idempotency_key=_build_idempotency_key(check),
        role=Role(check.requested_role) if check.requested_role else None,
        received_at=received_at,
        match=UploadMatch(members, ignored_members=check.ignored_members),
    )
    return submissions.create_submissions(check.team, upload)


def get_passed_checks(check: Submission) -> list[Submission]:
    """Return the checks that passed in the upload of `check`, or none while any of its languages is waiting."""
    siblings = list(check.get_upload_siblings().select_related("test_set__track", "test_set__current_gold"))
    if any(sibling.waiting for sibling in siblings):
        return []
    return [sibling for sibling in siblings if sibling.status == Status.CHECKED]


def find_resulting_submission(check: Submission) -> Submission | None:
    """Return the first submission that `submit_checked_upload` has created from the upload of `check`."""
    digest = submissions.hash_idempotency_key(_build_idempotency_key(check))
    return check.team.submissions.filter(idempotency_key=digest).first()


def _build_idempotency_key(check: Submission) -> str:
    return f"check {check.received_at.timestamp()} {check.file}"
