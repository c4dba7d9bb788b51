"""Middleware that gives each submitted form one effect, however often the browser sends it.

Django masks the CSRF token differently in each rendered page, so the token, the URL and the form's content together
identify one submission of one form. The first request claims an `IdempotencyRecord`, runs the view and stores the
response. A duplicate, from a double click or a reload, waits for that response and gets a copy of it. No form needs
more than `{% csrf_token %}`, so third-party forms are covered too.

A response can hold a secret, such as a new API token or a session cookie. It is therefore encrypted with a key that is
derived from the request and stored nowhere.
"""

import base64
import hashlib
import json
import logging
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import timedelta
from http import HTTPStatus
from typing import Self

from django.conf import settings
from django.db import DatabaseError, IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.crypto import salted_hmac
lazy from cryptography.fernet import Fernet

from competition.models import IdempotencyRecord

logger = logging.getLogger(__name__)

RETENTION_PERIOD = timedelta(days=1)
WAIT_TIMEOUT = timedelta(minutes=2)
"""How long after the first request's start a duplicate waits for its response."""
POLL_INTERVAL_SECONDS = 0.05


@dataclass(frozen=True)
class StoredResponse:
    status: int
    headers: dict[str, str]
    cookies: list[str]
    text: str
    client_identities: list[list[str]]
    """The client's session and CSRF cookies before and after the response. Only that client gets the copy."""

    @classmethod
    def from_response(cls, request: HttpRequest, response: HttpResponse) -> Self:
        new_cookies = {name: morsel.value for name, morsel in response.cookies.items()}
        return cls(
            status=response.status_code,
            headers=dict(response.items()),
            cookies=[morsel.OutputString() for morsel in response.cookies.values()],
            text=response.text,
            client_identities=[
                _get_client_identity(request.COOKIES),
                _get_client_identity(request.COOKIES | new_cookies),
            ],
        )

    @classmethod
    def decrypt(cls, ciphertext: str, encryption_key: bytes) -> Self:
        return cls(**json.loads(Fernet(encryption_key).decrypt(ciphertext)))

    def encrypt(self, encryption_key: bytes) -> str:
        plaintext = json.dumps(asdict(self)).encode()
        return Fernet(encryption_key).encrypt(plaintext).decode()

    def build_response(self) -> HttpResponse:
        response = HttpResponse(self.text, status=self.status, headers=self.headers)
        for cookie in self.cookies:
            response.cookies.load(cookie)
        return response


class IdempotentFormMiddleware:
    """It must precede the session, CSRF and message middleware, so that the stored response has their cookies."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not _is_rendered_form(request):
            return self.get_response(request)
        fingerprint = _compute_fingerprint(request)
        record_key = salted_hmac("idempotency.record", fingerprint, algorithm="sha256").hexdigest()
        key_bytes = salted_hmac("idempotency.encryption", fingerprint, algorithm="sha256").digest()
        encryption_key = base64.urlsafe_b64encode(key_bytes)

        while True:
            record = IdempotencyRecord.objects.filter(key=record_key).first()
            if record is None:
                if record := _claim_record(record_key):
                    return self._handle_first_request(request, record, encryption_key)
            elif record.encrypted_response:
                return self._handle_duplicate(request, record, encryption_key)
            elif timezone.now() > record.created_at + WAIT_TIMEOUT:
                return HttpResponse(render_to_string("form_in_progress.html"), status=HTTPStatus.ACCEPTED)
            else:
                time.sleep(POLL_INTERVAL_SECONDS)

    def _handle_first_request(
        self, request: HttpRequest, record: IdempotencyRecord, encryption_key: bytes
    ) -> HttpResponse:
        """Run the view and store its response. After an error or a download, the form may be sent again."""
        response = self.get_response(request)
        is_download = response.streaming or response.has_header("Content-Disposition")
        try:
            if response.status_code >= HTTPStatus.BAD_REQUEST or is_download:
                record.delete()
            else:
                record.encrypted_response = StoredResponse.from_response(request, response).encrypt(encryption_key)
                record.save()
        except DatabaseError:
            # The view's changes are committed, so its response must reach the user.
            logger.exception("Could not update the idempotency record of %r.", request.path)
        return response

    def _handle_duplicate(self, request: HttpRequest, record: IdempotencyRecord, encryption_key: bytes) -> HttpResponse:
        """Return the stored response, unless the client has since signed out or is another client."""
        stored_response = StoredResponse.decrypt(record.encrypted_response, encryption_key)
        if _get_client_identity(request.COOKIES) in stored_response.client_identities:
            return stored_response.build_response()
        return self.get_response(request)


def _is_rendered_form(request: HttpRequest) -> bool:
    """Return whether `request` posts a token from a page. A script may post the cookie's value, which never varies."""
    csrf_cookie = request.COOKIES.get(settings.CSRF_COOKIE_NAME)
    if request.method != "POST" or not csrf_cookie or request.path.startswith("/api/"):
        return False
    return request.POST.get("csrfmiddlewaretoken", csrf_cookie) != csrf_cookie


def _compute_fingerprint(request: HttpRequest) -> str:
    """Serialize the URL, the fields and the files' digests. The raw body would differ in its multipart boundary."""
    file_digests = []
    for field_name, uploaded_files in request.FILES.lists():
        for uploaded_file in uploaded_files:
            digest = hashlib.sha256()
            for chunk in uploaded_file.chunks():
                digest.update(chunk)
            uploaded_file.seek(0)
            file_digests.append([field_name, uploaded_file.name, digest.hexdigest()])
    return json.dumps([request.get_full_path(), list(request.POST.lists()), file_digests])


def _get_client_identity(cookies: dict[str, str]) -> list[str]:
    return [cookies.get(settings.SESSION_COOKIE_NAME, ""), cookies.get(settings.CSRF_COOKIE_NAME, "")]


def _claim_record(key: str) -> IdempotencyRecord | None:
    """Create the record for `key` and delete expired ones. Return None if a concurrent request created it first."""
    try:
        with transaction.atomic():
            IdempotencyRecord.objects.filter(created_at__lt=timezone.now() - RETENTION_PERIOD).delete()
            return IdempotencyRecord.objects.create(key=key)
    except IntegrityError:
        return None
