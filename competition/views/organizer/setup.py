"""The set-up pages: forms that edit competition.toml."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRedirect

import scoring
from competition.forms.setup import SECTIONS, NewPageForm, SectionForm, get_task_choices
from competition.forms.setup_base import SettingsForm
from competition.forms.setup_data import DataForm, NewTrackForm
from competition.forms.setup_tracks import LanguageForm, RemovalForm, SplitForm, TrackForm, TrackSettings
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import FileSource
from competition.importing.test_set_specs import resolve_test_set_specs
from competition.models import Competition
from competition.services import setup
from competition.views.base import AuthenticatedRequest, render_competition_page
from competition.views.organizer.decorators import View, organizer_required
from competition.views.organizer.files import add_load_warnings
from scoring import Refused


def config_required(view: Callable[..., HttpResponse]) -> View:
    """Restrict `view` to organizers, and pass it the stored settings too. If those are unreadable, open the editor."""

    @organizer_required
    @wraps(view)
    def wrapper(request: AuthenticatedRequest, competition: Competition, **url_kwargs: Any) -> HttpResponse:
        try:
            config = ConfigFile(FileSource.from_competition(competition))
            resolve_test_set_specs(config)  # It finds each task, and a plug-in may have been uninstalled.
        except Refused as error:
            messages.error(request, f"The forms cannot show these settings until you correct them here. {error}")
            return redirect("file_edit", competition.slug)
        response = view(request, competition, config, **url_kwargs)
        # setup.js sends a form that has files itself. If it followed the redirect, that would consume the messages.
        if "HX-Request" in request.headers and "Location" in response:
            return HttpResponseClientRedirect(response["Location"])
        return response

    return wrapper


@config_required
def edit_section(
    request: AuthenticatedRequest, competition: Competition, config: ConfigFile, section: str
) -> HttpResponse:
    if section not in SECTIONS:
        raise Http404
    forms: dict[str, SettingsForm] = {"form": SectionForm(request, config, SECTIONS[section])}
    if section == "pages":
        forms["page_form"] = NewPageForm(request, config)
    if _save_bound_form(request, competition, config, list(forms.values())):
        return redirect(request.path)
    return _render_forms(request, competition, "section", forms, section=section, heading=SECTIONS[section].title)


@config_required
def list_tracks(request: AuthenticatedRequest, competition: Competition, config: ConfigFile) -> HttpResponse:
    return _render_forms(
        request, competition, "track_list", {}, tracks=config.competition.tracks, task_choices=get_task_choices()
    )


@config_required
def add_track(request: AuthenticatedRequest, competition: Competition, config: ConfigFile) -> HttpResponse:
    """Add a track for the task that the query parameter `task` names."""
    task_name = request.GET.get("task", "")
    if task_name not in scoring.list_task_names():
        return redirect("setup_tracks", competition.slug)
    form = NewTrackForm(request, config, task_name)
    if _save_bound_form(request, competition, config, [form]):
        return redirect("setup_track_data", competition.slug, form.cleaned_data["slug"])
    return _render_forms(request, competition, "section", {"form": form}, heading=f"A new {task_name} track")


@config_required
def manage_track_data(
    request: AuthenticatedRequest, competition: Competition, config: ConfigFile, track: str
) -> HttpResponse:
    """Show each language's files and subset sizes, and take new files."""
    track_settings = _get_track_or_404(config, track)
    forms = {"form": DataForm(request, track_settings), "split_form": SplitForm(request, track_settings)}
    if _save_bound_form(request, competition, config, list(forms.values())):
        return redirect(request.path)

    rows = []
    for test_set in competition.get_test_sets().filter(track__slug=track, language__in=track_settings.languages):
        language = track_settings.languages[test_set.language]
        dataset = language.phases.get(test_set.phase.name) if test_set.phase else language
        rows.append((test_set, dataset, sum(test_set.gold.sizes.values())))
    return _render_forms(request, competition, "track_data", forms, track=track_settings, rows=rows)


@config_required
def edit_track(request: AuthenticatedRequest, competition: Competition, config: ConfigFile, track: str) -> HttpResponse:
    track_settings = _get_track_or_404(config, track)
    form = TrackForm(request, track_settings)
    removal_form = RemovalForm(request, config, track_settings.key_path, track_settings.values)
    if _save_bound_form(request, competition, config, [form]):
        return redirect("setup_track", competition.slug, form.cleaned_data["slug"])
    if _save_bound_form(request, competition, config, [removal_form]):
        return redirect("setup_tracks", competition.slug)
    forms = {"form": form, "removal_form": removal_form}
    heading = f"Settings of the track {track}"
    return _render_forms(request, competition, "section", forms, track=track_settings, heading=heading, noun="track")


@config_required
def edit_language(
    request: AuthenticatedRequest, competition: Competition, config: ConfigFile, track: str, language: str
) -> HttpResponse:
    track_settings = _get_track_or_404(config, track)
    if language not in track_settings.languages:
        raise Http404
    forms: dict[str, SettingsForm] = {"form": LanguageForm(request, track_settings, language)}
    if values := track_settings.get_declared_language(language):
        forms["removal_form"] = RemovalForm(request, config, (*track_settings.key_path, "languages", language), values)
    if _save_bound_form(request, competition, config, list(forms.values())):
        return redirect("setup_track_data", competition.slug, track)
    return _render_forms(
        request,
        competition,
        "section",
        forms,
        track=track_settings,
        heading=f"The language {language}",
        noun="language's overrides" if track_settings.has_pattern else "language",
        overrides_pattern=track_settings.has_pattern,
    )


def _get_track_or_404(config: ConfigFile, slug: str) -> TrackSettings:
    for index, values in enumerate(config.declared_values["tracks"]):
        if values["slug"] == slug:
            return TrackSettings(config, index, values)
    raise Http404


def _save_bound_form(
    request: AuthenticatedRequest, competition: Competition, config: ConfigFile, forms: Sequence[SettingsForm]
) -> bool:
    """Save the one of `forms` that was sent, if any. Return whether it was saved; if not, it holds the errors."""
    for form in forms:
        if form.is_valid():
            with form.report_errors():
                edits = form.collect_edits()
                report = setup.edit_settings(competition, config, edits, form.uploads, request.user)
                messages.success(request, "Checked and saved." if report.changes else "Checked: nothing has changed.")
                add_load_warnings(request, report)
                return True
    return False


def _render_forms(
    request: AuthenticatedRequest, competition: Competition, page: str, forms: dict[str, Any], **context: Any
) -> HttpResponse:
    status = max((form.status for form in forms.values()), default=200)
    template_name = f"organizer/setup_{page}.html"
    paths = competition.get_file_keys()
    return render_competition_page(request, competition, template_name, status, paths=paths, **forms, **context)
