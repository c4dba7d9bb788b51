"""Download the static archive."""

import tempfile
from contextlib import ExitStack

from django.contrib import messages
from django.http import FileResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from competition.archive.writer import write_archive
from competition.models import Competition
from competition.views.base import AuthenticatedRequest
from competition.views.organizer.decorators import organizer_required
from scoring import Refused


@organizer_required
@require_POST
def download_archive(request: AuthenticatedRequest, competition: Competition) -> HttpResponseBase:
    with ExitStack() as cleanup:
        file = cleanup.enter_context(tempfile.TemporaryFile())
        try:
            write_archive(competition, file, request.user, with_gold="gold" in request.POST)
        except Refused as error:
            messages.error(request, str(error))
            return redirect("console", competition.slug)
        cleanup.pop_all()  # The response closes the file.
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"{competition.slug}-archive.zip")
