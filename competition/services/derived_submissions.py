"""Submissions to a track that reuses another track's uploads.

A derived submission is scored after its parent, and only if the parent was scored.
"""

from django.db.models import QuerySet

from competition.models import QueueName, Status, Submission, TestSet

INHERITED_FIELDS = (
    "team_id",
    "phase_id",
    "received_at",
    "round_robin_position",
    "idempotency_key",
    "file",
    "filename",
    "member",
    "repacked_file",
    "ignored_members",
    "system",
    "description",
    "conditions",
    "paper_url",
    "code_url",
    "role",
    "withdrawn",
)


def get_queue_name(test_set: TestSet) -> QueueName:
    return QueueName.SLOW if test_set.gold.slow else QueueName.QUICK


def build_derived_submission(parent: Submission, test_set: TestSet) -> Submission:
    """Return an unsaved submission of the parent's upload to `test_set`."""
    inherited_values = {name: getattr(parent, name) for name in INHERITED_FIELDS}
    return Submission(
        parent=parent,
        test_set=test_set,
        queue_name=get_queue_name(test_set),
        role_is_inherited=bool(parent.role),
        **inherited_values,
    )


def create_missing_derived_submissions(test_set: TestSet) -> None:
    """Queue a derived submission for each upload that was received before `test_set` was added."""
    if not test_set.follows:
        return
    parents = test_set.follows.submissions.filter(check_only=False, withdrawn=False).exclude(status=Status.REJECTED)
    parents = parents.exclude(derived_submissions__test_set=test_set)
    Submission.objects.bulk_create(build_derived_submission(parent, test_set) for parent in parents)


def propagate_parent_status(submissions: QuerySet[Submission]) -> None:
    """Give each queued one of `submissions` the status of its parent, if the parent was rejected or failed.

    Such a parent costs no quota, so a score for its derived submission would be a free probe of gold.
    """
    orphans = submissions.filter(status=Status.QUEUED, parent__status__in=[Status.REJECTED, Status.FAILED])
    for submission_id, status, error_message in orphans.values_list("id", "parent__status", "parent__error_message"):
        orphans.filter(pk=submission_id).update(status=status, error_message=error_message)
