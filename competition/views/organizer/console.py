"""The console with its queue and its actions, the preview of the final scores, and the audit log."""

from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from competition.exceptions import NotAllowed
from competition.forms.administration import ReopenForm
from competition.models import Competition, Submission
from competition.services import drafts, emails, final_runs, releases, reopening, stored_gold, trials
from competition.services.confirmations import get_version, require_version
from competition.text import format_utc_time
from competition.views.base import (
    AuthenticatedRequest,
    paginate,
    parse_id,
    render_competition_page,
    report_errors_as_messages,
)
from competition.views.organizer.decorators import organizer_required
from scoring import Refused

MAX_QUEUE_ROWS = 20
EVENTS_PER_PAGE = 100


@organizer_required
def show_console(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    if request.method == "POST":
        with report_errors_as_messages(request):
            return _perform_action(request, competition)
        return redirect(request.path)

    stored_gold.validate_stored_gold(competition, isolate=True)
    related_fields = ("team", "test_set__track", "test_set__phase")
    waiting_submissions = releases.get_waiting_submissions(competition).select_related(*related_fields)
    failures = releases.get_unresolved_failures(competition).select_related(*related_fields)
    final_errors = dict(final_runs.get_failed_runs(competition).values_list("result__submission", "error_message"))
    test_sets = competition.get_test_sets().annotate(submission_count=Count("submissions"))
    return render_competition_page(
        request,
        competition,
        "organizer/console.html",
        version=get_version(competition),
        test_sets=test_sets.order_by("track__position", "position"),
        test_sets_with_errors=stored_gold.get_test_sets_with_errors(competition),
        unapproved_team_count=competition.teams.filter(approved=False).count(),
        waiting_count=waiting_submissions.count(),
        final_run_count=final_runs.get_final_runs(competition).waiting().count(),
        queue=waiting_submissions.order_by("-status", "round_robin_position", "id")[:MAX_QUEUE_ROWS],
        failure_rows=[
            (submission, get_version(submission), final_errors.get(submission.pk)) for submission in failures
        ],
        undelivered_emails=emails.get_undelivered_emails(competition, request.user),
        has_open_phase=releases.has_open_phase(competition),
        trial_submission_count=Submission.objects.filter(team__competition=competition, team__is_trial=True).count(),
        **_get_reopening_context(competition),
    )


def _get_reopening_context(competition: Competition) -> dict[str, Any]:
    if not reopening.can_reopen(competition):
        return {}
    return {"last_phase": reopening.get_last_phase(competition), "reopen_form": ReopenForm(), "now": timezone.now()}


def _perform_action(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    version = request.POST.get("version", "")
    match request.POST.get("action"):
        case "publish":
            with require_version(competition, competition, version):
                drafts.publish_draft(competition, request.user)
            messages.success(request, "The competition is published.")
        case "try":
            trials.join_trial(competition, request.user)
            return redirect("submit", competition.slug)
        case "clear-trial":
            trials.clear_trial(competition, request.user)
            messages.success(request, "The trial has no submissions now.")
        case "rename":
            with require_version(competition, competition, version):
                slug = drafts.rename_draft(competition, request.POST.get("slug", ""), request.user).slug
            messages.success(request, f"The slug is now {slug}. If you keep a copy of the files, change it there too.")
            return redirect("console", slug)
        case "delete":
            if "confirmed" not in request.POST:
                raise NotAllowed("Deleting the draft cannot be undone. Confirm that you want it, with the checkbox.")
            with require_version(competition, competition, version):
                drafts.delete_draft(competition, request.user)
            messages.success(request, f"The draft {competition.title} is deleted.")
            return redirect("home")
        case "reopen":
            form = ReopenForm(request.POST)
            if not form.is_valid():
                raise Refused("Give the new deadline as a valid date and time.")
            with require_version(competition, competition, version):
                phase = reopening.reopen_competition(competition, form.cleaned_data["closes"], request.user)
            messages.success(request, f"Reopened. The {phase} phase closes on {format_utc_time(phase.closes)}.")
        case "reveal":
            if "confirmed" not in request.POST:
                raise NotAllowed("The reveal cannot be undone. Confirm that you want it, with the checkbox.")
            with require_version(competition, competition, version):
                is_published = releases.reveal_competition(competition, request.user, confirmed=True)
            if is_published:
                return redirect(competition)
        case "retry":
            submission = _get_posted_submission(request, competition)
            with require_version(competition, submission, version):
                releases.retry_submission(submission, request.user)
        case "waive":
            submission = _get_posted_submission(request, competition)
            with require_version(competition, submission, version):
                releases.waive_submission(submission, request.user)
        case _:
            raise Http404
    return redirect(request.path)


def _get_posted_submission(request: AuthenticatedRequest, competition: Competition) -> Submission:
    return get_object_or_404(Submission, team__competition=competition, pk=parse_id(request.POST.get("id")))


@organizer_required
@require_POST
def preview_final_results(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    leaderboards = releases.preview_final_leaderboards(competition, request.user)
    return render_competition_page(request, competition, "organizer/final_preview.html", leaderboards=leaderboards)


@organizer_required
@require_safe
def show_audit_log(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    page_obj = paginate(request, competition.events.all(), EVENTS_PER_PAGE)
    return render_competition_page(request, competition, "organizer/audit_log.html", page_obj=page_obj)
