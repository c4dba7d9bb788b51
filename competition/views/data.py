"""The Data page, with downloads and the commands that score as each track does."""

import json
import shlex
from functools import partial
from http import HTTPStatus
from typing import Any

from django.http import HttpResponseBase
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

import scoring
from competition import caching, selectors, storage, visibility
from competition.models import Competition, Gold, TestSet
from competition.views.base import UserRequest, render_competition_page


@require_safe
def list_downloads(request: UserRequest, slug: str) -> HttpResponseBase:
    competition = selectors.get_competition_or_404(slug, request.user)
    restriction = visibility.get_download_restriction(competition, request.user)
    sections = caching.get_or_compute(
        ("data sections", competition.pk, bool(restriction)),
        visibility.get_downloads_version(competition),
        partial(_render_sections, competition, bool(restriction)),
    )
    return render_competition_page(
        request,
        competition,
        "data.html",
        test_set_sections=sections,
        download_restriction=restriction,
        must_accept_terms=restriction == visibility.ACCEPT_TERMS,
    )


@require_safe
def download_file(request: UserRequest, slug: str, track: str, language: str, name: str) -> HttpResponseBase:
    competition = selectors.get_competition_or_404(slug, request.user)
    phase = selectors.get_phase_or_404(competition, request.GET.get("phase"))
    test_set = selectors.get_test_set_or_404(competition, track, language, phase)
    download = selectors.get_download_or_404(test_set, name, request.GET.get("version"))
    if restriction := visibility.get_download_restriction(competition, request.user):
        return render_competition_page(
            request, competition, "access_denied.html", HTTPStatus.FORBIDDEN, reason=restriction
        )
    return storage.build_download_response(download.key, download.filename)


def _render_sections(competition: Competition, is_restricted: bool) -> str:
    sections = [_get_section_context(test_set) for test_set in visibility.get_test_sets_with_files(competition)]
    context = {"competition": competition, "sections": sections, "download_restriction": is_restricted}
    return render_to_string("partials/data_sections.html", context)


def _get_section_context(test_set: TestSet) -> dict[str, Any]:
    """Return what the page shows about one test set."""
    downloads = visibility.get_downloads(test_set)
    task = scoring.find_task(test_set.gold.task)
    committed_names = [name for name in ("gold", "subsets") if name in downloads]
    commitments = []
    for commitment in visibility.get_commitments(test_set):
        urls = {name: test_set.build_url("download", name, version=commitment.version) for name in committed_names}
        commitments.append((commitment, urls))
    return {
        "test_set": test_set,
        "is_released": visibility.is_released(test_set),
        "scheduled_files": visibility.get_scheduled_files(test_set),
        "task_title": task.title,
        "formats": task.formats,
        "links": [(download.title, test_set.build_url("download", name)) for name, download in downloads.items()],
        "commands": _build_commands(test_set.gold, {name: download.filename for name, download in downloads.items()}),
        "commitments": commitments,
    }


def _build_commands(gold: Gold, filenames: dict[str, str]) -> list[tuple[str, str]]:
    """Return pairs of a purpose and a shell command, given the file name of each download.

    The commands omit option files that are still secret. A slow task cannot run without them, and gets no commands.
    """
    option_files = {name: filenames[f"option-{name}"] for name in gold.option_files if f"option-{name}" in filenames}
    has_secret_files = len(option_files) < len(gold.option_files)
    if "input" not in filenames or (gold.slow and has_secret_files):
        return []
    option_arguments = []
    for name, value in sorted((gold.options | option_files).items()):
        value_text = value if isinstance(value, str) else json.dumps(value)
        option_arguments += ["-O", f"{name}={value_text}"]

    def format_command(subcommand: str, download_name: str, *arguments: str) -> str:
        words = ["goldboard", subcommand, gold.task, filenames[download_name], "YOUR-FILE"]
        return shlex.join([*words, *arguments, *option_arguments])

    commands = [("Check a file before you upload it", format_command("check", "input"))]
    if has_secret_files and not gold.has_item_counts:  # The scoring program is one of them.
        return commands
    if "sample-gold" in filenames and not gold.slow:
        input_name = "sample-input" if "sample-input" in filenames else "input"
        purpose = f"Score your output for the {input_name.replace('-', ' ')} on the sample, as this track does"
        commands.append((purpose, format_command("score", "sample-gold", "--input", filenames[input_name])))
    if "gold" in filenames:
        commands.append(("Score on all gold", format_command("score", "gold", "--input", filenames["input"])))
    return commands
