"""Open the site from a command. The imports are lazy, so that --help loads no Django."""

lazy from django.conf import settings

from scoring import Refused
from scoring.errors import quote_text
lazy from competition.models import Competition
lazy from competition.runtime import startup


def open_site() -> None:
    startup.open_site()


def open_competition(slug: str) -> Competition:
    open_site()
    competition = Competition.objects.filter(slug=slug).first()
    if competition is None:
        slugs = ", ".join(Competition.objects.values_list("slug", flat=True)) or "none"
        raise Refused(f"There is no competition {quote_text(slug)} in {settings.DATA_DIRECTORY}. It has: {slugs}.")
    return competition
