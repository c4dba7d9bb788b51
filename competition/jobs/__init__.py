"""What Celery does not provide: leases, attempt counts, the fair order between teams, and the sweeper.

The database row is the job, and a message only says that a queue has work. See "The queue" in docs/architecture.md.
"""
