"""Proposing, previewing, applying and discarding corrections of gold."""

import hashlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from competition import visibility
from competition.exceptions import NotAllowed
from competition.jobs import leases, scheduling
from competition.models import Correction, Gold, Rescoring
from competition.services import (
    competitions,
    correction_previews,
    corrections,
    evaluation,
    job_runner,
    releases,
    results,
    teams,
)
from competition.services.job_runner import run_sweep
from scoring import Refused
from tests.competition.test_api import LEADERBOARD_API_URL
from tests.competition.test_phases import DEVELOPMENT_FILES, DEVELOPMENT_TOML
from tests.helpers import factories
from tests.helpers.factories import (
    ALL,
    PERFECT,
    TOML,
    get_standings,
    load_competition,
    refetch,
    run_background_jobs,
    submit_and_score,
)
from tests.helpers.forms import read_form, submit_form
from tests.helpers.organizing import (
    CORRECTION_PAGE,
    PARSING_TOML,
    SPLIT_PARSING_TOML,
    SUBSET_LISTS,
    build_trees,
    build_word_files,
    get_messages,
    run_without_isolation,  # noqa: F401
)

TREES = build_trees(4)
BETA_OUTPUT = factories.build_system_output(*ALL, "ca ts", "pla yed")
STANDINGS_BEFORE = [(1, "Alpha"), (2, "Beta")]
STANDINGS_AFTER = [(1, "Beta"), (2, "Alpha")]


@pytest.fixture
def corrected_gold(tmp_path, alpha, beta):
    """Gold under which Beta is right and Alpha is not."""
    submit_and_score(alpha, PERFECT)
    submit_and_score(beta, BETA_OUTPUT)
    return (tmp_path / "gold.txt").read_bytes().replace(b"cat s", b"ca ts").replace(b"play ed", b"pla yed")


def propose_gold(competition, gold):
    return corrections.propose_correction(competition, {"gold.txt": gold}, "Two typos.", "test")


def test_a_correction_is_previewed_and_changes_nothing_until_it_is_applied(competition, corrected_gold, organizer):
    organizer.post(
        CORRECTION_PAGE, {"path": "gold.txt", "reason": "Two typos.", "file": SimpleUploadedFile("new", corrected_gold)}
    )
    assert "2 of 2 submissions to go" in organizer.get(CORRECTION_PAGE).text
    run_background_jobs()
    change = organizer.get(CORRECTION_PAGE).context["leaderboard_changes"][0]
    assert change.leaderboard.subset == "public"
    assert [(row.team, row.rank, previous.rank) for row, previous in change.rows] == [("Beta", 1, 2), ("Alpha", 2, 1)]
    assert get_standings(competition) == STANDINGS_BEFORE
    final_preview = submit_form(organizer, CORRECTION_PAGE, "preview-final")
    assert final_preview.context["leaderboard_changes"][0].leaderboard.subset == "final"
    assert "Previewed the final scores" in competition.events.first().message
    submit_form(organizer, CORRECTION_PAGE, "apply")
    assert (get_standings(competition), factories.get_leaderboard(competition).signature) == (
        STANDINGS_AFTER,
        "segmentation:1|gold:v2",
    )


def test_leaderboards_switch_only_when_every_result_is_ready_later_uploads_included(competition, corrected_gold, alpha):
    correction = propose_gold(competition, corrected_gold)
    assert not corrections.approve_correction(correction, "test")
    job_runner.run_job(Rescoring.objects.first())
    factories.claim_job(Rescoring.objects.last())  # Its worker dies.
    late = submit_and_score(alpha, factories.build_system_output())
    run_background_jobs()
    run_sweep()
    assert get_standings(competition) == STANDINGS_BEFORE
    Rescoring.objects.filter(status="scoring").update(lease_expires_at=late.received_at)
    run_sweep()
    run_background_jobs()
    run_sweep()
    assert (get_standings(competition), visibility.get_scores(refetch(late)).signature) == (
        STANDINGS_AFTER,
        "segmentation:1|gold:v2",
    )


def test_an_upload_being_scored_at_the_switch_is_scored_again(competition, corrected_gold, alpha, monkeypatch):
    correction = propose_gold(competition, corrected_gold)
    run_background_jobs()
    factories.submit_file(alpha, BETA_OUTPUT)
    claimed = scheduling.get_next_job("quick")
    leases.claim_job(claimed)
    read_upload = results.read_upload

    def switch_gold_and_read_upload(submission):
        monkeypatch.setattr(results, "read_upload", read_upload)
        assert corrections.approve_correction(correction, "test")
        return read_upload(submission)

    monkeypatch.setattr(results, "read_upload", switch_gold_and_read_upload)
    evaluation.evaluate_submission(claimed)
    assert refetch(claimed).status == "queued"
    factories.run_jobs()
    assert get_standings(competition) == [(1, "Alpha"), (1, "Beta")]


