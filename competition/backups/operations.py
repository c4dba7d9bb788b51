"""Creating and restoring a backup."""

import io
import json
import shutil
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from competition import storage
from competition.backups import backup_file, tables
from competition.runtime import consistency_checks, startup
from competition.runtime.data_directory import FORMAT_VERSION, SECRET_KEY_FILENAME
from competition.runtime.database import SiteLock, acquire_site_lock
from competition.runtime.durability import write_atomically
from competition.services import retention
from scoring import Refused

MAX_BUFFERED_BYTES = 8 << 20


def create_backup(path: Path) -> list[str]:
    """Write the backup. Return the keys of stored files that no longer match their hash, and are copied anyway."""
    if tables.is_site_empty():
        raise Refused("The site is empty, so no backup was made. Are GOLDBOARD_DATA and DATABASE_URL the site's?")
    damaged_keys: list[str] = []
    with acquire_site_lock(SiteLock.BACKUP):
        backup_file.write_members(path, _generate_members(damaged_keys))
    retention.delete_all_surplus_files()  # The backup lock has postponed this.
    return damaged_keys


def _generate_members(damaged_keys: list[str]) -> Iterator[backup_file.Member]:
    with tables.open_snapshot_transaction():
        migrations = tables.get_applied_migrations()
        manifest = {
            "format": FORMAT_VERSION,
            "version": version("goldboard"),
            "made_at": timezone.now().isoformat(timespec="seconds"),
            "migrations": migrations,
        }
        yield backup_file.MANIFEST_NAME, io.BytesIO(json.dumps(manifest).encode())
        yield backup_file.SECRET_KEY_NAME, io.BytesIO(settings.SECRET_KEY.encode())
        for table_name, model in tables.get_historical_models(migrations).items():
            for index, chunk in enumerate(tables.serialize_rows(model)):
                yield f"tables/{table_name}/{index}.jsonl", io.BytesIO(chunk)
    # Every file that those rows refer to was stored before them, and none is deleted under the backup lock.
    for key in storage.list_keys():
        with storage.open_file(key) as file:
            if backup_file.compute_digest(file) != key:
                damaged_keys.append(key)
            file.seek(0)
            yield f"files/{key}", file


def restore_backup(path: Path, manifest: dict[str, Any]) -> bool:
    """Restore a verified backup, and return whether the site now has the backup's secret key.

    The rows are restored last and in one transaction, so after a failure the site is still empty.
    """
    migrations = [(app_label, name) for app_label, name in manifest["migrations"]]
    with acquire_site_lock(SiteLock.STARTUP):
        known_migrations = startup.get_migration_executor().loader.disk_migrations
        if set(migrations) - known_migrations.keys():
            raise Refused(f"is from a newer version of Goldboard, {manifest['version']}. Upgrade Goldboard.", str(path))
        _validate_site_is_empty()
        consistency_checks.check_storage_label(None)
        secret_key = _restore_files(path)
        _validate_site_is_empty()  # Restoring the files may have taken hours.
        if not settings.CONFIGURED_SECRET_KEY:
            with write_atomically(settings.DATA_DIRECTORY / SECRET_KEY_FILENAME) as file:
                file.write(secret_key.encode())
            settings.SECRET_KEY = secret_key
        tables.drop_tables()
        tables.create_tables(migrations)
        tables.load_rows(tables.get_historical_models(migrations), _read_table_chunks(path))
        consistency_checks.check_consistency()
        call_command("migrate", verbosity=0)
    return secret_key == settings.SECRET_KEY


def _validate_site_is_empty() -> None:
    if not tables.is_site_empty():
        raise Refused("This site has accounts or competitions. Restore into a new data directory or a new database.")


def _read_table_chunks(path: Path) -> Iterator[backup_file.Member]:
    """Yield each chunk of rows with its table's name."""
    for name, content in backup_file.read_members(path):
        if name.startswith("files/"):  # Reading on would leave the transaction idle for a long time.
            return
        if name.startswith("tables/"):
            yield name.split("/")[1], content


def _restore_files(path: Path) -> str:
    """Store the backup's files, and return its secret key."""
    secret_key = ""
    for name, content in backup_file.read_members(path):
        key = name.removeprefix("files/")
        if name == backup_file.SECRET_KEY_NAME:
            secret_key = content.read().decode()
        elif storage.KEY_PATTERN.fullmatch(key):
            with tempfile.SpooledTemporaryFile(MAX_BUFFERED_BYTES) as seekable_copy:
                shutil.copyfileobj(content, seekable_copy)
                storage.save_file(key, seekable_copy)
    return secret_key
