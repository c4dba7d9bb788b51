"""Real submissions of dependency parses and word segmentations, through a running site and its workers."""

import json

import pytest

from tests.helpers import factories
from tests.scoring.test_dependencies_reference import TREEBANKS, read_expected_counts
from tests.support import get_shared_directory

pytestmark = pytest.mark.lengthy

HEAD = 'slug = "morpho"\ntitle = "Raw text"\n' + factories.PHASE.replace("submissions = 3", "submissions = 20")
SPLIT = "split = { sample = 0.1, public = 0.3, final = 0.6 }\n"


def sum_counts_after_reveal(site, toml, track, uploads):
    """Upload each (language, path), reveal, and return each submission's counts summed over the subsets."""
    (site.directory / "competition.toml").write_text(HEAD + toml)
    site.run("load", site.directory / "competition.toml")
    team = site.add_team("Alpha")
    site.start()
    submission_ids = [site.upload(team, path.read_bytes(), track, language) for language, path in uploads]
    assert {site.wait_for_submission(team, submission_id)["status"] for submission_id in submission_ids} == {"scored"}
    site.run("reveal", "morpho")
    totals = []
    for submission_id in submission_ids:
        subset_counts = [score["counts"] for score in site.get_submission(team, submission_id)["scores"].values()]
        totals.append({name: sum(counts[name] for counts in subset_counts) for name in subset_counts[0]})
    return totals


def test_a_worker_gives_the_official_dependency_counts(site):
    toml = '[[tracks]]\nslug = "ud"\ntask = "dependencies"\n'
    uploads = []
    expected_counts = []
    for treebank in TREEBANKS:
        directory = get_shared_directory("dependencies") / treebank
        toml += f'[tracks.languages.{treebank}]\ngold = "{directory}/gold.conllu.gz"\n{SPLIT}'
        toml += f'input = "{directory}/input.txt.gz"\n'
        for system, counts in read_expected_counts(treebank).items():
            uploads.append((treebank, directory / "systems" / f"{system}.conllu.gz"))
            expected_counts.append(counts)
    for counts, expected in zip(sum_counts_after_reveal(site, toml, "ud", uploads), expected_counts, strict=True):
        assert {name: counts[name] for name in expected} == expected


def test_a_worker_gives_the_expected_tokenization_counts(site):
    directory = get_shared_directory("tokenization")
    toml = f'[[tracks]]\nslug = "words"\ntask = "tokenization"\n[tracks.languages.zh]\n{SPLIT}'
    toml += f'gold = "{directory}/zh/gold.txt"\noptions.vocabulary = "{directory}/zh/vocabulary.txt"\n'
    expected = json.loads((directory / "expected.json").read_text())
    uploads = [("zh", directory / f"zh/systems/{system}.txt") for system in expected]
    for counts, figures in zip(sum_counts_after_reveal(site, toml, "words", uploads), expected.values(), strict=True):
        assert counts == {name: figures["by_span"][name] for name in ("matched", "predicted", "gold")}
