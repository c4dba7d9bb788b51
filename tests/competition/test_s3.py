"""The S3 storage backend, against SeaweedFS on loopback."""

import base64
import hashlib

import pytest
from django.core.files.base import ContentFile

from competition.runtime.s3 import BucketStorage

pytestmark = pytest.mark.faults


@pytest.fixture
def bucket(servers, monkeypatch):
    variables = servers.s3.create_environment()
    for name, value in {**variables, "AWS_SESSION_TOKEN": "from-another-program"}.items():
        monkeypatch.setenv(name, value)
    names = ("S3_BUCKET", "S3_ACCESS_KEY_ID", "S3_SECRET_ACCESS_KEY", "S3_ENDPOINT_URL")
    return BucketStorage(*(variables[name] for name in names), region_name=None)


def test_files_are_saved_listed_and_deleted(bucket):
    for data in (b"first", b"second"):
        assert bucket.save("ab/file", ContentFile(data)) == "ab/file"
    assert (bucket.open("ab/file").read(), bucket.size("ab/file")) == (b"second", 6)
    assert (bucket.listdir(""), bucket.listdir("ab")) == ((["ab"], []), ([], ["file"]))
    bucket.delete("ab/file")
    assert not bucket.exists("ab/file")
    with pytest.raises(FileNotFoundError):
        bucket.open("ab/file")


def test_an_upload_carries_its_checksum_and_no_stray_session_token(bucket):
    requests = []
    with bucket.use_client() as client:
        client.meta.events.register("before-send.s3.PutObject", lambda request, **_: requests.append(request))
    bucket.save("file", ContentFile(b"data"))
    [request] = requests
    assert request.headers["Content-MD5"] == base64.b64encode(hashlib.md5(b"data").digest())
    assert "X-Amz-Security-Token" not in request.headers
