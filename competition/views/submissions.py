"""The page of one submission, the comparison of two, and the forms that change a submission."""

from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_safe

from competition import selectors, storage, visibility
from competition.exceptions import UploadDeleted
from competition.forms.base import BaseForm
from competition.forms.submissions import DescriptionForm, LinksForm
from competition.models import AnalysisStatus, Role, Submission, Subset
from competition.services import entries, entry_links, error_analyses, quotas, retention
from competition.views.base import (
    AuthenticatedRequest,
    UserRequest,
    parse_id,
    render_competition_page,
    report_errors_as_messages,
)
from competition.views.score_tables import get_score_context
from competition.views.submission_table import is_long_wait
from competition.views.uploads import get_check_context
from scoring import Refused
from scoring.error_analysis import analyses, comparisons
from scoring.errors import format_count

MAX_SEARCH_LENGTH = 200


@require_safe
def show_submission(request: UserRequest, submission_id: int) -> HttpResponse:
    try:
        submission = selectors.get_visible_submission_or_404(request.user, submission_id)
    except Http404:
        return _deny_access(request)
    return _render_submission(request, submission)


def _render_submission(
    request: UserRequest | AuthenticatedRequest, submission: Submission, **rejected_forms: BaseForm
) -> HttpResponse:
    """Render the page. `rejected_forms` replace the unbound forms with the same names in the context."""
    competition = submission.test_set.competition
    team = visibility.get_team(request.user, competition)
    is_organizer = visibility.is_organizer(request.user, competition)
    context: dict[str, Any] = {"team": team, "is_organizer": is_organizer}
    context |= get_score_context(submission) | _get_error_analysis_context(request, submission)
    if team == submission.team:
        context |= _get_owner_context(submission) | get_check_context(submission)
    context["is_polled"] = submission.waiting or ("analysis" in context and context["analysis"].waiting)
    context["is_long_wait"] = is_long_wait([submission])
    status = HTTPStatus.OK.value
    for name, form in rejected_forms.items():
        context |= {name: form, "has_rejected_form": True}
        status = form.status
    if submission.program_output and visibility.may_download_upload(request.user, submission):
        context["may_see_program_output"] = not visibility.get_download_restriction(competition, request.user)
    if visibility.get_comparable_subsets(submission):
        candidates = visibility.get_comparable_submissions(submission, team, is_organizer)
        context["comparison_choices"] = [(str(pk), f"{name}: {system} ({pk})") for pk, name, system in candidates]
    return render_competition_page(request, competition, "submission.html", status, submission=submission, **context)


def _deny_access(request: UserRequest) -> HttpResponse:
    """Redirect an anonymous user to sign in, and raise `Http404` for others, whether or not the submission exists."""
    if request.user.is_authenticated:
        raise Http404
    return redirect_to_login(request.get_full_path())


def _get_owner_context(submission: Submission) -> dict[str, Any]:
    """Return the context that only members of the submission's team get."""
    test_set = submission.test_set
    siblings = list(submission.get_upload_siblings().select_related("test_set__track", "test_set__phase"))
    derived_submissions = [sibling for sibling in siblings if sibling.parent_id == submission.pk]
    return {
        "is_own": True,
        "may_change": entries.is_changeable(submission) and not submission.withdrawn,
        "links_form": LinksForm(submission),
        "description_form": DescriptionForm(test_set.competition, initial=DescriptionForm.get_initial_data(submission)),
        "quota": quotas.find_quota(submission.team, test_set, timezone.now()),
        "upload_siblings": siblings,
        "chosen_primary_id": _find_chosen_primary_id(submission),
        "derived_submissions": [derived for derived in derived_submissions if not derived.withdrawn],
    }


def _find_chosen_primary_id(submission: Submission) -> int | None:
    primaries = Submission.objects.filter(team=submission.team_id, test_set=submission.test_set_id, role=Role.PRIMARY)
    return primaries.values_list("id", flat=True).first()


def _get_error_analysis_context(request: UserRequest | AuthenticatedRequest, submission: Submission) -> dict[str, Any]:
    subsets = visibility.get_itemized_subsets(request.user, submission)
    if not subsets:
        competition = submission.test_set.competition
        return {"download_restriction": visibility.get_download_restriction(competition, request.user)}
    subset = _get_requested_subset(request, subsets)
    search_text = request.GET.get("q", "")[:MAX_SEARCH_LENGTH]
    page_number = parse_id(request.GET.get("page")) or 1

    def build_page_url(number: int) -> str:
        return f"?{urlencode({'subset': subset, 'q': search_text, 'page': number})}"

    analysis = error_analyses.request_error_analysis(submission, subset)
    html = ""
    if analysis.status == AnalysisStatus.DONE:
        stored_analysis = storage.read_bytes(analysis.file)
        html = analyses.render_analysis(stored_analysis, page_number, search_text, build_page_url, {"subset": subset})
    return {"subsets": subsets, "subset": subset, "analysis": analysis, "analysis_html": mark_safe(html)}


def _get_requested_subset(request: HttpRequest, allowed_subsets: list[Subset]) -> Subset:
    subset = request.GET.get("subset", allowed_subsets[0])
    if subset not in allowed_subsets:
        raise Http404
    return Subset(subset)


