"""The product's settings, on a temporary data directory. With TEST_DATABASE_URL, tests use that PostgreSQL."""

import atexit
import os
import shutil
import tempfile

# Neither the tests nor the processes that they start may reach a developer's own site.
for name in list(os.environ):
    if name.startswith(("GOLDBOARD_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL", "S3_")):
        del os.environ[name]
os.environ["GOLDBOARD_DATA"] = tempfile.mkdtemp(prefix="goldboard-tests-")
atexit.register(shutil.rmtree, os.environ["GOLDBOARD_DATA"], ignore_errors=True)
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")

from competition.settings import *  # noqa: E402, F403

del os.environ["DATABASE_URL"]
SECRET_KEY = "tests" * 10
ALLOWED_HOSTS = ["testserver", "localhost"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if not DATABASE_URL:  # noqa: F405
    # A file, because threads cannot share SQLite's in-memory database as they share the real one.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIRECTORY / "test.sqlite3"}  # noqa: F405
