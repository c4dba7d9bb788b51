"""Propose a correction of gold, preview it, and apply or discard it."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect

from competition.exceptions import NotAllowed
from competition.forms.files import CorrectionForm
from competition.models import Competition, Correction, RescoringStatus
from competition.services import correction_previews, corrections
from competition.views.base import AuthenticatedRequest, render_competition_page, report_errors_as_messages
from competition.views.organizer.decorators import organizer_required

MAX_LISTED_RESCORINGS = 10


@organizer_required
def manage_correction(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    if "action" in request.POST:
        with report_errors_as_messages(request):
            return _perform_action(request, competition)
        return redirect(request.path)

    pending_correction = corrections.get_pending_correction(competition)
    if pending_correction is None:
        return _propose_correction(request, competition)
    if request.method == "POST":
        messages.error(
            request, "Your file was not used, because this correction is pending. Apply or discard it first."
        )
        return redirect(request.path)
    return _render_correction(request, pending_correction, final=False)


def _propose_correction(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    paths = competition.get_file_keys().keys()
    form = CorrectionForm(request.POST or None, request.FILES or None, paths=paths)
    if form.is_valid():
        with form.report_errors():
            files = form.read_files(paths)
            corrections.propose_correction(competition, files, form.cleaned_data["reason"], request.user, isolate=True)
            return redirect(request.path)
    return render_competition_page(
        request,
        competition,
        "organizer/correction_form.html",
        form.status,
        form=form,
        applied_corrections=competition.corrections.filter(applied=True).prefetch_related("golds__test_set__track"),
    )


def _perform_action(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    match request.POST["action"]:
        case "apply":
            correction = _get_confirmed_correction(request, competition)
            if corrections.approve_correction(correction, request.user, drop_items="drop_items" in request.POST):
                messages.success(request, "The correction is applied, and the leaderboards show the new scores.")
        case "discard":
            corrections.discard_correction(_get_confirmed_correction(request, competition), request.user)
            messages.success(request, "The correction is discarded.")
        case "preview-final":
            return _render_correction(request, _get_confirmed_correction(request, competition), final=True)
        case "rescore":
            corrections.propose_correction(competition, {}, corrections.RESCORING_REASON, request.user, isolate=True)
        case _:
            raise Http404
    return redirect(request.path)


def _get_confirmed_correction(request: AuthenticatedRequest, competition: Competition) -> Correction:
    """Return the pending correction, if it is the one that the posted form showed."""
    correction = corrections.get_pending_correction(competition)
    if correction is None or correction.version != request.POST.get("version"):
        raise NotAllowed("The correction on your page has been applied or discarded meanwhile, so nothing was done.")
    return correction


def _render_correction(request: AuthenticatedRequest, correction: Correction, final: bool) -> HttpResponse:
    rescorings = correction.get_rescorings()
    subset_changes = correction_previews.get_subset_changes(correction)
    leaderboard_changes = []
    if correction.is_ready():
        leaderboard_changes = correction_previews.preview_leaderboards(correction, request.user, final)
    return render_competition_page(
        request,
        correction.competition,
        "organizer/correction_preview.html",
        correction=correction,
        subset_changes=subset_changes,
        drops_items=any(change.dropped_count for change in subset_changes),
        leaderboard_changes=leaderboard_changes,
        rescoring_count=rescorings.count(),
        waiting_count=rescorings.waiting().count(),
        failed_count=rescorings.filter(status=RescoringStatus.FAILED).count(),
        rejected_rescorings=rescorings.filter(status=RescoringStatus.REJECTED)[:MAX_LISTED_RESCORINGS],
        unreadable_rescorings=correction.get_unreadable_rescorings(),
    )
