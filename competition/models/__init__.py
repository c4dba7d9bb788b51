"""Competition -> phases and tracks -> test sets -> gold; team -> submissions -> results; releases."""

from competition.models.analyses import CategoryScores, ErrorAnalysis, LeaderboardStatistics, StatisticsJob
from competition.models.competitions import LANGUAGE_CODE_PATTERN, Competition, Phase, StoredFile, TestSet, Track
from competition.models.corrections import Correction, Rescoring
from competition.models.discarded_files import DiscardedFile
from competition.models.emails import OutgoingEmail
from competition.models.final_runs import FinalRun
from competition.models.gold import Gold, Subset
from competition.models.idempotency import IdempotencyRecord
from competition.models.jobs import AnalysisStatus, EmailStatus, Job, QueueName, RescoringStatus, Status
from competition.models.messages import Announcement, AuditEvent, Page
from competition.models.overall import OverallStatistics
from competition.models.releases import Release, Snapshot
from competition.models.submissions import Result, Role, Submission
from competition.models.teams import Acceptance, Extension, Membership, Team, Token

__all__ = [
    "LANGUAGE_CODE_PATTERN",
    "Acceptance",
    "AnalysisStatus",
    "Announcement",
    "AuditEvent",
    "CategoryScores",
    "Competition",
    "Correction",
    "DiscardedFile",
    "EmailStatus",
    "ErrorAnalysis",
    "Extension",
    "FinalRun",
    "Gold",
    "IdempotencyRecord",
    "Job",
    "LeaderboardStatistics",
    "Membership",
    "OutgoingEmail",
    "OverallStatistics",
    "Page",
    "Phase",
    "QueueName",
    "Release",
    "Rescoring",
    "RescoringStatus",
    "Result",
    "Role",
    "Snapshot",
    "StatisticsJob",
    "Status",
    "StoredFile",
    "Submission",
    "Subset",
    "Team",
    "TestSet",
    "Token",
    "Track",
]
