"""Queues and sends email. Every email is a job, so a slow or unreachable mail server delays no request."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMessage, send_mail
from django.core.mail.backends.base import BaseEmailBackend
from django.db.models import Q, QuerySet
from django.utils import timezone

from competition import text, visibility
from competition.jobs import leases
from competition.jobs.dispatch import notify_workers
from competition.models import Competition, EmailStatus, OutgoingEmail, QueueName, Submission

logger = logging.getLogger(__name__)

SMTP_MAILER = "smtp"
MIN_RETRY_DELAY = timedelta(seconds=5)
MAX_RETRY_DELAY = timedelta(hours=1)
RETRY_PERIOD = timedelta(days=1)
FAILED_EMAIL_RETENTION = timedelta(days=30)
MAX_ERROR_LENGTH = 300


class QueueBackend(BaseEmailBackend):
    """The default mailer. It queues the plain text of each message, such as allauth's password reset."""

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        outgoing_emails = []
        for message in email_messages:
            subject = str(message.subject)
            body = str(message.body)
            for address in message.recipients():
                outgoing_emails.append(OutgoingEmail(address=address, subject=subject, body=body))
        _queue_emails(outgoing_emails)
        return len(email_messages)


def notify_upload_finished(submission: Submission) -> None:
    """Email the team once all the submissions of the same upload in the same queue have ended."""
    if not settings.SENDS_MAIL:
        return
    team = submission.team
    siblings = visibility.get_team_submissions(team).filter(
        pk__in=submission.get_upload_siblings(), queue_name=submission.queue_name
    )
    if any(sibling.waiting for sibling in siblings):
        return
    statuses = sorted({sibling.get_status_display().lower() for sibling in siblings})
    subject = f"{team.competition}: {submission.system} was {' and '.join(statuses)}"
    body = "\n\n".join(_describe_submission(sibling) for sibling in siblings)
    _notify_users(team.competition, User.objects.filter(memberships__team=team), subject, body)


def _describe_submission(submission: Submission) -> str:
    lines = [f"{submission.test_set}: {submission.get_status_display().lower()}"]
    if submission.error_message:
        lines.append(submission.error_message)
    metric = submission.test_set.gold.ranking[0]
    scores = visibility.get_scores(submission)
    for subset in scores.by_subset:
        lines.append(f"{metric.title} on the {subset} subset: {scores.format_value(subset, metric)}")
    lines.extend(submission.warnings)
    lines.append(settings.SITE_URL + submission.get_absolute_url())
    return "\n".join(lines)


def notify_release(competition: Competition, reason: str) -> None:
    """Email all participants about the final results, or about corrected results if there is a `reason`."""
    if not settings.SENDS_MAIL:
        return
    if reason:
        subject = f"{competition}: corrected results"
        summary = f"The results have been corrected: {reason}"
    else:
        subject = f"{competition}: final results"
        summary = "The final results are published."
    body = f"{summary}\n{settings.SITE_URL}{competition.get_absolute_url()}"
    _notify_users(competition, User.objects.filter(memberships__competition=competition), subject, body)


def _notify_users(competition: Competition, users: QuerySet[User], subject: str, body: str) -> None:
    """Queue an email to each of `users` who has a verified address."""
    recipients = users.filter(emailaddress__verified=True, emailaddress__primary=True)
    subject = text.normalize_text(subject)
    _queue_emails(
        [OutgoingEmail(competition=competition, recipient=user, subject=subject, body=body) for user in recipients]
    )


def _queue_emails(outgoing_emails: list[OutgoingEmail]) -> None:
    if outgoing_emails:
        OutgoingEmail.objects.bulk_create(outgoing_emails)
        notify_workers(QueueName.CHORES)


def send_email(email: OutgoingEmail) -> None:
    """Send the claimed `email` and delete it, or schedule a retry if the mail server does not accept it."""
    address = email.address or email.recipient.email  # type: ignore[union-attr]
    try:
        send_mail(email.subject, email.body, None, [address], using=SMTP_MAILER)
    except OSError as error:  # This includes smtplib's and ssl's exceptions.
        logger.warning("%s could not be sent: %r", email, error)
        _schedule_retry(email, str(error)[:MAX_ERROR_LENGTH] or type(error).__name__)
    else:
        leases.get_leased_row(email).delete()
    expiry_time = timezone.now() - FAILED_EMAIL_RETENTION
    OutgoingEmail.objects.filter(status=EmailStatus.FAILED, created_at__lt=expiry_time).delete()


def _schedule_retry(email: OutgoingEmail, error_message: str) -> None:
    """Retry after a delay equal to the email's age, which doubles each time, or fail it after RETRY_PERIOD."""
    now = timezone.now()
    age = now - email.created_at
    error_message = text.normalize_text(error_message)
    if age >= RETRY_PERIOD:
        leases.finish_job(email, EmailStatus.FAILED, error_message=error_message)
        return
    delay = min(max(age, MIN_RETRY_DELAY), MAX_RETRY_DELAY)
    leases.finish_job(email, EmailStatus.QUEUED, error_message=error_message, attempts=0, retry_at=now + delay)


def get_undelivered_emails(competition: Competition, user: User) -> QuerySet[OutgoingEmail]:
    """Return the emails of `competition` that have failed or are being retried, newest first.

    The site's owner also sees those about accounts, which belong to no competition.
    """
    is_visible = Q(competition=competition)
    if user.is_superuser:
        is_visible |= Q(competition=None)
    has_error = Q(status=EmailStatus.FAILED) | ~Q(error_message="")
    return OutgoingEmail.objects.filter(is_visible, has_error).select_related("recipient").order_by("-id")
