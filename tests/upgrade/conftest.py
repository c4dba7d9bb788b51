import json
import os
import shutil
from contextlib import ExitStack

import pytest

from tests.servers import PostgreSQL
from tests.upgrade import releases
from tests.upgrade.site_process import Site


@pytest.fixture(scope="session", params=releases.RELEASES, ids=lambda release: release.version)
def release(request):
    if not releases.is_in_history(request.param):
        stop_test = pytest.fail if os.environ.get("CI") else pytest.skip
        stop_test(f"needs commit {request.param.commit} in the git history")
    releases.install_release(request.param)
    return request.param


@pytest.fixture(scope="session")
def release_output(release):
    return releases.build_site(release)


@pytest.fixture(scope="session")
def expected(release_output):
    return json.loads((release_output / "expected.json").read_text())


@pytest.fixture(scope="module", params=["data_directory", "backup_on_sqlite", "backup_on_postgresql"])
def site(request, release_output, expected, tmp_path_factory):
    """The current code, serving the release's data after it has scored the waiting uploads."""
    site = Site(tmp_path_factory.mktemp(request.param), release_output / "plugin")
    with ExitStack() as stack:
        if request.param == "backup_on_postgresql":
            site.environment |= stack.enter_context(PostgreSQL()).create_environment()
        if request.param == "data_directory":
            shutil.copytree(release_output / "data", site.data_directory)
        else:
            site.run_goldboard("restore", release_output / "backup.tar.gz")
        stack.enter_context(site.serve())
        for submission in expected["waiting"]:
            site.wait_until_scored(submission["id"], submission["token"])
        yield site
