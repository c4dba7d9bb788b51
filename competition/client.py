"""A Python client of a site's API. It imports no Django, so it works without a site of one's own."""

import io
import tempfile
import time
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.message import Message
from http import HTTPStatus
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, TypedDict, Unpack
from urllib.parse import quote, urlsplit

lazy import httpx
lazy import pandas as pd

from competition.exports.formulas import unescape_formula
from scoring import Refused, progress

API_PREFIX = "/api/v1/"
REQUEST_TIMEOUT_SECONDS = 120
OUTAGE_TIMEOUT_SECONDS = 120
"""How long the site may be unreachable while the client waits for a score."""
UPLOAD_RETRY_DELAYS_SECONDS = (1, 2, 4)
FIRST_POLL_INTERVAL_SECONDS = 0.05
MAX_POLL_INTERVAL_SECONDS = 2
POLL_BACKOFF_FACTOR = 1.3
TEXT_COLUMNS = ("team", "system", "systems", "description", "affiliation")
URL_COLUMNS = ("paper_url", "code_url", "paper_urls", "code_urls")

type JsonObject = dict[str, Any]
type RoleName = Literal["primary", "contrastive"]


class UploadChanges(TypedDict, total=False):
    role: RoleName | None
    paper_url: str
    code_url: str


class SubmissionChanges(UploadChanges, total=False):
    system: str
    description: str
    conditions: dict[str, str]


