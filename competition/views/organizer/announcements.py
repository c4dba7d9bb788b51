"""Post and remove announcements."""

from django.http import HttpResponse
from django.shortcuts import redirect

from competition.exceptions import NotAllowed
from competition.forms.administration import AnnouncementForm
from competition.models import Competition
from competition.services import administration
from competition.services.confirmations import get_version, require_version
from competition.views.base import AuthenticatedRequest, parse_id, render_competition_page, report_errors_as_messages
from competition.views.organizer.decorators import organizer_required


@organizer_required
def manage_announcements(request: AuthenticatedRequest, competition: Competition) -> HttpResponse:
    if request.POST.get("action") == "retract":
        with report_errors_as_messages(request):
            _remove_announcement(request, competition)
        return redirect(request.path)

    form = AnnouncementForm(request.POST or None)
    if form.is_valid():
        with form.report_errors():
            administration.post_announcement(competition, form.cleaned_data["text"], request.user)
            return redirect(request.path)
    rows = [(announcement, get_version(announcement)) for announcement in competition.announcements.all()]
    return render_competition_page(
        request, competition, "organizer/announcements.html", form.status, form=form, announcement_rows=rows
    )


def _remove_announcement(request: AuthenticatedRequest, competition: Competition) -> None:
    announcement = competition.announcements.filter(pk=parse_id(request.POST.get("id"))).first()
    if announcement is None:
        raise NotAllowed("That announcement has been removed already.")
    with require_version(competition, announcement, request.POST.get("version", "")):
        administration.remove_announcement(announcement, request.user)
