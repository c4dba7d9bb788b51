"""Real gold and real entries, through a running site."""

from fractions import Fraction

import numpy as np

import scoring
from tests.helpers.factories import PHASE
from tests.support import get_shared_directory


def find_real_test_sets():
    """Return the gold file, the arguments of `prepare` and the entries, by track and language."""
    words = get_shared_directory("segmentation")
    trees = get_shared_directory("parsing")
    test_sets = {}
    for code in ("ces", "eng", "fra", "mon"):
        arguments = {"input": words / code / "wordlist.txt.gz"}
        test_sets["segmentation", code] = (
            words / code / "gold.txt",
            arguments,
            sorted((words / code).glob("systems/*")),
        )
    for code, params in [("en-craft", "COLLINS"), ("ja-keyaki", "keyaki"), ("is-greynir", "greynir")]:
        entries = sorted(set((trees / code).glob("*.mrg")) - {trees / code / "gold.mrg"})
        test_sets["parsing", code] = (trees / code / "gold.mrg", {"params": trees / f"prm/{params}.prm"}, entries)
    return test_sets


def build_competition_toml(test_sets):
    toml = f'slug = "morpho"\ntitle = "Real entries"\n{PHASE}'
    for track in ("segmentation", "parsing"):
        toml += f'[[tracks]]\nslug = "{track}"\ntask = "{track}"\n'
        for (task, code), (gold, arguments, _) in test_sets.items():
            if task == track:
                toml += f'[tracks.languages.{code}]\ngold = "{gold}"\n'
                toml += "split = { sample = 0.1, public = 0.3, final = 0.6 }\n"
                for name, path in arguments.items():
                    toml += f'{"" if name == "input" else "options."}{name} = "{path}"\n'
    return toml


def get_team_name(entry):
    return entry.name.split(".")[0]


def test_the_revealed_leaderboards_match_what_the_library_computes(site):
    test_sets = find_real_test_sets()
    (site.directory / "real.toml").write_text(build_competition_toml(test_sets))
    site.run("load", "real.toml")
    site.start()
    names = {get_team_name(entry) for *_, entries in test_sets.values() for entry in entries}
    teams = {name: site.add_team(name) for name in names}
    submissions = [
        (teams[get_team_name(entry)], site.upload(teams[get_team_name(entry)], entry.read_bytes(), *test_set))
        for test_set, (*_, entries) in test_sets.items()
        for entry in entries
    ]
    assert [site.wait_for_submission(*submission)["status"] for submission in submissions] == ["scored"] * 29
    site.run("reveal", "morpho")

    for (task, code), (gold, arguments, entries) in test_sets.items():
        listing = site.http.get(f"/competitions/morpho/data/{task}/{code}/subsets").text
        subsets = np.array([line.split("\t")[1] for line in listing.split("\n")[:-1]])
        prepared = scoring.prepare(task, gold, **arguments)
        reports = {get_team_name(entry): prepared.score(entry) for entry in entries}
        for subset in ("public", "final"):
            totals = {name: report.totals(subsets == subset) for name, report in reports.items()}
            sort_keys = {
                name: (summary.values["f_measure"], summary.values["precision"]) for name, summary in totals.items()
            }
            assert all(isinstance(value, Fraction) for pair in sort_keys.values() for value in pair)
            expected = [
                (
                    1 + sum(other > sort_keys[name] for other in sort_keys.values()),
                    name,
                    summary.counts,
                    summary.metrics,
                )
                for name, summary in totals.items()
            ]
            rows = site.get_leaderboard_rows(task, code, subset)
            actual = [(row["rank"], row["team"], row["counts"], row["metrics"]) for row in rows]
            assert actual == sorted(expected, key=lambda row: (row[0], row[1].casefold()))
