"""The base class of the rows that workers process, and each job type's statuses."""

from typing import ClassVar, Self

from django.db import models

QUEUED = "queued"
FAILED = "failed"


class Status(models.TextChoices):
    """The status of a submission."""

    QUEUED = QUEUED
    SCORING = "scoring"
    SCORED = "scored"
    CHECKED = "checked"  # A check-only file that is valid.
    REJECTED = "rejected"  # The file is invalid.
    FAILED = FAILED  # A server error.


WAITING_STATUSES = (Status.QUEUED, Status.SCORING)


class RescoringStatus(models.TextChoices):
    QUEUED = QUEUED
    SCORING = "scoring"
    SCORED = "scored"
    REJECTED = "rejected"
    FAILED = FAILED


class AnalysisStatus(models.TextChoices):
    """The status of an error analysis or a statistics job."""

    QUEUED = QUEUED
    RUNNING = "running"
    DONE = "done"
    FAILED = FAILED


class EmailStatus(models.TextChoices):
    """The status of an outgoing email. A sent email is deleted."""

    QUEUED = QUEUED
    SENDING = "sending"
    FAILED = FAILED


class QueueName(models.TextChoices):
    """Each queue has its own worker processes, so that a long job never delays a quick one."""

    QUICK = "quick"
    SLOW = "slow"
    CHORES = "chores"


class JobQuerySet[JobT: Job](models.QuerySet[JobT]):
    def queued(self) -> Self:
        return self.filter(status=QUEUED)

    def running(self) -> Self:
        return self.filter(status=self.model.RUNNING_STATUS)

    def waiting(self) -> Self:
        """Return the jobs that are queued or running."""
        return self.filter(status__in=[QUEUED, self.model.RUNNING_STATUS])


class Job(models.Model):
    """A row that a worker processes under a lease; see `competition.jobs.leases`.

    A subclass overrides `status` with its own choices, which include QUEUED, FAILED and its RUNNING_STATUS.
    """

    RUNNING_STATUS: ClassVar[str]
    # Whether a failed job is queued again after a delay, because no organizer is asked to retry it.
    RETRIES_AFTER_FAILURE: ClassVar[bool] = False

    status = models.CharField(max_length=10, default=QUEUED, db_index=True)
    queue_name = models.CharField(max_length=10, choices=QueueName, default=QueueName.CHORES)
    attempts = models.PositiveSmallIntegerField(default=0)
    retry_at = models.DateTimeField(null=True, help_text="The job does not run again before this time.")
    lease_token = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(null=True)
    worker_id = models.UUIDField(null=True, help_text="The worker that renews the lease.")
    worker_pid = models.PositiveIntegerField(null=True, help_text="The process of that worker that runs the job.")
    stage = models.CharField(max_length=100, blank=True, help_text="The progress of a long job.")

    objects = JobQuerySet.as_manager()

    class Meta:
        abstract = True

    @property
    def waiting(self) -> bool:
        """Whether the job is queued or running."""
        return self.status in (QUEUED, self.RUNNING_STATUS)
