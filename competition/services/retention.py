"""Deleting stored files: those of deleted rows, and rejected and check-only uploads past a limit. No other module does.

Storage is content-addressed, so one file can be a team's rejected upload, another team's entry and a test set's input.
A submission is marked `file_deleted` either way, which tells its team nothing about the other uses of that content.
"""

import logging
from collections.abc import Collection, Mapping
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Max, Model, Q, QuerySet, TextField
from django.db.models.functions import Cast

from competition import storage
from competition.exceptions import QuotaExceeded, UploadDeleted
from competition.models import (
    Competition,
    Correction,
    DiscardedFile,
    ErrorAnalysis,
    Gold,
    Rescoring,
    Result,
    Status,
    StoredFile,
    Submission,
    Team,
    TestSet,
)
from competition.models.jobs import WAITING_STATUSES
from competition.runtime.database import SiteLock, acquire_site_lock, acquire_transaction_lock

logger = logging.getLogger(__name__)

UPLOAD_LIMIT_FACTOR = 4
DELETION_BATCH_SIZE = 100
IS_DISPOSABLE = Q(status=Status.REJECTED) | (Q(check_only=True) & ~Q(status__in=WAITING_STATUSES))
KEY_FIELDS: dict[type[Model], list[str]] = {
    Competition: ["published_items"],
    ErrorAnalysis: ["file"],
    Gold: ["gold_file", "input", "subsets", "subset_listing", "sample_gold_file", "sample_input"],
    Result: ["items"],
    StoredFile: ["key"],
    Submission: ["file", "repacked_file"],
}
JSON_KEY_FIELDS: dict[type[Model], str] = {Correction: "files", Gold: "option_files", TestSet: "extra_files"}


def get_retention_limit() -> int:
    return UPLOAD_LIMIT_FACTOR * settings.MAX_UPLOAD


def validate_check_capacity(team: Team, byte_count: int) -> None:
    """Reject a check-only upload if too many bytes await a check already. Those files cannot be deleted yet."""
    waiting_checks = team.submissions.filter(check_only=True, status__in=WAITING_STATUSES)
    if byte_count + sum(_get_file_sizes(waiting_checks).values()) > get_retention_limit():
        limit = f"{get_retention_limit() >> 20:,} MB"
        raise QuotaExceeded(f"A team may have {limit} of files waiting for a check. Send this one when they are done.")


def validate_file_is_retained(submission: Submission) -> None:
    if submission.file_deleted:
        limit = f"{get_retention_limit() >> 20:,} MB"
        raise UploadDeleted(
            f"This file has been deleted: only a team's latest {limit} of rejected and checked files stay."
        )


def protect_files(contents: Mapping[str, bytes]) -> None:
    """Keep the files with these keys stored until the transaction that refers to them commits.

    Call it for users' files that were saved before the transaction, when an equal file may have been deleted since.
    """
    acquire_transaction_lock(SiteLock.FILE_DELETION, shared=True)
    for key, data in contents.items():
        if not storage.has_file(key):
            storage.save_bytes(data)


def wait_for_deletion() -> None:
    """Return once no deletion is in progress. One that began before a job was claimed cannot know of its files."""
    acquire_transaction_lock(SiteLock.FILE_DELETION, shared=True)


def delete_surplus_files(team: Team) -> None:
    """Delete the team's oldest disposable files beyond the limit. During a backup, leave that to the backup's end."""
    try:
        if _find_surplus_keys(team):
            with acquire_site_lock(SiteLock.BACKUP, blocking=False) as is_acquired:
                if is_acquired:
                    _delete_surplus_files(team)
    except OSError:
        # The caller's upload or result is committed. The team's next rejected or checked file tries again.
        logger.exception("Could not delete the surplus files of team %s.", team.pk)


def delete_all_surplus_files() -> None:
    disposable = Submission.objects.filter(IS_DISPOSABLE, file_deleted=False)
    for team in Team.objects.filter(pk__in=disposable.values("team")):
        delete_surplus_files(team)


