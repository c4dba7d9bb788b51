"""The API's error responses, and their declarations in its OpenAPI schema."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.defaults import page_not_found
from ninja import NinjaAPI

ERROR_DESCRIPTIONS = {
    400: "The request is invalid.",
    401: "The token is missing or invalid.",
    403: "The action is not allowed for this team, or not at this time.",
    404: "The resource does not exist, or belongs to another team.",
    410: "The file was rejected or only checked, and has been deleted.",
    413: "The file is too large.",
    422: "A field is missing, or has the wrong type.",
    429: "The quota or the limit of uploads in ten minutes is exceeded.",
    503: "The site's storage or database is unavailable. Send the request again.",
}
DETAIL_SCHEMA = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "object"}}]}
ERROR_SCHEMA = {"type": "object", "properties": {"detail": DETAIL_SCHEMA}, "required": ["detail"]}
ERROR_CONTENT = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}


class GoldboardAPI(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> Any:
        """Return the schema with the error responses of each operation added."""
        schema = super().get_openapi_schema(**options)
        schema["components"]["schemas"]["Error"] = ERROR_SCHEMA
        for operations in schema["paths"].values():
            for operation in operations.values():
                for status in _get_error_statuses(operation):
                    description = ERROR_DESCRIPTIONS[status]
                    operation["responses"][status] = {"description": description, "content": ERROR_CONTENT}
        return schema


def _get_error_statuses(operation: dict[str, Any]) -> list[int]:
    statuses = [503]
    if operation["parameters"]:
        statuses += [400, 403, 404, 422]
    if "security" in operation:
        statuses.append(401)
    if operation["operationId"].endswith("download_upload"):
        statuses.append(410)
    is_upload = 202 in operation["responses"]
    if is_upload:
        statuses += [413, 429]
    return sorted(statuses)


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Respond to a URL that matches no route: with JSON under /api/, and otherwise with a page."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "Not Found"}, status=404)
    return page_not_found(request, exception)
