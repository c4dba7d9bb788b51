"""Manage teams and co-organizers."""

import io

from django.contrib import messages
from django.db.models import Count, Exists, OuterRef
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_safe

from competition import text, visibility
from competition.exports.teams import build_team_csv
from competition.forms.administration import ExtensionForm
from competition.forms.teams import AffiliationForm
from competition.models import Competition, Membership, Submission, Team
from competition.services import accounts, administration, entry_links, extensions, team_removal, teams
from competition.services.confirmations import get_version, require_version
from competition.views.accounts import show_reset_link
from competition.views.base import (
    AuthenticatedRequest,
    paginate,
    parse_id,
    render_competition_page,
    report_errors_as_messages,
)
from competition.views.organizer.decorators import organizer_required
from competition.views.submission_table import get_submission_table_context

TEAMS_PER_PAGE = 100
SUBMISSIONS_PER_PAGE = 50


@organizer_required
def manage_teams(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    if request.method == "POST":
        with report_errors_as_messages(request):
            _perform_list_action(request, competition)
        is_still_organizer = visibility.is_organizer(request.user, competition)
        return redirect(request.get_full_path() if is_still_organizer else "home")

    query = text.casefold_name(text.normalize_text(request.GET.get("q", "")))
    matches = competition.teams.filter(casefolded_name__contains=query).annotate(submission_count=Count("submissions"))
    quota_submissions = Submission.objects.filter(team_removal.SPENDS_QUOTA, team=OuterRef("pk"))
    matches = matches.annotate(has_spent_quota=Exists(quota_submissions))
    matches = matches.order_by("approved", "casefolded_name").prefetch_related("memberships__user", "extensions")
    page_obj = paginate(request, matches, TEAMS_PER_PAGE)
    team_rows = [(team, get_version(team)) for team in page_obj]
    return render_competition_page(
        request, competition, "organizer/team_list.html", page_obj=page_obj, team_rows=team_rows
    )


def _perform_list_action(request: AuthenticatedRequest, competition: Competition) -> None:
    name = request.POST.get("name", "")
    match request.POST.get("action"):
        case "add-team":
            team, token = administration.add_team(competition, name, request.user)
            _show_token(request, team, token)
        case "approve":
            team = get_object_or_404(competition.teams, pk=parse_id(request.POST.get("id")))
            with require_version(competition, team, request.POST.get("version", "")):
                administration.approve_team(team, request.user)
            messages.success(request, f"The team {team} is approved.")
        case "remove-team":
            team = get_object_or_404(competition.teams, pk=parse_id(request.POST.get("id")))
            with require_version(competition, team, request.POST.get("version", "")):
                team_removal.remove_team(team, request.user)
            messages.success(request, f"The team {team} is removed. Its members can join or create another.")
        case "add-organizer":
            administration.add_organizer(competition, accounts.get_account(name), request.user)
        case "remove-organizer":
            administration.remove_organizer(competition, accounts.get_account(name), request.user)
        case _:
            raise Http404


@organizer_required
@require_safe
def export_teams(request: AuthenticatedRequest, competition: Competition) -> FileResponse:
    # With a byte-order mark, spreadsheets read the file as UTF-8.
    content = io.BytesIO(build_team_csv(competition).encode("utf-8-sig"))
    return FileResponse(content, as_attachment=True, filename=f"{competition.slug}-teams.csv")


@organizer_required
def manage_team(request: AuthenticatedRequest, competition: Competition, id: int) -> HttpResponse:
    team = get_object_or_404(competition.teams, pk=id)
    confirmed_version = request.POST.get("version", "")
    if request.method == "POST" and request.POST.get("action") != "extend":
        with report_errors_as_messages(request), require_version(competition, team, confirmed_version):
            _perform_team_action(request, team)
        return redirect(request.path)

    extension_forms = _build_extension_forms(request, competition, team)
    posted_form = next((form for form in extension_forms if form.is_bound), None)
    if request.method == "POST" and (posted_form is None or confirmed_version != get_version(team)):
        messages.error(request, "The team or the phase has changed since you opened the page, so nothing was done.")
        return redirect(request.path)
    if posted_form and posted_form.is_valid():
        with posted_form.report_errors(), require_version(competition, team, confirmed_version):
            extensions.grant_extension(team, posted_form.phase, actor=request.user, **posted_form.cleaned_data)
            return redirect(request.path)

    page_obj = paginate(request, visibility.get_team_submissions(team).reverse(), SUBMISSIONS_PER_PAGE)
    return render_competition_page(
        request,
        competition,
        "organizer/team_detail.html",
        posted_form.status if posted_form else 200,
        managed_team=team,
        version=get_version(team),
        extension_forms=extension_forms,
        affiliation_form=AffiliationForm(initial={"affiliation": team.affiliation}),
        has_links=entry_links.has_links(team),
        page_obj=page_obj,
        **get_submission_table_context(page_obj),
    )


def _build_extension_forms(request: AuthenticatedRequest, competition: Competition, team: Team) -> list[ExtensionForm]:
    """Return a form for each phase that can be extended or has been. That of the posted phase is bound."""
    extensions_by_phase = {extension.phase_id: extension for extension in team.extensions.all()}
    posted_phase_id = parse_id(request.POST.get("phase"))
    forms = []
    for phase in competition.phases.all():
        extension = extensions_by_phase.get(phase.pk)
        if extension or extensions.can_extend(competition, phase):
            form_data = request.POST if phase.pk == posted_phase_id else None
            forms.append(ExtensionForm(form_data, phase=phase, extension=extension))
    return forms


def _perform_team_action(request: AuthenticatedRequest, team: Team) -> None:
    match request.POST.get("action"):
        case "approve":
            administration.approve_team(team, request.user)
        case "baseline":
            administration.mark_baseline(team, True, request.user)
        case "no-baseline":
            administration.mark_baseline(team, False, request.user)
        case "disqualify":
            administration.disqualify_team(team, request.POST.get("reason", ""), request.user)
        case "reinstate":
            administration.reinstate_team(team, request.user)
        case "set-affiliation":
            teams.set_affiliation(team, request.POST.get("affiliation", ""), request.user)
            messages.success(request, "The affiliation is saved.")
        case "remove-links":
            entry_links.remove_team_links(team, request.user)
            messages.success(request, "The links are removed.")
        case "reset":
            show_reset_link(request, _get_posted_membership(request, team).user)
        case "remove-member":
            administration.remove_member(_get_posted_membership(request, team), request.user)
        case "issue-token":
            _show_token(request, team, administration.issue_team_token(team, request.user))
        case "revoke-tokens":
            administration.revoke_tokens(team, request.user)
        case "remove-extension":
            phase = get_object_or_404(team.competition.phases, pk=parse_id(request.POST.get("phase")))
            extensions.remove_extension(team, phase, request.user)
        case _:
            raise Http404


def _get_posted_membership(request: AuthenticatedRequest, team: Team) -> Membership:
    return get_object_or_404(team.memberships, pk=parse_id(request.POST.get("member")))


def _show_token(request: AuthenticatedRequest, team: Team, token: str) -> None:
    messages.success(request, f"The API token of {team}, which is shown only once: {token}")
