"""A storage backend for a private S3 bucket. This module needs the extra called s3."""

import base64
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files.base import File
from django.core.files.storage import Storage

MAX_BUFFERED_BYTES = 8 << 20
CLIENT_CONFIG = Config(
    connect_timeout=3,
    read_timeout=10,
    retries={"mode": "standard", "total_max_attempts": 2},
    max_pool_connections=16,
    ignore_configured_endpoint_urls=True,
    # Not every provider supports the CRC checksums that botocore would add. All verify Content-MD5.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


class BucketStorage(Storage):
    """It fails as a disk does, with an OSError, and within seconds. A saved file replaces any file of its name."""

    def __init__(
        self, bucket_name: str, access_key: str, secret_key: str, endpoint_url: str | None, region_name: str | None
    ) -> None:
        self.bucket_name = bucket_name
        # With explicit keys, botocore ignores AWS_SESSION_TOKEN and the other credentials in the environment.
        self.client_options = {
            "aws_access_key_id": access_key,
            "aws_secret_access_key": secret_key,
            "endpoint_url": endpoint_url,
            "region_name": region_name,
            "config": CLIENT_CONFIG,
        }
        self.clients_by_pid: dict[int, Any] = {}

    @contextmanager
    def use_client(self) -> Iterator[Any]:
        """Yield this process's client, since a forked worker must not share sockets. Translate errors to OSError."""
        try:
            if os.getpid() not in self.clients_by_pid:
                self.clients_by_pid[os.getpid()] = boto3.Session().client("s3", **self.client_options)
            yield self.clients_by_pid[os.getpid()]
        except (BotoCoreError, ClientError) as error:
            # A response to HEAD has no body, so its code is the HTTP status.
            is_missing = isinstance(error, ClientError) and error.response["Error"].get("Code") in ("NoSuchKey", "404")
            error_class = FileNotFoundError if is_missing else OSError
            raise error_class(f"S3: {error}") from error

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _open(self, name: str, mode: str = "rb") -> File:
        """Download the whole file now, so that a failure comes before a response has begun."""
        file = tempfile.SpooledTemporaryFile(MAX_BUFFERED_BYTES)  # noqa: SIM115
        with self.use_client() as client:
            shutil.copyfileobj(client.get_object(Bucket=self.bucket_name, Key=name)["Body"], file)
        file.seek(0)
        return File(file)

    def _save(self, name: str, content: File) -> str:
        checksum = hashlib.md5(usedforsecurity=False)
        for chunk in content.chunks():
            checksum.update(chunk)
        content.seek(0)
        content_md5 = base64.b64encode(checksum.digest()).decode()
        with self.use_client() as client:
            client.put_object(Bucket=self.bucket_name, Key=name, Body=content, ContentMD5=content_md5)
        return name

    def size(self, name: str) -> int:
        with self.use_client() as client:
            return client.head_object(Bucket=self.bucket_name, Key=name)["ContentLength"]

    def exists(self, name: str) -> bool:
        try:
            self.size(name)
        except FileNotFoundError:
            return False
        return True

    def delete(self, name: str) -> None:
        with self.use_client() as client:
            client.delete_object(Bucket=self.bucket_name, Key=name)

    def listdir(self, path: str) -> tuple[list[str], list[str]]:
        prefix = f"{path}/" if path else ""
        directory_names = []
        filenames = []
        with self.use_client() as client:
            paginator = client.get_paginator("list_objects_v2")
            for page in paginator.paginate(Bucket=self.bucket_name, Prefix=prefix, Delimiter="/"):
                for entry in page.get("CommonPrefixes", []):
                    directory_names.append(entry["Prefix"].removeprefix(prefix).removesuffix("/"))
                for entry in page.get("Contents", []):
                    filenames.append(entry["Key"].removeprefix(prefix))
        return directory_names, filenames
