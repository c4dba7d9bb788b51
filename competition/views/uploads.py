"""The upload form, and the page that lists the submissions made from one upload."""

from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST, require_safe

from competition import visibility
from competition.forms.submissions import UploadForm
from competition.middleware import get_arrival_time
from competition.models import Role, Submission
from competition.selectors import get_competition_or_404
from competition.services import checked_uploads, entries, quotas
from competition.services.submissions import create_submissions
from competition.views.base import (
    AuthenticatedRequest,
    render_competition_page,
    report_errors_as_messages,
)
from competition.views.submission_table import get_submission_table_context
from scoring.errors import format_count

ROLES_BY_ACTION = {"primary": Role.PRIMARY, "contrastive": Role.CONTRASTIVE, "unchoose": None}


@login_required
def upload_file(request: AuthenticatedRequest, slug: str) -> HttpResponse:
    """Show the upload form, and on POST queue the file's submissions and redirect to their page."""
    competition = get_competition_or_404(slug, request.user)
    team = visibility.get_team(request.user, competition)
    if team is None:
        return redirect("team", slug)
    team_quotas, closed_reason = quotas.get_team_quotas(team, get_arrival_time(request))
    if closed_reason:
        status = HTTPStatus.FORBIDDEN if request.method == "POST" else HTTPStatus.OK
        return render_competition_page(request, competition, "access_denied.html", status, reason=closed_reason)

    form = UploadForm(competition, team_quotas, request.POST or None, request.FILES or None, initial=request.GET.dict())
    if form.is_valid():
        with form.report_errors():
            submissions = create_submissions(team, form.build_upload(get_arrival_time(request)))
            return redirect(submissions[0].get_upload_url())
    return render_competition_page(request, competition, "submit.html", form.status, form=form, quotas=team_quotas)


@require_POST
@login_required
def submit_checked_upload(request: AuthenticatedRequest, submission_id: int) -> HttpResponse:
    """Submit the file of the check-only submission `submission_id`."""
    check = _get_team_submission_or_404(request, submission_id)
    with report_errors_as_messages(request):
        submissions = checked_uploads.submit_checked_upload(check, get_arrival_time(request))
        return redirect(submissions[0].get_upload_url())
    return redirect(check.get_upload_url())


def get_check_context(submission: Submission) -> dict[str, Any]:
    """Return the context of partials/check_outcome.html, for a member of the submission's team."""
    if not submission.check_only:
        return {}
    return {
        "passed_checks": checked_uploads.get_passed_checks(submission),
        "resulting_submission": checked_uploads.find_resulting_submission(submission),
    }


@require_safe
@login_required
def show_upload(request: AuthenticatedRequest, submission_id: int) -> HttpResponse:
    """Show the status of each submission that was made from the same upload as `submission_id`."""
    submission = _get_team_submission_or_404(request, submission_id)
    siblings = visibility.get_team_submissions(submission.team).filter(pk__in=submission.get_upload_siblings())
    eligible_siblings = entries.get_eligible_siblings(submission)
    has_roles = entries.is_changeable(submission) and not submission.phase.post_evaluation
    return render_competition_page(
        request,
        submission.team.competition,
        "upload.html",
        submission=submission,
        may_choose_role=has_roles and bool(eligible_siblings),
        chosen_roles=sorted({sibling.chosen_role for sibling in eligible_siblings}),
        **get_check_context(submission),
        **get_submission_table_context(siblings),
    )


@require_POST
@login_required
def update_upload_role(request: AuthenticatedRequest, submission_id: int) -> HttpResponse:
    """Set the role in every language of an upload. The POST parameter `action` names the button that was pressed."""
    submission = _get_team_submission_or_404(request, submission_id)
    if request.POST.get("action") not in ROLES_BY_ACTION:
        raise Http404
    role = ROLES_BY_ACTION[request.POST["action"]]
    if role == Role.CONTRASTIVE and entries.is_changeable(submission) and "confirmed" not in request.POST:
        test_sets = []
        for sibling in entries.get_eligible_siblings(submission):
            test_sets += entries.get_test_sets_losing_rank(sibling)
        if test_sets:
            competition = submission.team.competition
            return render_competition_page(
                request, competition, "confirm_contrastive.html", submission=submission, test_sets=test_sets
            )
    with report_errors_as_messages(request):
        siblings = entries.set_upload_role(submission, role)
        languages = format_count(len(siblings), "language")
        outcome = f"This upload is {role}" if role else "The choice is undone"
        messages.success(request, f"{outcome} in {languages}.")
    return redirect("upload", submission.pk)


def _get_team_submission_or_404(request: AuthenticatedRequest, submission_id: int) -> Submission:
    submission = get_object_or_404(Submission, pk=submission_id)
    if visibility.get_team(request.user, submission.team.competition) != submission.team:
        raise Http404
    return submission
