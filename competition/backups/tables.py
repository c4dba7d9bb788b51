"""Database rows as JSON lines that suit any backend. Tables are read as the applied migrations define them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from competition.runtime import consistency_checks

CHUNK_BYTES = 1 << 20
FETCH_ROWS = 200
ROOT_TABLE_NAMES = {"auth_user", "competition_competition"}
"""Every other row belongs to an account or a competition."""

type MigrationKey = tuple[str, str]
type ModelsByTable = dict[str, type[Model]]


def get_applied_migrations() -> list[MigrationKey]:
    return sorted(MigrationLoader(connection).applied_migrations)


def get_historical_models(migrations: Sequence[MigrationKey]) -> ModelsByTable:
    state = MigrationLoader(None).graph.make_state(list(migrations))
    return {model._meta.db_table: model for model in state.apps.get_models(include_auto_created=True)}


def is_site_empty() -> bool:
    models = get_historical_models(get_applied_migrations())
    return not any(models[name]._base_manager.exists() for name in models.keys() & ROOT_TABLE_NAMES)


@contextmanager
def open_snapshot_transaction() -> Iterator[None]:
    """Let all reads see one state without blocking writers. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def serialize_rows(model: type[Model]) -> Iterator[bytes]:
    """Yield the table in chunks, each of which begins with a line of column names."""
    column_names = [field.attname for field in model._meta.concrete_fields]
    encoder = json.JSONEncoder(default=str)
    rows = model._base_manager.order_by("pk").values_list(*column_names).iterator(FETCH_ROWS)
    for first_row in rows:
        chunk = bytearray(f"{encoder.encode(column_names)}\n".encode())
        for row in chain([first_row], rows):
            chunk += f"{encoder.encode(row)}\n".encode()
            if len(chunk) > CHUNK_BYTES:
                break
        yield bytes(chunk)


def drop_tables() -> None:
    """Drop the site's tables, and no others that are in the same database."""
    table_names = {*get_historical_models(get_applied_migrations()), "django_migrations", consistency_checks.TABLE_NAME}
    with connection.schema_editor() as editor:
        for table_name in table_names.intersection(connection.introspection.table_names()):
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table_name)})


def create_tables(migrations: Sequence[MigrationKey]) -> None:
    """Apply exactly `migrations` to an empty database."""
    executor = MigrationExecutor(connection)
    full_plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [
        (migration, backwards)
        for migration, backwards in full_plan
        if (migration.app_label, migration.name) in migrations
    ]
    executor.migrate(None, plan)


@transaction.atomic
def load_rows(models: ModelsByTable, chunks: Iterable[tuple[str, IO[bytes]]]) -> None:
    """Replace all rows by those of `chunks`. Foreign keys are checked at the commit, so their order does not matter."""
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models)))  # Migrations may add rows.
    for table_name, chunk in chunks:
        column_names, *rows = map(json.loads, chunk.read().splitlines())
        _insert_rows(models[table_name], column_names, rows)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _insert_rows(model: type[Model], column_names: list[str], rows: list[list[Any]]) -> None:
    """Insert with SQL, because saving a model would overwrite its `auto_now_add` fields."""
    database = connections[DEFAULT_DB_ALIAS]
    quote_name = database.ops.quote_name
    fields_by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields = [fields_by_name[name] for name in column_names]
    columns = ", ".join(quote_name(str(field.column)) for field in fields)
    placeholders = ", ".join(["%s"] * len(fields))
    parameters = [
        [field.get_db_prep_save(field.to_python(value), database) for field, value in zip(fields, row, strict=True)]
        for row in rows
    ]
    query = f"INSERT INTO {quote_name(model._meta.db_table)} ({columns}) VALUES ({placeholders})"
    with database.cursor() as cursor:
        cursor.executemany(query, parameters)
