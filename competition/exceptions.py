"""Errors that are not about a file's content. Each class has the HTTP status of its response."""

from http import HTTPStatus

from scoring import Refused


class NotAllowed(Refused):
    """The action is not permitted for this user, or not at this time."""

    status = HTTPStatus.FORBIDDEN


class QuotaExceeded(NotAllowed):
    status = HTTPStatus.TOO_MANY_REQUESTS


class UploadTooLarge(NotAllowed):
    status = HTTPStatus.CONTENT_TOO_LARGE


class UploadDeleted(NotAllowed):
    status = HTTPStatus.GONE


def get_http_status(error: Refused) -> HTTPStatus:
    return error.status if isinstance(error, NotAllowed) else HTTPStatus.BAD_REQUEST