def test_a_discarded_correction_leaves_nothing_and_unblocks_loads_and_the_reveal(competition, corrected_gold, tmp_path):
    correction = propose_gold(competition, corrected_gold)
    run_background_jobs()
    for blocked in (
        lambda: load_competition(tmp_path),
        lambda: factories.reveal_competition(competition),
        lambda: propose_gold(competition, corrected_gold),
    ):
        with pytest.raises(Refused, match=r"Apply or discard .* goldboard correct morpho --discard"):
            blocked()
    corrections.discard_correction(correction, "test")
    load_competition(tmp_path)
    assert (Gold.objects.count(), get_standings(competition)) == (2, STANDINGS_BEFORE)


def test_a_reveal_waits_for_an_approved_correction(competition, corrected_gold):
    corrections.approve_correction(propose_gold(competition, corrected_gold), "test")
    assert not releases.reveal_competition(competition, "test", confirmed=True)
    run_background_jobs()
    run_sweep()
    assert (get_standings(competition, "final"), competition.releases.count()) == (STANDINGS_AFTER, 1)


def test_after_the_reveal_it_makes_a_new_release_of_the_same_entries(competition, corrected_gold, alpha, client):
    submit_and_score(alpha, BETA_OUTPUT)  # Best under the corrected gold, but it was not the entry.
    factories.reveal_competition(competition)
    first = client.get(LEADERBOARD_API_URL).json()
    correction = propose_gold(competition, corrected_gold)
    run_background_jobs()
    corrections.approve_correction(correction, "test")
    assert (get_standings(competition), client.get(LEADERBOARD_API_URL).json()["release"]) == (STANDINGS_AFTER, 2)
    archived = client.get(f"{LEADERBOARD_API_URL}?release=1").json()
    assert [(row["team"], row["counts"]) for row in archived["rows"]] == [
        (row["team"], row["counts"]) for row in first["rows"]
    ]
    assert "Two typos." in client.get("/competitions/morpho/boards/seg/eng/?release=1").text


def test_the_corrected_file_is_what_loads_from_then_on(competition, corrected_gold, tmp_path):
    corrections.approve_correction(propose_gold(competition, corrected_gold), "test")
    run_background_jobs()
    run_sweep()
    with pytest.raises(Refused, match="a load cannot change"):
        load_competition(tmp_path)
    (tmp_path / "gold.txt").write_bytes(corrected_gold)
    assert competitions.load_competition(tmp_path / "competition.toml")[0] == competition


def test_gold_that_would_reject_scored_uploads_cannot_be_applied(db, tmp_path):
    competition = load_competition(tmp_path, PARSING_TOML, trees=TREES, sample="1", public="2", final="3")
    submit_and_score(teams.create_team(competition, "Alpha"), TREES.encode(), track="trees")
    correction = corrections.propose_correction(
        competition, {"trees.txt": TREES.encode() + b"(S (NN more))\n"}, "Longer.", "test"
    )
    run_background_jobs()
    with pytest.raises(NotAllowed, match="cannot be scored"):
        corrections.approve_correction(correction, "test")


def test_the_hashes_of_every_version_can_be_checked_once_the_salt_is_out(competition, corrected_gold, client, tmp_path):
    def get_commitments():
        return client.get("/api/v1/competitions/morpho").json()["test_sets"][0]["commitments"]

    load_competition(tmp_path, "publish_gold = true\n" + TOML)
    [announced] = get_commitments()
    corrections.approve_correction(propose_gold(competition, corrected_gold), "test")
    run_background_jobs()
    run_sweep()
    assert [(commitment["salt"], commitment["reason"]) for commitment in get_commitments()] == [
        (None, ""),
        (None, "Two typos."),
    ]
    factories.reveal_competition(competition)
    assert get_commitments()[0] | {"salt": None} == announced
    for commitment in get_commitments():
        for name in ("gold", "subsets"):
            file = client.get(f"/competitions/morpho/data/seg/eng/{name}?version={commitment['version']}").getvalue()
            assert hashlib.sha256(commitment["salt"].encode() + file).hexdigest() == commitment[f"{name}_hash"]


def test_a_correction_may_change_options_but_no_other_setting(competition, corrected_gold):
    def propose_settings(toml):
        return corrections.propose_correction(competition, {"competition.toml": toml.encode()}, "Milder.", "test")

    new_toml = TOML.replace("task =", "options = { max_missing = 0.5 }\ntask =")
    with pytest.raises(Refused, match="can change only"):
        propose_settings(new_toml.replace("2099", "2098"))
    corrections.approve_correction(propose_settings(new_toml), "test")
    run_background_jobs()
    run_sweep()
    assert factories.get_leaderboard(competition).signature == "segmentation:1|max_missing:0.5|gold:v2"


