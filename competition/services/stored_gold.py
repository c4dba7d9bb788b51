"""Save versions of gold, and detect those that an upgrade has made unusable.

After an upgrade, a stricter reader may reject a stored file, or a task's version may be raised. Stored results then
stay, new uploads fail at no cost in quota, and the console tells the organizers what to correct.
"""

import hashlib
import re
import secrets
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from functools import cache
from importlib import metadata
from typing import Any

import scoring
from competition import storage
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import FileSource
from competition.importing.preparation import PreparedTestSet, prepare_test_sets
from competition.importing.test_set_specs import get_test_set_key
from competition.models import Competition, Correction, Gold, TestSet
from scoring import Refused
from scoring.task import Task


class UnusableGoldError(Exception):
    """Stored gold cannot score uploads. It is no `Refused`, because participants must never read its message."""


def create_gold_version(
    test_set: TestSet,
    prepared: PreparedTestSet,
    adopted_at: datetime | None = None,
    correction: Correction | None = None,
) -> Gold:
    """Store the prepared files, and save them as the test set's next version. The caller puts it in force."""
    assert prepared.options is not None
    for data in prepared.files.values():
        storage.save_bytes(data)
    version = test_set.versions.count() + 1
    salt = secrets.token_hex(32)
    return test_set.versions.create(
        **asdict(prepared.gold),
        version=version,
        adopted_at=adopted_at,
        correction=correction,
        masked_signature=prepared.spec.task.build_signature(prepared.options, f"v{version}", secrets=False),
        salt=salt,
        gold_hash=_compute_salted_hash(salt, prepared.files[prepared.gold.gold_file]),
        subsets_hash=_compute_salted_hash(salt, prepared.files[prepared.gold.subset_listing]),
        validated_with=_get_software_version(prepared.gold.task),
    )


def validate_stored_gold(competition: Competition, *, isolate: bool) -> None:
    """Read the competition's files again if the software has changed since, and record the outcome in each `Gold`."""
    test_sets = list(competition.get_test_sets())
    if all(test_set.gold.validated_with == _get_software_version(test_set.gold.task) for test_set in test_sets):
        return
    try:
        config = ConfigFile(FileSource.from_competition(competition))
        prepared_test_sets = prepare_test_sets(config, competition.split_key, competition, isolate=isolate)
        errors = {prepared.spec.key: prepared.stored_gold_error for prepared in prepared_test_sets}
    except Refused as error:
        message = f"This version of Goldboard cannot read the competition's files. {error}"
        errors = {get_test_set_key(test_set): message for test_set in test_sets}
    for test_set in test_sets:
        record_validation(test_set.gold, errors.get(get_test_set_key(test_set), ""))


def record_validation(gold: Gold, error: str) -> None:
    unchanged_gold = Gold.objects.filter(pk=gold.pk, salt=gold.salt)
    unchanged_gold.update(validated_with=_get_software_version(gold.task), validation_error=error)


def get_test_sets_with_errors(competition: Competition) -> list[TestSet]:
    return list(competition.get_test_sets().exclude(current_gold__validation_error=""))


def describe_error(test_set: TestSet) -> str:
    """Return the cause and the fix, for a command's output."""
    slug = test_set.competition.slug
    return (
        f"{get_test_set_key(test_set)}: {test_set.gold.validation_error} Stored results stay, but new uploads may "
        f"fail until you correct a rejected file (goldboard correct {slug} PATH FILE), or else score every "
        f"submission again (goldboard correct {slug} --rescore)."
    )


def guard_stored_gold(gold: Gold, prepare: Callable[[Gold], Task[Any]]) -> Task[Any]:
    """Return `prepare(gold)`, or raise `UnusableGoldError` if its scores would not be those that `gold` describes."""
    try:
        task = prepare(gold)
        _validate_prepared_task(gold, task)
    except Refused as error:
        # The console then validates the competition again, which gives the cause with the file's own name.
        Gold.objects.filter(pk=gold.pk, validation_error="").update(validated_with="")
        raise UnusableGoldError(f"Gold {gold.pk} needs a correction by its organizers: {error}") from None
    return task


def is_rejection_caused_by(proposed_gold: Gold) -> bool:
    """Return whether `proposed_gold` can be why a scored upload is now rejected.

    A rejection depends on the input and the options alone. If those are unchanged, or the gold in force is unusable
    itself, the cause is a stricter reader, and it must not prevent the correction.
    """
    current_gold = proposed_gold.test_set.gold
    is_unchanged = all(
        getattr(proposed_gold, name) == getattr(current_gold, name) for name in ("input", "options", "option_files")
    )
    return not (is_unchanged or current_gold.validation_error)


def _validate_prepared_task(gold: Gold, task: Task[Any]) -> None:
    stored_version = re.match(r"[^|]*:(\d+)\|", gold.signature)
    if stored_version and int(stored_version[1]) != task.version:
        raise Refused(f"it was loaded for version {stored_version[1]} of its task, which is now at {task.version}.")
    stored_item_count = len(storage.read_bytes(gold.subsets))
    if len(task.keys) != stored_item_count:
        raise Refused(f"it was loaded with {stored_item_count:,} items, and now has {len(task.keys):,}.")


@cache
def _get_package_version() -> str:
    return metadata.version("goldboard")


def _get_software_version(task_name: str) -> str:
    """Return the versions of Goldboard and of the task, which may be a plug-in, as in "0.2.0/1"."""
    try:
        task_version = str(scoring.find_task(task_name).version)
    except Refused:
        task_version = "missing"
    return f"{_get_package_version()}/{task_version}"


def _compute_salted_hash(salt: str, data: bytes) -> str:
    return hashlib.sha256(salt.encode() + data).hexdigest()
