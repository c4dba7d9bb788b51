"""`pytest -p tests.database_only` deselects the tests that do not use the test database."""


def uses_database(item):
    return item.get_closest_marker("django_db") or {"django_db_setup", "live_server"} & set(item.fixturenames)


def pytest_collection_modifyitems(items):
    items[:] = filter(uses_database, items)
