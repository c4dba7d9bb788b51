import pytest
from django.test import Client

from competition.services import accounts, teams
from tests.helpers import archives, factories
from tests.helpers.site_process import Site
from tests.servers import Servers


@pytest.fixture
def competition(db, tmp_path):
    return factories.load_competition(tmp_path)


def create_user(name):
    return accounts.create_account(name, "correct horse")


def create_signed_in_client(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def alpha(competition):
    return teams.create_team(competition, "Alpha", create_user("member"))


@pytest.fixture
def beta(competition):
    return teams.create_team(competition, "Beta", create_user("outsider"))


@pytest.fixture
def member(alpha):
    return create_signed_in_client(alpha.memberships.get().user)


@pytest.fixture
def outsider(beta):
    return create_signed_in_client(beta.memberships.get().user)


@pytest.fixture
def organizer(competition):
    user = create_user("organizer")
    competition.organizers.add(user)
    return create_signed_in_client(user)


@pytest.fixture(scope="module")
def servers():
    with Servers() as started_servers:
        yield started_servers


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "site") as started_site:
        yield started_site


@pytest.fixture(scope="session")
def cached_archive_files():
    return {}


@pytest.fixture
def archive_files(db, tmp_path, cached_archive_files):
    """The files of an archive with gold, which is written only once."""
    if not cached_archive_files:
        finished_competition = archives.build_finished_competition(tmp_path / "competition")
        cached_archive_files.update(archives.export_archive(finished_competition))
    return dict(cached_archive_files)