def test_a_download_of_the_corrected_file_is_corrected_too(db, client, tmp_path):
    competition = load_competition(tmp_path, DEVELOPMENT_TOML + 'files = ["dev.txt"]', **DEVELOPMENT_FILES)
    new_gold = DEVELOPMENT_FILES["dev"].replace("re did", "redid").encode()
    assert corrections.approve_correction(
        corrections.propose_correction(competition, {"dev.txt": new_gold}, "A typo.", "test"), "test"
    )
    assert client.get("/competitions/morpho/data/seg/eng/file-1?phase=development").getvalue() == new_gold


@pytest.mark.parametrize("action", ["apply", "discard", "preview-final"])
def test_a_stale_page_cannot_act_on_another_correction_with_the_same_id(competition, corrected_gold, organizer, action):
    seen = propose_gold(competition, corrected_gold)
    run_background_jobs()
    stale_form = read_form(organizer, CORRECTION_PAGE, action)
    reused_id = seen.pk
    corrections.discard_correction(seen, "co-organizer")
    unseen = propose_gold(competition, corrected_gold.replace(b"re do", b"redo"))
    run_background_jobs()
    Gold.objects.filter(correction=unseen).update(correction=reused_id)
    Correction.objects.update(id=reused_id)
    event_count = competition.events.count()

    response = organizer.post(*stale_form, follow=True)

    assert "applied or discarded meanwhile" in get_messages(response)
    assert corrections.get_pending_correction(competition).version == unseen.version
    assert competition.events.count() == event_count
    seen.pk = reused_id
    with pytest.raises(NotAllowed, match="discarded already"):
        corrections.approve_correction(seen, "test")


@pytest.fixture
def word_gold(competition, tmp_path):
    """Reload `competition` with 200 words and a split, and return the lines of its gold."""
    toml = TOML.replace(SUBSET_LISTS, "split = { public = 0.3, final = 0.7 }")
    load_competition(tmp_path, toml, **build_word_files(200))
    return (tmp_path / "gold.txt").read_bytes().splitlines(keepends=True)


def test_a_correction_that_drops_items_shows_the_sizes_and_needs_a_confirmation(competition, word_gold, organizer):
    final_size = competition.get_test_sets().first().gold.sizes["final"]
    correction = propose_gold(competition, b"".join(word_gold[:30]) + b"unlisted\tun listed\n")
    new_final_size = correction.golds.first().sizes["final"]

    page = organizer.get(CORRECTION_PAGE)
    assert f"{final_size} → {new_final_size}" in page.text
    assert "1 gold word outside the word list" in page.text
    assert [change.dropped_count for change in page.context["subset_changes"]] == [170, 170]

    assert "drops 170 items" in get_messages(submit_form(organizer, CORRECTION_PAGE, "apply", follow=True))
    assert not refetch(correction).approved
    submit_form(organizer, CORRECTION_PAGE, "apply", drop_items="on")
    assert refetch(correction).applied


@pytest.mark.parametrize(
    ("new_trees", "expected_count"),
    [
        (build_trees(60).replace("dog7)", "cat7)"), 0),
        (build_trees(61), 0),
        ("".join(reversed(build_trees(60).splitlines(keepends=True))), 0),
        (build_trees(59), 1),
        (build_trees(63).split("\n", 2)[2], 2),
    ],
    ids=["corrected in place", "appended", "reordered", "truncated", "more added than removed"],
)
def test_only_items_that_are_gone_count_as_dropped(db, tmp_path, new_trees, expected_count):
    competition = load_competition(tmp_path, SPLIT_PARSING_TOML, trees=build_trees(60))
    correction = corrections.propose_correction(competition, {"trees.txt": new_trees.encode()}, "A typo.", "test")
    [change] = correction_previews.get_subset_changes(correction)
    assert change.dropped_count == expected_count


def test_taking_an_item_off_a_subset_list_drops_it(competition):
    correction = corrections.propose_correction(competition, {"final.txt": b"played\n"}, "Shorter.", "test")
    with pytest.raises(NotAllowed, match="drops 3 items"):
        corrections.approve_correction(correction, "test")


def test_a_correction_cannot_change_a_page(db, tmp_path):
    competition = load_competition(tmp_path, 'pages = ["rules.txt"]\n' + TOML, rules="Be fair.")
    with pytest.raises(Refused, match=r"cannot change the page 'rules\.txt'"):
        corrections.propose_correction(competition, {"rules.txt": b"Be quick."}, "Rules.", "test")
