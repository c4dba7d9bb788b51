"""Optimistic locking for organizers' forms.

A form that confirms something carries the version of what its page showed. If that has changed by the time the form
is sent, the action is rejected. A version is a hash of the relevant state, so a reused id does not match either.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction

from competition.exceptions import NotAllowed
from competition.models import Announcement, Competition, Extension, Submission, Team

type Confirmable = Competition | Team | Submission | Announcement


def get_version(subject: Confirmable) -> str:
    return hashlib.sha256(repr(_get_state(subject)).encode()).hexdigest()[:16]


@contextmanager
def require_version(competition: Competition, subject: Confirmable, confirmed_version: str) -> Iterator[None]:
    """Run the block under the competition's lock, or raise `NotAllowed` if `subject` is at another version."""
    with transaction.atomic():
        competition.lock()
        current = type(subject).objects.filter(pk=subject.pk).first()
        if current is None or get_version(current) != confirmed_version:
            noun = subject._meta.verbose_name
            raise NotAllowed(f"The {noun} has changed since you opened the page, so nothing was done. Check it again.")
        yield


def _get_state(subject: Confirmable) -> list[Any]:
    """Return the values that a page about `subject` shows, or that decide what an action on it does."""
    match subject:
        case Competition():
            extensions = Extension.objects.filter(phase__competition=subject).order_by("team", "phase")
            pending_corrections = subject.corrections.filter(applied=False)
            return [
                subject.closed_at,
                sorted(subject.get_file_keys().items()),
                [test_set.gold.salt for test_set in subject.get_test_sets()],
                list(extensions.values_list("team", "phase", "closes")),
                list(pending_corrections.values_list("version", flat=True)),
            ]
        case Team():
            return [
                subject.name,
                subject.baseline,
                subject.disqualified,
                subject.competition.revealed,  # After the reveal, a change of standing publishes a release.
                [(membership.pk, membership.user.username) for membership in subject.memberships.all()],
                sorted((item.phase_id, item.closes, item.uploads) for item in subject.extensions.all()),
            ]
        case Submission():
            return [subject.received_at, subject.file, subject.status, subject.waived, subject.withdrawn]
        case Announcement():
            return [subject.at, subject.text]
