"""What each user may see and do.

No function here passes an anonymous user or its `pk` to a filter: Django reads None as IS NULL, which would match
every competition without organizers and every team without members.
"""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Prefetch, Q, QuerySet

from competition.models import Acceptance, Competition, Status, Submission, Team

AnyUser = User | AnonymousUser

CREATE_PERMISSION = "add_competition"
"""The codename of the permission to create competitions, which the site's owner grants."""
ACCEPT_TERMS = "Accept the competition's terms to download its data."
MAX_COMPARABLE_SUBMISSIONS = 200


def is_organizer(user: AnyUser, competition: Competition) -> bool:
    if not user.is_authenticated:
        return False
    return user.is_superuser or competition.organizers.filter(pk=user.pk).exists()


def get_visible_competitions(user: AnyUser | None) -> QuerySet[Competition]:
    """Return the published competitions, and the drafts that `user` organizes."""
    if user is None or not user.is_authenticated:
        return Competition.objects.filter(draft=False)
    if user.is_superuser:
        return Competition.objects.all()
    return Competition.objects.filter(Q(draft=False) | Q(pk__in=user.organized.values("pk")))


def may_create_competition(user: AnyUser) -> bool:
    return user.is_authenticated and user.has_perm(f"competition.{CREATE_PERMISSION}")


def may_reset_password(user: User, account: User) -> bool:
    """Return whether `user` may issue a password reset link for `account`.

    The link gives control of the account, so an organizer may reset only an account that has no rights elsewhere.
    """
    if user.is_superuser:
        return True
    if may_create_competition(account) or account.organized.exists():
        return False
    return account.memberships.exists() and not account.memberships.exclude(competition__organizers=user).exists()


def get_team(user: AnyUser, competition: Competition) -> Team | None:
    if not user.is_authenticated or (competition.draft and not is_organizer(user, competition)):
        return None
    return competition.teams.filter(memberships__user=user).first()


def get_acceptance(user: AnyUser, competition: Competition) -> Acceptance | None:
    """Return the record that `user` has accepted the competition's terms, if there is one."""
    if not user.is_authenticated:
        return None
    return competition.acceptances.filter(user=user).first()


def get_team_submissions(team: Team) -> QuerySet[Submission]:
    """Return the team's submissions, prefetching all that a list of them shows."""
    return team.submissions.prefetch_related("phase", "results", Prefetch("test_set", team.competition.get_test_sets()))


def may_download_upload(user: AnyUser, submission: Submission) -> bool:
    """Return whether `user` may download the uploaded file. It stays private, as it may hold more than the entry."""
    competition = submission.test_set.competition
    return get_team(user, competition) == submission.team or is_organizer(user, competition)


def may_see_submission(user: AnyUser, submission: Submission) -> bool:
    if submission.entry and entries_are_published(submission.test_set.competition):
        return True
    return may_download_upload(user, submission)


def entries_are_published(competition: Competition) -> bool:
    return competition.revealed and competition.publish_submissions


def get_comparable_submissions(
    submission: Submission, user_team: Team | None, user_is_organizer: bool
) -> QuerySet[Submission, tuple[int, str, str]]:
    """Return the id, team name and system of the latest submissions that a user may compare with `submission`."""
    competition = submission.test_set.competition
    is_visible = Q(pk__in=[])
    if user_team:
        is_visible |= Q(team=user_team)
    if entries_are_published(competition) or user_is_organizer:
        is_visible |= ~Q(entry="")
    submissions = submission.test_set.submissions.filter(is_visible, status=Status.SCORED).exclude(pk=submission.pk)
    return submissions.reverse().values_list("id", "team__name", "system")[:MAX_COMPARABLE_SUBMISSIONS]


def get_download_restriction(competition: Competition, requester: AnyUser | Team | None) -> str | None:
    """Return why `requester` may not download the data, or None. A request with an API token is made by a team."""
    if not competition.terms and not competition.approves_teams:
        return None
    team = None
    has_accepted_terms = False
    if isinstance(requester, Team):
        team = requester
        members = team.memberships.values("user")
        # A team without members was made by the organizers.
        has_accepted_terms = not members.exists() or competition.acceptances.filter(user__in=members).exists()
    elif requester is not None:
        if is_organizer(requester, competition):
            return None
        team = get_team(requester, competition)
        has_accepted_terms = get_acceptance(requester, competition) is not None

    if competition.terms and not has_accepted_terms:
        return ACCEPT_TERMS
    is_approved = team is not None and team.approved
    if competition.approves_teams and not competition.revealed and not is_approved:
        return "The data is for teams that the organizers have approved."
    return None
