"""A chunking track for each evaluation, scored by a real worker."""

import numpy as np

import scoring
from tests.helpers.factories import PHASE
from tests.helpers.site_process import Site
from tests.support import get_shared_directory


def test_a_track_ranks_by_any_evaluation_on_a_subset(tmp_path):
    directory = get_shared_directory("chunking") / "uner-da"
    entries = {"Ranked": directory / "crf-ranked.jsonl", "Marginal": directory / "crf-marginal.conll"}
    metric_by_track = {"first": "f_measure", "nbest": "mean_reciprocal_rank", "confidence": "average_precision"}
    toml = f'slug = "morpho"\ntitle = "Names"\n{PHASE}'
    for slug, metric in metric_by_track.items():
        toml += f'[[tracks]]\nslug = "{slug}"\ntask = "chunking"\n'
        toml += f'options = {{ rank_by = "{metric}", scheme = "IOB2", token_column = 2, tag_column = 3 }}\n'
        toml += f'[tracks.languages.dan]\ngold = "{directory / "gold.iob2"}"\n'
        toml += 'subsets = { sample = "sample.txt", public = "public.txt", final = "final.txt" }\n'
    gold = scoring.prepare("chunking", directory / "gold.jsonl")
    totals = {name: gold.score(path).totals(np.arange(565) % 3 == 2) for name, path in entries.items()}

    with Site(tmp_path / "site") as site:
        (site.directory / "names.toml").write_text(toml)
        for first_item, subset in enumerate(("sample", "public", "final"), 1):
            (site.directory / f"{subset}.txt").write_text("\n".join(map(str, range(first_item, 566, 3))))
        site.run("load", "names.toml")
        site.start()
        teams = {name: site.add_team(name) for name in entries}
        submissions = [
            (team, site.upload(team, entries[name].read_bytes(), slug, "dan"))
            for name, team in teams.items()
            for slug in metric_by_track
        ]
        assert [site.wait_for_submission(*submission)["status"] for submission in submissions] == ["scored"] * 6
        site.run("reveal", "morpho")
        for slug, metric in metric_by_track.items():
            order = sorted(entries, key=lambda name: -(totals[name].metrics[metric] or 0))
            rows = site.get_leaderboard_rows(slug, "dan", "final")
            assert [(row["team"], row["metrics"]) for row in rows] == [(name, totals[name].metrics) for name in order]
