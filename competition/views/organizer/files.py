"""Create a competition, and change, remove or export its files."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from competition import demo, visibility
from competition.forms.files import BundleForm, FileUploadForm, TextFileForm
from competition.forms.setup import DraftForm
from competition.importing.file_sources import CONFIG_FILENAME, FileSource
from competition.models import Competition
from competition.services import administration, codabench, setup
from competition.services.competitions import LoadReport
from competition.views.base import AuthenticatedRequest, render_competition_page, report_errors_as_messages
from competition.views.organizer.decorators import organizer_required
from scoring import Refused
from scoring.errors import format_count, format_examples

EDITABLE_SUFFIXES = (".toml", ".md")
MAX_CHANGE_LENGTH = 110
"""In a message. The audit log has the whole text."""


@login_required
def create_competition(request: AuthenticatedRequest) -> HttpResponse:
    if not visibility.may_create_competition(request.user):
        raise Http404
    draft_form = DraftForm(request)
    if draft_form.is_valid():
        with draft_form.report_errors():
            competition = setup.create_draft(draft_form.collect_edits(), request.user)
            return redirect("setup_track_data", competition.slug, competition.tracks.get().slug)

    form = BundleForm() if draft_form.is_bound else BundleForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with form.report_errors():
            files = form.read_files()
            if codabench.is_codabench_bundle(files):
                competition, report = codabench.import_competition(files, request.user, isolate=True)
            else:
                competition, report = administration.create_competition(files, request.user, isolate=True)
            messages.success(request, "The competition is checked and created.")
            add_load_warnings(request, report)
            return redirect("console", competition.slug)
    context = {"form": form, "draft_form": draft_form}
    return render(request, "organizer/competition_form.html", context, status=max(form.status, draft_form.status))


@login_required
def download_example(request: AuthenticatedRequest) -> HttpResponse:
    """Return the demo's files, for organizers who have no shell for `goldboard init`."""
    if not visibility.may_create_competition(request.user):
        raise Http404
    return _build_zip_response(demo.build_example_zip(), "example.zip")


@organizer_required
def manage_files(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    if request.POST.get("action") == "remove-files":
        with report_errors_as_messages(request):
            removed_paths = request.POST.getlist("unused_path")
            setup.remove_unused_files(competition, removed_paths, request.user)
            messages.success(request, f"Removed {format_count(len(removed_paths), 'file')}.")
        return redirect(request.path)

    paths = competition.get_file_keys().keys()
    form = FileUploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with form.report_errors():
            return _save_files(request, competition, form.read_files(paths))
    return render_competition_page(
        request,
        competition,
        "organizer/file_list.html",
        form.status,
        form=form,
        paths=paths,
        editable_paths={path for path in paths if path.endswith(EDITABLE_SUFFIXES)},
        unused_paths=administration.list_unused_paths(competition),
    )


@organizer_required
def edit_file(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    """Edit the text file that the query parameter `path` names, or create it."""
    path = request.GET.get("path", CONFIG_FILENAME)
    if not path.endswith(EDITABLE_SUFFIXES):
        messages.error(request, "Only .toml and .md files can be edited here. Upload any other.")
        return redirect("files", competition.slug)

    source = FileSource.from_competition(competition).read_file(path)
    version = source.digest if source else ""
    content = source.data.decode("utf-8-sig", "replace") if source else ""
    form = TextFileForm(request.POST or None, initial={"text": content, "version": version})
    if form.is_valid():
        with form.report_errors():
            if form.cleaned_data["version"] != version:
                raise Refused("Someone has changed this file since you opened it. Copy your text, and open it again.")
            return _save_files(request, competition, {path: form.get_content()})
    return render_competition_page(request, competition, "organizer/file_form.html", form.status, form=form, path=path)


@organizer_required
@require_POST
def export_competition(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    data = administration.export_competition(competition, request.user)
    return _build_zip_response(data, f"{competition.slug}.zip")


def _save_files(request: AuthenticatedRequest, competition: Competition, files: dict[str, bytes]) -> HttpResponse:
    report = administration.change_files(competition, files, request.user, isolate=True)
    short_changes = [Truncator(change).chars(MAX_CHANGE_LENGTH) for change in report.changes]
    changes = format_examples(short_changes, len(short_changes)) or "no change"
    messages.success(request, f"Checked and loaded: {changes}.")
    add_load_warnings(request, report)
    return redirect("files", competition.slug)


def add_load_warnings(request: AuthenticatedRequest, report: LoadReport) -> None:
    for warning in report.warnings:
        messages.warning(request, warning)
    for test_set in report.test_sets:
        for note in test_set.notes:
            messages.warning(request, f"{test_set}: {note}")


def _build_zip_response(data: bytes, filename: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    return HttpResponse(data, content_type="application/zip", headers={"Content-Disposition": disposition})
