"""When a team may upload, and how often."""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.db.models import Count, Q

from competition.exceptions import NotAllowed
from competition.models import Competition, Phase, Status, Submission, Team, TestSet
from scoring.errors import format_count, quote_text

NO_FREE_REJECTION_MESSAGE = "This counts as an upload, because your team has no free rejections by the program left."


@dataclass(frozen=True)
class SubmissionWindow:
    """A phase's deadline and limits for one team, including the team's extension."""

    phase: Phase
    closes: datetime
    max_submissions: int
    max_daily: int | None


@dataclass(frozen=True)
class Quota:
    """The uploads that a team has left for one test set."""

    test_set: TestSet
    window: SubmissionWindow
    remaining: int
    remaining_today: int | None

    @property
    def error_message(self) -> str | None:
        """Why the team cannot upload to the test set, or None if it can."""
        if not self.remaining:
            limit = format_count(self.window.max_submissions, "submission")
            return f"Your team has used its {limit} for {self.test_set} in the {self.window.phase} phase."
        if self.window.max_daily and not self.remaining_today:
            limit = format_count(self.window.max_daily, "submission")
            return f"Your team has used today's {limit} for {self.test_set}. Days are in UTC."
        return None


def get_windows(competition: Competition, team: Team) -> list[SubmissionWindow]:
    """Return the team's window for each phase, in chronological order."""
    extensions_by_phase = {extension.phase_id: extension for extension in team.extensions.all()}
    windows = []
    for phase in competition.phases.all():
        closes = phase.closes
        extra_uploads = 0
        if extension := extensions_by_phase.get(phase.pk):
            closes = max(closes, extension.closes or closes)
            extra_uploads = extension.uploads
        max_daily = phase.max_daily + extra_uploads if phase.max_daily else None
        windows.append(SubmissionWindow(phase, closes, phase.max_submissions + extra_uploads, max_daily))
    return windows


def get_open_windows(competition: Competition, team: Team, now: datetime) -> list[SubmissionWindow]:
    """Return the windows that are open at `now`, latest first. Raise `NotAllowed` with the reason if there is none.

    There are two while an extension reaches into the next phase. A draft's trial team ignores the dates.
    """
    if competition.draft and not competition.get_test_sets().exists():
        raise NotAllowed("The draft has no gold yet. Add it under Organize.")
    if competition.draft and team.is_trial:
        return [window for window in reversed(get_windows(competition, team)) if not window.phase.post_evaluation]
    if competition.draft:
        raise NotAllowed("The competition is a draft, and takes no submissions yet.")
    if not team.approved:
        raise NotAllowed("The organizers have not approved your team yet.")
    if team.disqualified:
        raise NotAllowed(f"Your team is disqualified: {team.disqualified}")

    unexpired_windows = [window for window in get_windows(competition, team) if now <= window.closes]
    if competition.closed_at:
        unexpired_windows = [window for window in unexpired_windows if window.phase.post_evaluation]
        if not unexpired_windows:
            raise NotAllowed("The competition is over, and takes no more submissions.")
    if not unexpired_windows:
        raise NotAllowed("The last phase has closed, so the competition takes no more submissions.")

    usable_windows = [
        window for window in unexpired_windows if competition.revealed or not window.phase.post_evaluation
    ]
    if not usable_windows:
        raise NotAllowed(f"The {unexpired_windows[0].phase} phase opens after the final results are revealed.")
    open_windows = [window for window in reversed(usable_windows) if window.phase.opens <= now]
    if not open_windows:
        next_opening = usable_windows[0].phase.opens
        raise NotAllowed(f"No phase is open. The next one opens on {next_opening:%Y-%m-%d at %H:%M} UTC.")
    return open_windows


def get_open_window(competition: Competition, team: Team, now: datetime, phase_name: str = "") -> SubmissionWindow:
    """Return the open window of the phase `phase_name`, or by default the latest open one."""
    for window in get_open_windows(competition, team, now):
        if phase_name in ("", window.phase.name):
            return window
    raise NotAllowed(f"No phase called {quote_text(phase_name)} is open.")


def get_quotas(team: Team, window: SubmissionWindow, test_sets: list[TestSet], now: datetime) -> list[Quota]:
    """Return the team's quota for each of `test_sets`. Checks, failures and free rejections do not count."""
    midnight = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    submissions = team.submissions.filter(phase=window.phase, check_only=False)
    submissions = submissions.exclude(status__in=[Status.REJECTED, Status.FAILED], rejection_costs_quota=False)
    usage_rows = submissions.order_by().values("test_set")
    usage_rows = usage_rows.annotate(total=Count("id"), today=Count("id", filter=Q(received_at__gte=midnight)))
    usage_by_test_set = {row["test_set"]: (row["total"], row["today"]) for row in usage_rows}

    quotas = []
    for test_set in test_sets:
        used, used_today = usage_by_test_set.get(test_set.pk, (0, 0))
        remaining = max(0, window.max_submissions - used)
        remaining_today = None
        if window.max_daily:
            remaining_today = min(remaining, max(0, window.max_daily - used_today))
        quotas.append(Quota(test_set, window, remaining, remaining_today))
    return quotas


def has_free_program_rejection(submission: Submission) -> bool:
    """Return whether a scoring program's rejection of `submission` is free.

    Each one can tell the team something about gold, so it gets only as many as it gets uploads.
    """
    team = submission.team
    window = next(window for window in get_windows(team.competition, team) if window.phase == submission.phase)
    rejections = team.submissions.filter(test_set=submission.test_set, phase=window.phase, rejected_by_program=True)
    return rejections.filter(rejection_costs_quota=False).count() < window.max_submissions


def get_team_quotas(team: Team, now: datetime) -> tuple[list[Quota], str | None]:
    """Return the team's quota for each test set that takes uploads, and the reason if it cannot upload at all."""
    try:
        windows = get_open_windows(team.competition, team, now)
    except NotAllowed as error:
        return [], str(error)
    quotas = []
    for window in windows:
        test_sets = [test_set for test_set in window.phase.get_test_sets() if not test_set.follows_id]
        quotas += get_quotas(team, window, test_sets, now)
    return quotas, None


def find_quota(team: Team, test_set: TestSet, now: datetime) -> Quota | None:
    """Return the team's quota for `test_set` in the latest open phase that takes uploads to it, if there is one."""
    try:
        windows = get_open_windows(team.competition, team, now)
    except NotAllowed:
        return None
    for window in windows:
        if test_set.phase_id == window.phase.test_set_phase_id and not test_set.follows_id:
            return get_quotas(team, window, [test_set], now)[0]
    return None
