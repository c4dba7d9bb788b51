"""A team's extension is shown, and never erased silently."""

from datetime import UTC, datetime

import pytest

from competition.services import extensions
from scoring import Refused
from tests.helpers.factories import TOML, load_competition, refetch, reveal_competition
from tests.helpers.forms import read_form, submit_form
from tests.helpers.organizing import CONSOLE, get_messages

DEADLINE = datetime(2099, 6, 1, 12, 30, tzinfo=UTC)


@pytest.fixture
def team_page(alpha):
    return f"{CONSOLE}teams/{alpha.pk}/"


@pytest.fixture
def extension(competition, alpha):
    extensions.grant_extension(alpha, competition.phases.get(), DEADLINE, 2, "test")
    return alpha.extensions.get()


def test_the_form_shows_the_current_extension(extension, organizer, team_page):
    _, form_data = read_form(organizer, team_page, "extend")
    assert form_data["closes"] == "2099-06-01T12:30"
    assert form_data["uploads"] == "2"


@pytest.mark.parametrize("deadline_field", [{}, {"closes": ""}])
def test_granting_more_uploads_keeps_the_deadline(competition, extension, organizer, team_page, deadline_field):
    submit_form(organizer, team_page, "extend", uploads=5, **deadline_field)
    assert (refetch(extension).closes, refetch(extension).uploads) == (DEADLINE, 5)
    assert competition.events.first().message.endswith(
        "from a deadline of 2099-06-01 12:30 UTC and 2 extra uploads "
        "to a deadline of 2099-06-01 12:30 UTC and 5 extra uploads."
    )


def test_a_stale_page_does_not_replace_a_co_organizers_extension(competition, alpha, organizer, team_page):
    stale_form = read_form(organizer, team_page, "extend", closes="2099-02-01T00:00")
    extensions.grant_extension(alpha, competition.phases.get(), None, 4, "co-organizer")
    assert "has changed since you opened" in get_messages(organizer.post(*stale_form, follow=True))
    assert alpha.extensions.get().uploads == 4


def test_an_extension_is_removed_explicitly(competition, alpha, extension, organizer, team_page):
    submit_form(organizer, team_page, "remove-extension")
    assert not alpha.extensions.exists()
    assert "2099-06-01 12:30 UTC and 2 extra uploads" in competition.events.first().message


@pytest.mark.parametrize(
    ("closing_year", "fields", "expected_message"),
    [
        ("2099", {}, "would change nothing"),
        ("2099", {"closes": "2099-01-01T00:00"}, "for everyone. Give a later time"),
        ("2021", {"uploads": 3}, "has passed"),
        ("2021", {"closes": "2022-01-01T00:00"}, "has passed"),
    ],
)
def test_an_extension_with_no_effect_is_rejected(
    alpha, organizer, team_page, tmp_path, closing_year, fields, expected_message
):
    load_competition(tmp_path, TOML.replace("2099", closing_year))
    response = submit_form(organizer, team_page, "extend", **fields)
    assert response.status_code == 400
    assert expected_message in response.text
    assert not alpha.extensions.exists()


def test_a_phase_cannot_be_extended_after_the_reveal(competition, alpha):
    reveal_competition(competition)
    with pytest.raises(Refused, match="would have no effect"):
        extensions.grant_extension(alpha, competition.phases.get(), DEADLINE, 1, "test")


def test_a_renamed_phase_keeps_its_extensions(extension, tmp_path):
    load_competition(tmp_path, TOML.replace('"evaluation"', '"test"').replace("2099", "2098"))
    assert (refetch(extension).phase.name, refetch(extension).closes) == ("test", DEADLINE)


def test_a_phase_with_extensions_cannot_be_removed(extension, tmp_path):
    other_phase_toml = TOML.replace('"evaluation"', '"test"').replace("2099", "2098").replace("2020", "2021")
    with pytest.raises(Refused, match="would erase the extensions of these teams: Alpha"):
        load_competition(tmp_path, other_phase_toml)
