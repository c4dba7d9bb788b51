"""Responses that are the same for many readers, in a form that can be cached and served with an ETag."""

import gzip
import hashlib
from dataclasses import dataclass
from typing import Self

from django.http import HttpRequest, HttpResponse
from django.utils.cache import get_conditional_response

COMPRESSION_LEVEL = 4


def compute_etag(content: bytes) -> str:
    """Return a weak ETag, since one ETag covers both the compressed and the uncompressed response."""
    return f'W/"{hashlib.sha256(content).hexdigest()[:32]}"'


@dataclass(frozen=True)
class CachedResponse:
    headers: dict[str, str]
    content: bytes
    gzipped_content: bytes

    @classmethod
    def from_response(cls, response: HttpResponse) -> Self:
        headers = dict(response.items())
        headers["ETag"] = compute_etag(response.content)
        headers["Cache-Control"] = "no-cache"
        headers["Vary"] = "Accept-Encoding, Cookie"
        return cls(headers, response.content, gzip.compress(response.content, COMPRESSION_LEVEL, mtime=0))

    def build_response(self, request: HttpRequest) -> HttpResponse:
        """Return the response, compressed if the client accepts that, or a 304 if the client has it already."""
        if "gzip" in request.META.get("HTTP_ACCEPT_ENCODING", ""):
            response = HttpResponse(self.gzipped_content, headers=self.headers | {"Content-Encoding": "gzip"})
        else:
            response = HttpResponse(self.content, headers=self.headers)
        return get_conditional_response(request, etag=self.headers["ETag"], response=response) or response