class Client:
    """Calls the site at `url`, as the team that owns `token`. Each failed request raises `scoring.Refused`."""

    def __init__(self, url: str, token: str = "") -> None:
        token = token.strip()
        if not token.isascii() or not token.isprintable():
            raise Refused("That is not a token. Copy it again from your team's page.")
        self.url = url.rstrip("/")
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=REQUEST_TIMEOUT_SECONDS,
            # No connection outlives its request, so the client needs no closing.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def get_competition(self, slug: str) -> JsonObject:
        """Return the competition's phases, test sets, files, pages and announcements."""
        return self._request("GET", _build_path("competitions", slug)).json()

    def download_data(
        self, slug: str, track: str, output_directory: str | Path, language: str = "", phase: str = ""
    ) -> list[Path]:
        """Save the track's files in a subdirectory for each language, and return their paths.

        `phase` names a phase with data of its own. Without it, the evaluation data is downloaded.
        """
        paths = []
        for test_set in self.get_competition(slug)["test_sets"]:
            is_selected = test_set["track"] == track and language in ("", test_set["language"])
            if not is_selected or (test_set["phase"] or "") != phase:
                continue
            for file_url in test_set["files"].values():
                response = self._request("GET", file_url.partition(API_PREFIX)[2])
                path = Path(output_directory, _get_base_name(test_set["language"]), _get_download_name(response))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(response.content)
                paths.append(path)
        if not paths:
            raise Refused(f"{slug} offers no files now for track={track!r}, language={language!r}, phase={phase!r}.")
        return paths

    def submit(
        self,
        slug: str,
        track: str,
        path: str | Path,
        language: str = "",
        *,
        role: RoleName | None = None,
        system: str = "",
        description: str = "",
        conditions: Mapping[str, str] | None = None,
        phase: str = "",
        check_only: bool = False,
        wait: bool = True,
    ) -> list[JsonObject]:
        """Upload a file, or a directory of files named by language, and return a submission for each test set.

        If `wait`, they have their final status. A file that cannot be scored has the status "rejected".
        """
        form_data = {
            "track": track,
            "language": language,
            "role": role or "",
            "system": system,
            "description": description,
            "condition": [f"{name}:{choice}" for name, choice in (conditions or {}).items()],
            "phase": phase,
            "check_only": check_only,
        }
        with _prepare_upload(Path(path)) as upload_path:
            submissions = self._upload_with_retries(slug, upload_path, form_data)
        return [self.wait_for_result(submission) for submission in submissions] if wait else submissions

    def wait_for_result(self, submission: JsonObject) -> JsonObject:
        """Poll until `submission` has a final status. The upload is stored, so a restart of the site is tolerated."""
        poll_interval = 0.0
        last_response_time = time.monotonic()
        while submission["status"] in ("queued", "scoring"):
            stage = submission["stage"] or submission["status"]
            progress.report_stage(f"{submission['track']}/{submission['language']}: {stage}")
            time.sleep(poll_interval)
            poll_interval = max(FIRST_POLL_INTERVAL_SECONDS, poll_interval * POLL_BACKOFF_FACTOR)
            poll_interval = min(MAX_POLL_INTERVAL_SECONDS, poll_interval)
            if updated_submission := self._poll_submission(submission["id"]):
                submission = updated_submission
                last_response_time = time.monotonic()
            elif time.monotonic() > last_response_time + OUTAGE_TIMEOUT_SECONDS:
                raise Refused(
                    "The site does not respond. Your file is stored, and your team's page will show its score."
                )
        return submission

    def list_submissions(self, slug: str) -> list[JsonObject]:
        """Return the team's submissions, oldest first."""
        return self._request("GET", _build_path("competitions", slug, "submissions")).json()["submissions"]

    def update_submission(self, submission_id: int, **changes: Unpack[SubmissionChanges]) -> JsonObject:
        """Apply `changes` to one submission, and return it. After the reveal, only its links can be changed."""
        return self._request("PATCH", _build_path("submissions", submission_id), json=changes).json()

    def update_upload(self, submission_id: int, **changes: Unpack[UploadChanges]) -> list[JsonObject]:
        """Apply `changes` to every language of the upload of `submission_id`, and return the upload's submissions."""
        return self._request("PATCH", _build_path("uploads", submission_id), json=changes).json()["submissions"]

    def set_affiliation(self, slug: str, affiliation: str) -> JsonObject:
        """Set the affiliation that leaderboards show, and return the team."""
        path = _build_path("competitions", slug, "team")
        return self._request("PATCH", path, json={"affiliation": affiliation}).json()

    def get_leaderboard(self, slug: str, track: str, language: str = "", **parameters: Any) -> pd.DataFrame:
        """Return the leaderboard of `language`, or the table of all languages, with the columns of its CSV export.

        `parameters` are those of the API, such as `subset`, `phase`, `release` and `condition`.
        """
        path = _build_path("competitions", slug, "leaderboards", track, language).removesuffix("/")
        return _parse_table(self._request("GET", path, params=parameters | {"format": "csv"}))

    def get_category_table(self, slug: str, track: str, language: str, **parameters: Any) -> pd.DataFrame:
        """Return a leaderboard's systems by category, once the site has computed them. Gold must be published.

        `parameters` are `breakdown`, `metric`, and those of `get_leaderboard`.
        """
        path = _build_path("competitions", slug, "leaderboards", track, language, "categories")
        while True:
            response = self._request("GET", path, params=parameters | {"format": "csv"})
            if response.status_code != HTTPStatus.ACCEPTED:
                return _parse_table(response)
            time.sleep(int(response.headers["Retry-After"]))

    def _upload_with_retries(self, slug: str, path: Path, form_data: JsonObject) -> list[JsonObject]:
        """Upload `path`, and repeat the request if its outcome is unknown. One idempotency key makes that safe."""
        url = self._build_url(_build_path("competitions", slug, "submissions"))
        headers = {"Idempotency-Key": str(uuid.uuid4())}

        def post_file() -> httpx.Response:
            with _ProgressFile(path) as file:
                return self._http.post(url, data=form_data, files={"file": (path.name, file)}, headers=headers)

        with self._translate_errors(" Your team's page shows whether the file arrived."):
            for delay in UPLOAD_RETRY_DELAYS_SECONDS:
                try:
                    response = post_file()
                except httpx.ReadError, httpx.WriteError, httpx.ReadTimeout, httpx.RemoteProtocolError:
                    pass
                else:
                    if not response.is_server_error:
                        break
                time.sleep(delay)
            else:
                response = post_file()
        return _validate_response(response).json()["submissions"]

    def _poll_submission(self, submission_id: int) -> JsonObject | None:
        """Return the submission, or None if the site is unavailable."""
        try:
            response = self._http.get(self._build_url(_build_path("submissions", submission_id)))
        except httpx.TransportError:
            return None
        return None if response.is_server_error else _validate_response(response).json()

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self._translate_errors():
            return _validate_response(self._http.request(method, self._build_url(path), **options))

    def _build_url(self, path: str) -> str:
        return self.url + API_PREFIX + path

    @contextmanager
    def _translate_errors(self, hint: str = "") -> Iterator[None]:
        try:
            yield
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise Refused(f"Cannot reach {self.url} ({error}).{hint}") from None


