from django.db import models

from competition.models.jobs import AnalysisStatus, Job
from competition.models.submissions import Result


class FinalRun(Job):
    """Running a scoring program on the final subset, whose scores `result` lacks. It is deleted when it succeeds.

    Its outcome and its duration depend on final gold, so only organizers may see anything of it.
    """

    RUNNING_STATUS = AnalysisStatus.RUNNING

    status = models.CharField(max_length=10, choices=AnalysisStatus, default=AnalysisStatus.QUEUED, db_index=True)
    result = models.OneToOneField(Result, models.CASCADE, related_name="final_run")
    error_message = models.TextField(blank=True, help_text="How the program failed, with its output.")
    waived = models.BooleanField(default=False, help_text="It failed, and the reveal may go ahead without it.")

    def __str__(self) -> str:
        return f"Final run {self.pk}"
