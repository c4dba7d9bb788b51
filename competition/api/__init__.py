"""The HTTP API, under /api/v1/. docs/api.md describes it, and /api/v1/docs lists it."""

from http import HTTPStatus

from django.core.exceptions import BadRequest, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja.openapi.docs import Swagger

from competition.api import categories, competitions, leaderboards, submissions, teams
from competition.api.access import TeamTokenAuth
from competition.api.errors import GoldboardAPI
from competition.exceptions import get_http_status
from scoring import Refused

api = GoldboardAPI(
    title="Goldboard", version="1", auth=TeamTokenAuth(), docs=Swagger({"validatorUrl": None}), urls_namespace="api"
)
for module in (competitions, submissions, leaderboards, categories, teams):
    api.add_router("", module.router)


@api.exception_handler(Refused)
def handle_rejection(request: HttpRequest, error: Refused) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=get_http_status(error))


def handle_malformed_request(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    """Respond with JSON where Django would respond with an HTML page."""
    detail = "The request is malformed, or past the limit of 1,000 fields, 100 files, or 2.5 MB beside the files."
    return api.create_response(request, {"detail": detail}, status=HTTPStatus.BAD_REQUEST)


for error_class in (BadRequest, MultiPartParserError, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent):
    api.add_exception_handler(error_class, handle_malformed_request)