@require_safe
def compare_submissions(request: UserRequest, submission_id: int) -> HttpResponse:
    """Compare a submission with the one that the query parameter `with` names."""
    try:
        submission = selectors.get_visible_submission_or_404(request.user, submission_id)
        other = selectors.get_visible_submission_or_404(request.user, parse_id(request.GET.get("with")))
    except Http404:
        return _deny_access(request)
    other_subsets = visibility.get_comparable_subsets(other)
    subsets = [subset for subset in visibility.get_comparable_subsets(submission) if subset in other_subsets]
    if submission.test_set != other.test_set or not subsets:
        raise Http404
    subset = _get_requested_subset(request, subsets)
    is_itemized = subset in visibility.get_itemized_subsets(request.user, submission)
    page_number = parse_id(request.GET.get("page")) or 1

    def build_page_url(number: int) -> str:
        return f"?{urlencode({'with': other.pk, 'subset': subset, 'page': number})}"

    analysis = error_analyses.request_error_analysis(submission, subset, other, is_itemized)
    html = ""
    if analysis.status == AnalysisStatus.DONE:
        html = comparisons.render_comparison(storage.read_bytes(analysis.file), page_number, build_page_url)
    return render_competition_page(
        request,
        submission.test_set.competition,
        "comparison.html",
        submission=submission,
        other=other,
        subsets=subsets,
        subset=subset,
        analysis=analysis,
        analysis_html=mark_safe(html),
    )


@require_safe
def download_upload(request: UserRequest, submission_id: int) -> HttpResponseBase:
    submission = selectors.get_visible_submission_or_404(request.user, submission_id)
    if not visibility.may_download_upload(request.user, submission):
        raise Http404
    try:
        retention.validate_file_is_retained(submission)
    except UploadDeleted as error:
        competition = submission.test_set.competition
        return render_competition_page(request, competition, "access_denied.html", error.status, reason=error)
    return storage.build_download_response(submission.file, submission.filename)


@login_required
def update_submission(request: AuthenticatedRequest, submission_id: int) -> HttpResponse:
    """Handle the forms on a submission's page. The POST parameter `action` names the button that was pressed."""
    submission = selectors.get_visible_submission_or_404(request.user, submission_id)
    competition = submission.test_set.competition
    if visibility.get_team(request.user, competition) != submission.team:
        raise Http404
    if request.method != "POST":  # A relative link on the page of a rejected form.
        return redirect(f"{submission.get_absolute_url()}?{request.GET.urlencode()}")
    with report_errors_as_messages(request):
        match request.POST.get("action"):
            case "primary":
                _make_primary(request, submission)
            case "contrastive":
                test_sets = entries.get_test_sets_losing_rank(submission)
                if test_sets and entries.is_changeable(submission) and "confirmed" not in request.POST:
                    return render_competition_page(
                        request, competition, "confirm_contrastive.html", submission=submission, test_sets=test_sets
                    )
                entries.set_role(submission, Role.CONTRASTIVE)
                messages.success(request, f"{submission} is now contrastive: it is shown, but takes no rank.")
            case "unchoose":
                entries.set_role(submission, None)
                messages.success(request, f"The choice for {submission.system} is undone.")
            case "withdraw":
                _withdraw_submission(request, submission)
            case "describe":
                return _update_description(request, submission)
            case "set-links":
                return _update_links(request, submission)
            case _:
                raise Http404
    return redirect(submission)


def _make_primary(request: AuthenticatedRequest, submission: Submission) -> None:
    entries.set_role(submission, Role.PRIMARY)
    messages.success(request, f"{submission} is now your primary entry.")
    for primary in entries.get_overriding_primaries(submission):
        messages.info(request, f"{primary} remains your primary entry for {primary.test_set}, as your team chose.")


def _withdraw_submission(request: AuthenticatedRequest, submission: Submission) -> None:
    withdrawn_submissions = [submission, *entries.withdraw_submission(submission)]
    names = "; ".join(f"{withdrawn} ({withdrawn.test_set})" for withdrawn in withdrawn_submissions)
    messages.success(request, f"Withdrawn: {names}.")
    for derived in submission.derived_submissions.filter(withdrawn=False):
        messages.info(request, f"{derived} remains a {derived.role} entry for {derived.test_set}, as your team chose.")


def _update_description(request: AuthenticatedRequest, submission: Submission) -> HttpResponse:
    form = DescriptionForm(submission.test_set.competition, request.POST)
    if form.is_valid():
        with form.report_errors():
            values = form.cleaned_data
            entries.update_description(submission, values["system"], values["description"], form.get_conditions())
            messages.success(request, "The description is saved.")
            return redirect(submission)
    if not entries.is_changeable(submission) or submission.withdrawn:  # The page would not show the form.
        raise Refused(" ".join(str(error) for errors in form.errors.values() for error in errors))
    return _render_submission(request, submission, description_form=form)


def _update_links(request: AuthenticatedRequest, submission: Submission) -> HttpResponse:
    form = LinksForm(submission, request.POST)
    if form.is_valid():
        with form.report_errors():
            urls = {name: form.cleaned_data[name] for name in entry_links.LABELS_BY_FIELD}
            scope = entry_links.LinkScope(form.cleaned_data["scope"])
            submission_count = entry_links.update_links(submission, urls, scope)
            messages.success(request, f"The links are saved for {format_count(submission_count, 'submission')}.")
            return redirect(submission)
    return _render_submission(request, submission, links_form=form)
