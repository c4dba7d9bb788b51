"""Create a competition from a Codabench or CodaLab bundle."""

from collections.abc import Mapping
from functools import partial

from django.contrib.auth.models import User

from competition import visibility
from competition.exceptions import NotAllowed
from competition.importing.codabench.bundle import find_manifest_path
from competition.importing.codabench.conversion import convert_bundle
from competition.importing.file_sources import CONFIG_FILENAME
from competition.importing.isolation import run_isolated
from competition.models import Competition
from competition.services.administration import create_competition
from competition.services.competitions import LoadReport


def is_codabench_bundle(files: Mapping[str, bytes]) -> bool:
    return CONFIG_FILENAME not in files and find_manifest_path(files) is not None


def import_competition(files: Mapping[str, bytes], user: User, *, isolate: bool) -> tuple[Competition, LoadReport]:
    """Convert the bundle's `files` and create a draft from them. The report's warnings include the import's notes."""
    if not visibility.may_create_competition(user):
        raise NotAllowed("Only those whom the site's owner has allowed it may create competitions.")
    convert = partial(convert_bundle, files, set(Competition.objects.values_list("slug", flat=True)))
    conversion = run_isolated(convert) if isolate else convert()
    competition, report = create_competition(conversion.files, user, isolate=isolate)
    report.warnings[:0] = conversion.notes
    return competition, report