def find_referenced_keys(keys: Collection[str]) -> set[str]:
    """Return those of `keys` that any row still refers to."""
    referenced: set[str] = set()
    for model, field_names in KEY_FIELDS.items():
        rows = Submission.objects.filter(file_deleted=False) if model is Submission else model._default_manager.all()
        for name in field_names:
            referenced.update(rows.filter(**{f"{name}__in": keys}).values_list(name, flat=True))
    for model in JSON_KEY_FIELDS:
        referenced |= _collect_json_keys(model._default_manager.all())
    return referenced.intersection(keys)


def collect_keys(rows: QuerySet[Any]) -> set[str]:
    """Return the keys of the stored files that `rows` refer to."""
    keys = _collect_json_keys(rows) if rows.model in JSON_KEY_FIELDS else set()
    for name in KEY_FIELDS.get(rows.model, []):
        keys.update(rows.values_list(name, flat=True))
    return keys - {""}


def _collect_json_keys(rows: QuerySet[Any]) -> set[str]:
    texts = rows.values_list(Cast(JSON_KEY_FIELDS[rows.model], TextField()), flat=True)
    return {key for text in texts for key in storage.KEY_PATTERN.findall(text)}


def schedule_deletion(keys: Collection[str]) -> None:
    """Let the sweeper delete the files with these `keys`. Call it in the transaction that deletes their rows."""
    DiscardedFile.objects.bulk_create(DiscardedFile(key=key) for key in keys)


def delete_discarded_files() -> None:
    """Delete a batch of the scheduled files, except those that are in use. Do nothing during a backup."""
    if not DiscardedFile.objects.exists():
        return
    try:
        with acquire_site_lock(SiteLock.BACKUP, blocking=False) as is_acquired:
            if is_acquired:
                _delete_discarded_files()
    except OSError as error:
        logger.warning("Could not delete the discarded files: %s", error)


@transaction.atomic
def _delete_discarded_files() -> None:
    acquire_transaction_lock(SiteLock.FILE_DELETION, shared=False)
    # These jobs store a file before its row, and it may equal a discarded file.
    if any(model.objects.running().exists() for model in (Submission, Rescoring, ErrorAnalysis)):
        return
    keys_by_id = dict(DiscardedFile.objects.values_list("id", "key")[:DELETION_BATCH_SIZE])
    _delete_unreferenced_files(set(keys_by_id.values()))
    DiscardedFile.objects.filter(pk__in=keys_by_id).delete()


def _delete_unreferenced_files(keys: Collection[str]) -> None:
    for key in set(keys) - find_referenced_keys(keys):
        storage.delete_file(key)


@transaction.atomic
def _delete_surplus_files(team: Team) -> None:
    acquire_transaction_lock(SiteLock.FILE_DELETION, shared=False)
    keys = _find_surplus_keys(team)
    surplus = team.submissions.filter(file__in=keys)
    surplus.update(file_deleted=True)
    keys = [*keys, *set(surplus.exclude(repacked_file="").values_list("repacked_file", flat=True))]
    _delete_unreferenced_files(keys)


def _find_surplus_keys(team: Team) -> list[str]:
    """Return the team's disposable files that do not fit in the limit after the newer ones."""
    retained = team.submissions.filter(file_deleted=False)
    needed_keys = retained.exclude(IS_DISPOSABLE).values("file")
    total_size = 0
    surplus_keys = []
    for key, size in _get_file_sizes(retained.exclude(file__in=needed_keys)).items():
        total_size += size
        if total_size > get_retention_limit():
            surplus_keys.append(key)
    return surplus_keys


def _get_file_sizes(submissions: QuerySet[Submission]) -> dict[str, int]:
    """Return the size of each distinct file by its key, the most recently uploaded first."""
    files = submissions.values_list("file").annotate(Max("file_size"), latest_id=Max("id")).order_by("-latest_id")
    return {key: size for key, size, _ in files}
