"""A participant's team page, and creating or joining a team."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from competition import visibility
from competition.forms.teams import AffiliationForm, CreateTeamForm, JoinTeamForm
from competition.models import Competition, Team
from competition.selectors import get_competition_or_404
from competition.services import quotas, team_removal, teams
from competition.views.base import (
    AuthenticatedRequest,
    UserRequest,
    paginate,
    parse_id,
    render_competition_page,
    report_errors_as_messages,
)
from competition.views.submission_table import get_submission_table_context

SUBMISSIONS_PER_PAGE = 25


@login_required
@never_cache
def manage_team(request: AuthenticatedRequest, slug: str) -> HttpResponse:
    """Show the user's team and handle its forms. A user without a team gets the form that creates one."""
    competition = get_competition_or_404(slug, request.user)
    team = visibility.get_team(request.user, competition)
    if team is None:
        return _create_team(request, competition)
    if request.method == "POST":
        return _update_team(request, competition, team)
    return _render_team(request, competition, team, AffiliationForm(initial={"affiliation": team.affiliation}))


def _render_team(
    request: AuthenticatedRequest, competition: Competition, team: Team, form: AffiliationForm
) -> HttpResponse:
    page_obj = paginate(request, visibility.get_team_submissions(team).reverse(), SUBMISSIONS_PER_PAGE)
    team_quotas, closed_reason = quotas.get_team_quotas(team, timezone.now())
    return render_competition_page(
        request,
        competition,
        "team.html",
        form.status,
        team=team,
        form=form,
        page_obj=page_obj,
        quotas=team_quotas,
        closed_reason=closed_reason,
        members=team.memberships.values_list("user__username", flat=True),
        may_leave=not team_removal.has_spent_quota(team),
        **get_submission_table_context(page_obj),
    )


def _update_team(request: AuthenticatedRequest, competition: Competition, team: Team) -> HttpResponse:
    with report_errors_as_messages(request):
        match request.POST.get("action"):
            case "new-token":
                return render_competition_page(
                    request,
                    competition,
                    "token.html",
                    token=teams.issue_token(team, request.user),
                    example_test_set=competition.get_test_sets().first(),
                )
            case "revoke-token":
                if teams.revoke_token(team, parse_id(request.POST.get("token"))):
                    messages.success(request, "The token is revoked.")
            case "renew-invitation":
                teams.renew_invitation(team)
                messages.success(request, "The invitation link is replaced. The old one no longer works.")
            case "set-affiliation":
                return _update_affiliation(request, competition, team)
            case "leave":
                team_removal.leave_team(team, request.user)
                messages.success(request, f"You have left the team {team}.")
            case _:
                raise Http404
    return redirect("team", competition.slug)


def _update_affiliation(request: AuthenticatedRequest, competition: Competition, team: Team) -> HttpResponse:
    form = AffiliationForm(request.POST)
    if form.is_valid():
        with form.report_errors():
            teams.set_affiliation(team, form.cleaned_data["affiliation"])
            messages.success(request, "The affiliation is saved.")
            return redirect("team", competition.slug)
    return _render_team(request, competition, team, form)


def _create_team(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    if "action" in request.POST:
        # A form of the team page, from a user who is not a member.
        raise Http404
    if competition.draft:
        return render_competition_page(request, competition, "trial_join.html")
    form = CreateTeamForm(competition, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with form.report_errors():
            teams.create_team(competition, form.cleaned_data["name"], request.user, form.cleaned_data["affiliation"])
            if competition.terms:
                teams.accept_terms(competition, request.user)
            return redirect("team" if competition.approves_teams else "submit", competition.slug)
    return render_competition_page(request, competition, "team_join.html", form.status, form=form)


@never_cache
def accept_invitation(request: UserRequest, key: str) -> HttpResponse:
    """Show the form that joins the team with the invitation `key`. An anonymous user is told to sign in first."""
    inviting_team = Team.objects.filter(invitation=key).first()
    if inviting_team is None:
        return render(request, "invitation_expired.html", status=404)
    competition = get_competition_or_404(inviting_team.competition.slug, request.user)
    if not request.user.is_authenticated:
        return render_competition_page(request, competition, "team_join.html", inviting_team=inviting_team)
    if visibility.get_team(request.user, competition) == inviting_team:
        return redirect("team", competition.slug)
    form = JoinTeamForm(competition, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with form.report_errors():
            teams.join_team(inviting_team, request.user)
            if competition.terms:
                teams.accept_terms(competition, request.user)
            messages.success(request, f"You have joined the team {inviting_team}.")
            return redirect("team", competition.slug)
    return render_competition_page(
        request, competition, "team_join.html", form.status, form=form, inviting_team=inviting_team
    )