class _ProgressFile(io.FileIO):
    """A file that reports how much of it has been read for the upload."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._size = max(1, path.stat().st_size)

    def read(self, size: int | None = -1, /) -> bytes:
        progress.report_stage("Uploading", self.tell() / self._size)
        return super().read(size)


@contextmanager
def _prepare_upload(path: Path) -> Iterator[Path]:
    """Yield `path` if it is a file. For a directory, yield a temporary zip archive of its files but the hidden ones."""
    if path.is_file():
        yield path
        return
    if not path.is_dir():
        raise Refused("there is no such file or directory.", str(path))
    members = [file.relative_to(path) for file in sorted(path.rglob("*", recurse_symlinks=True)) if file.is_file()]
    members = [member for member in members if not any(part.startswith(".") for part in member.parts)]
    if not members:
        raise Refused("this directory holds no files.", str(path))
    with tempfile.TemporaryDirectory() as temporary_directory:
        archive_path = Path(temporary_directory, f"{path.resolve().name}.zip")
        with zipfile.ZipFile(
            archive_path, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False
        ) as archive:
            for index, member in enumerate(members):
                progress.report_stage("Packing", index / len(members))
                archive.write(path / member, member)
        yield archive_path


def _build_path(*segments: object) -> str:
    return "/".join(quote(str(segment), safe="") for segment in segments)


def _validate_response(response: httpx.Response) -> httpx.Response:
    """Return a successful response of the API, or raise `Refused` with the cause of the failure."""
    is_json = response.headers.get("content-type", "").startswith("application/json")
    if response.is_success and (is_json or "content-disposition" in response.headers):
        return response
    if not is_json:
        raise Refused(
            f"{response.url} answered {response.status_code} {response.reason_phrase}. Check the URL and the slug."
        )
    if response.status_code == HTTPStatus.UNAUTHORIZED:
        raise Refused("The site does not know this token. Create one on your team's page.")
    if response.status_code == HTTPStatus.NOT_FOUND:
        raise Refused(f"The site has nothing at {urlsplit(str(response.url)).path}. Check the names in it.")
    raise Refused(f"The site says: {response.json().get('detail')}")


def _get_download_name(response: httpx.Response) -> str:
    headers = Message()
    headers["Content-Disposition"] = response.headers.get("content-disposition", "")
    return _get_base_name(headers.get_filename() or response.url.path)


def _get_base_name(name: str) -> str:
    """Return the last component of a name from the site, which must not lead out of the output directory."""
    base_name = PureWindowsPath(name).name
    return "_" if base_name in ("", "..") else base_name


def _parse_table(response: httpx.Response) -> pd.DataFrame:
    """Parse a CSV export. Names such as "007" and "NA" stay text."""
    return pd.read_csv(
        io.StringIO(response.text),
        converters=dict.fromkeys(TEXT_COLUMNS + URL_COLUMNS, unescape_formula),
        dtype=dict.fromkeys(("rank", "rank_best", "rank_worst"), "Int64"),
        keep_default_na=False,
        na_values=[""],
    )
