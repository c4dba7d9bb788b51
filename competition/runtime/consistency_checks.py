"""Checks that a process has the same stored files, secret key and broker as the others on its database.

The first process records their identifiers in a table. It is not a model, since a backup must not copy it.
"""

import json
import secrets

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.utils.crypto import salted_hmac

from competition.runtime.data_directory import FORMAT_VERSION, check_format, get_or_create_secret
from scoring import Refused

TABLE_NAME = "goldboard_site"
LABEL_FILENAME = "goldboard.json"


def check_consistency() -> None:
    """Compare this process's identifiers with the recorded ones, and record new ones. Hold the start-up lock."""
    with connection.cursor() as cursor:
        if TABLE_NAME not in connection.introspection.table_names(cursor):
            cursor.execute(f"CREATE TABLE {TABLE_NAME} (name varchar(20) PRIMARY KEY, value text NOT NULL)")
        cursor.execute(f"SELECT name, value FROM {TABLE_NAME}")
        recorded = dict(cursor.fetchall())
        identifiers = {"files": check_storage_label(recorded.get("files"))}
        if settings.DATABASE_URL:
            identifiers["key"] = _check_secret_key(recorded.get("key"))
            identifiers["home"] = _check_broker(recorded.get("home"))
        upsert = f"INSERT INTO {TABLE_NAME} VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        for name, value in identifiers.items() - recorded.items():
            cursor.execute(upsert, [name, value])


def check_storage_label(recorded_name: str | None) -> str:
    """Check the label file that gives the storage's format version and random name, and return that name."""
    bucket_name = settings.S3["bucket_name"]
    location = f"The bucket {bucket_name}" if bucket_name else str(settings.FILES_DIRECTORY)
    try:
        with default_storage.open(LABEL_FILENAME) as file:
            label = json.load(file)
    except FileNotFoundError:
        label = {"format": FORMAT_VERSION, "name": secrets.token_hex(16)}
        if not recorded_name:
            default_storage.save(LABEL_FILENAME, ContentFile(json.dumps(label).encode()))
    except ValueError:
        raise Refused(f"has a damaged {LABEL_FILENAME}. Restore a backup into a new site.", location) from None
    check_format(label["format"], location)
    if recorded_name not in (None, label["name"]):
        hint = "Give every process the same S3_BUCKET, or the same shared directory in GOLDBOARD_FILES."
        raise Refused(f"does not hold the files of this site's database. {hint}", location)
    return label["name"]


def _check_secret_key(recorded_digest: str | None) -> str:
    digest = salted_hmac(TABLE_NAME, "", algorithm="sha256").hexdigest()
    if recorded_digest not in (None, digest) and not settings.REPLACE_SECRET_KEY:
        raise Refused(
            "This process has another secret key than the site. Give every process the same GOLDBOARD_SECRET_KEY. "
            "To change the key, which logs everyone out, start once with GOLDBOARD_REPLACE_SECRET_KEY=1."
        )
    return digest


def _check_broker(recorded_directory_id: str | None) -> str:
    """Only processes that share the first one's data directory can use the filesystem broker in it."""
    directory_id = get_or_create_secret(settings.DATA_DIRECTORY / "id", 12)
    if recorded_directory_id not in (None, directory_id) and not settings.REDIS_URL:
        raise Refused("Processes with separate data directories need a broker. Give every process the same REDIS_URL.")
    return recorded_directory_id or directory_id
