from typing import Annotated, Any, Literal

from django.db import transaction
from django.http import FileResponse, Http404
from ninja import File, Form, Header, Router, Status, UploadedFile

from competition import selectors, storage, visibility
from competition.api import schemas
from competition.api.access import TeamRequest, get_authorized_team
from competition.exports.serializers import serialize_score
from competition.middleware import get_arrival_time
from competition.models import Role, Submission
from competition.services import entries, entry_links, retention, submissions

router = Router(tags=["Submissions"])


@router.post("/competitions/{slug:slug}/submissions", response={202: schemas.SubmissionList}, exclude_unset=True)
def create_submissions(
    request: TeamRequest,
    slug: str,
    track: Form[str],
    file: File[UploadedFile],
    language: Form[str] = "",
    system: Form[str] = "",
    description: Form[str] = "",
    condition: Form[list[str]] = [],  # noqa: B006
    check_only: Form[bool] = False,
    phase: Form[str] = "",
    role: Form[Literal["primary", "contrastive", ""]] = "",
    idempotency_key: Annotated[str, Header(alias="Idempotency-Key")] = "",
) -> Status[dict[str, Any]]:
    """Upload a file. Leave out the language for a zip or tar archive of files named by language.

    Each submission takes `role` once it is scored.

    Each `condition` is written NAME:CHOICE. A request that repeats an `Idempotency-Key` of your team creates nothing,
    and returns the submissions of the first request.
    """
    team = get_authorized_team(request, slug)
    upload = submissions.Upload(
        filename=file.name or "",
        data=file.read(),
        track=track,
        language=language,
        system=system,
        description=description,
        conditions=dict(selectors.parse_conditions(condition)),
        check_only=check_only,
        phase=phase,
        role=Role(role) if role else None,
        idempotency_key=idempotency_key,
        received_at=get_arrival_time(request),
    )
    created_submissions = submissions.create_submissions(team, upload)
    return Status(202, {"submissions": [_serialize_submission(submission) for submission in created_submissions]})


@router.get("/competitions/{slug:slug}/submissions", response=schemas.SubmissionList, exclude_unset=True)
def list_submissions(request: TeamRequest, slug: str) -> dict[str, Any]:
    """Return your team's submissions, oldest first."""
    team_submissions = visibility.get_team_submissions(get_authorized_team(request, slug))
    return {"submissions": [_serialize_submission(submission) for submission in team_submissions]}


@router.get("/submissions/{int:id}", response=schemas.Submission, exclude_unset=True)
def get_submission(request: TeamRequest, id: int) -> dict[str, Any]:
    """Return one of your team's submissions."""
    return _serialize_submission(_get_team_submission_or_404(request, id))


@router.patch("/submissions/{int:id}", response=schemas.Submission, exclude_unset=True)
def update_submission(request: TeamRequest, id: int, changes: schemas.SubmissionChanges) -> dict[str, Any]:
    """Set the submission's role (null restores the default rule), description or links. Omitted fields do not change.

    Only `paper_url` and `code_url` can be changed after the reveal.
    """
    submission = _get_team_submission_or_404(request, id)
    description_changes = changes.model_dump(exclude_unset=True, include={"system", "description", "conditions"})
    with transaction.atomic():
        if "role" in changes.model_fields_set:
            entries.set_role(submission, Role(changes.role) if changes.role else None)
        if description_changes:
            entries.update_description(
                submission,
                system=description_changes.get("system", submission.system),
                description=description_changes.get("description", submission.description),
                conditions=description_changes.get("conditions", submission.conditions),
            )
        if urls := changes.get_urls():
            entry_links.update_links(submission, urls)
    return _serialize_submission(submission)


@router.patch("/uploads/{int:id}", response=schemas.SubmissionList, exclude_unset=True)
def update_upload(request: TeamRequest, id: int, changes: schemas.UploadChanges) -> dict[str, Any]:
    """Set the role or links in every language of the upload of the submission `id`, and return its submissions."""
    submission = _get_team_submission_or_404(request, id)
    with transaction.atomic():
        if "role" in changes.model_fields_set:
            entries.set_upload_role(submission, Role(changes.role) if changes.role else None)
        if urls := changes.get_urls():
            entry_links.update_links(submission, urls, entry_links.LinkScope.UPLOAD)
    siblings = visibility.get_team_submissions(submission.team).filter(pk__in=submission.get_upload_siblings())
    return {"submissions": [_serialize_submission(sibling) for sibling in siblings]}


@router.post("/submissions/{int:id}/withdraw", response=schemas.WithdrawnSubmission, exclude_unset=True)
def withdraw_submission(request: TeamRequest, id: int) -> dict[str, Any]:
    """Remove the submission from the leaderboard permanently. This returns no quota.

    `also_withdrawn` has the ids of the submissions to following tracks that were withdrawn with it.
    """
    submission = _get_team_submission_or_404(request, id)
    dependents = entries.withdraw_submission(submission)
    return _serialize_submission(submission) | {"also_withdrawn": [dependent.pk for dependent in dependents]}


@router.get("/submissions/{int:id}/file")
def download_upload(request: TeamRequest, id: int) -> FileResponse:
    """Download the file as you uploaded it."""
    submission = _get_team_submission_or_404(request, id)
    retention.validate_file_is_retained(submission)
    return storage.build_download_response(submission.file, submission.filename)


def _get_team_submission_or_404(request: TeamRequest, submission_id: int) -> Submission:
    submission = selectors.find_submission(submission_id)
    if submission is None or submission.team != request.auth:
        raise Http404
    return submission


def _serialize_submission(submission: Submission) -> dict[str, Any]:
    scores = visibility.get_scores(submission)
    return {
        "id": submission.pk,
        "status": submission.status,
        "stage": submission.stage or None,
        "team": submission.team.name,
        "track": submission.test_set.track.slug,
        "language": submission.test_set.language,
        "phase": submission.phase.name,
        "system": submission.system,
        "description": submission.description,
        "conditions": submission.conditions,
        "paper_url": submission.paper_url,
        "code_url": submission.code_url,
        "filename": submission.filename,
        "received_at": submission.received_at,
        "check_only": submission.check_only,
        "follows": submission.parent_id,
        "role": submission.chosen_role or None,
        "entry": submission.effective_role or None,
        "withdrawn": submission.withdrawn,
        "error": submission.error_message or None,
        "warnings": submission.all_warnings,
        "signature": scores.signature,
        "scores": {subset: serialize_score(totals) for subset, totals in scores.by_subset.items()},
    }
