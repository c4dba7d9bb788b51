"""A tiny competition, and the steps that most tests take in it."""

from django.utils import timezone

from competition import visibility
from competition.jobs import leases
from competition.models import Subset
from competition.services import competitions, job_runner, quotas, releases, submissions

GOLD = {
    "sample": ["walk ed", "talk s"],
    "public": ["jump ing", "cat s", "un kind ness", "dog"],
    "final": ["play ed", "re do", "bird s", "sing er s"],
}
ALL = [line for lines in GOLD.values() for line in lines]
PHASE = """
[[phases]]
name = "evaluation"
opens = 2020-01-01T00:00:00Z
closes = 2099-01-01T00:00:00Z
max_submissions = 3
"""
LANGUAGE = """
[tracks.languages.{code}]
input = "words.txt"
gold = "gold.txt"
subsets = {{ sample = "sample.txt", public = "public.txt", final = "final.txt" }}
"""
TRACK = '\n[[tracks]]\nslug = "seg"\ntask = "segmentation"\n'
TOML = f'slug = "morpho"\ntitle = "Morpho"\n{PHASE}{TRACK}{LANGUAGE.format(code="eng")}{LANGUAGE.format(code="fin")}'


def join_morphs(line):
    return line.replace(" ", "")


def join_lines(lines):
    return "".join(f"{line}\n" for line in lines)


def write_competition(directory, toml=TOML, gold=GOLD, **files):
    """Write a competition and return the path of its TOML file. `files` replace or add .txt files."""
    directory.mkdir(exist_ok=True)
    contents = {subset: join_lines(map(join_morphs, lines)) for subset, lines in gold.items()}
    contents["words"] = join_lines(sorted([*map(join_morphs, ALL), "spare"]))
    contents["gold"] = join_lines(f"{join_morphs(line)}\t{line}" for lines in gold.values() for line in lines)
    for name, content in (contents | files).items():
        (directory / f"{name}.txt").write_text(content, encoding="utf-8")
    (directory / "competition.toml").write_text(toml, encoding="utf-8")
    return directory / "competition.toml"


def load_competition(directory, toml=TOML, gold=GOLD, **files):
    return competitions.load_competition(write_competition(directory, toml, gold, **files))[0]


def build_system_output(*splits):
    """Return a system output in which only the words in `splits` are segmented."""
    lines_by_word = {join_morphs(line): line for line in splits}
    return join_lines(lines_by_word.get(join_morphs(line), join_morphs(line)) for line in [*ALL, "spare"]).encode()


PERFECT = build_system_output(*ALL)
GOOD_IN_PUBLIC = build_system_output(*GOLD["public"])
GOOD_IN_FINAL = build_system_output("cat s", *GOLD["final"])


def submit_file(team, data=PERFECT, language="eng", track="seg", **fields):
    """Upload `data`, and return its first submission without scoring it."""
    return submissions.create_submissions(
        refetch(team), submissions.Upload("run.txt", data, track, language, **fields)
    )[0]


def run_jobs(queue_names=("quick", "slow")):
    while any(job_runner.run_next_job(queue_name) for queue_name in queue_names):
        pass


def claim_job(job):
    """Claim `job` as a worker would, and return it with its lease."""
    job = refetch(job)
    assert leases.claim_job(job)
    return job


def run_background_jobs():
    """Run the jobs for mail, rescoring and leaderboard statistics."""
    run_jobs(["chores", "slow"])


def get_remaining_quota(team, submission):
    """Return the team's remaining uploads for the test set of `submission`."""
    team_quotas, _ = quotas.get_team_quotas(refetch(team), timezone.now())
    return next(quota.remaining for quota in team_quotas if quota.test_set == submission.test_set)


def reveal_competition(competition):
    assert releases.reveal_competition(competition, "test", confirmed=True)
    competition.refresh_from_db()


def submit_and_score(team, data=PERFECT, **fields):
    submission = submit_file(team, data, **fields)
    run_jobs()
    return refetch(submission)


def refetch(instance):
    return type(instance).objects.get(pk=instance.pk)


def get_leaderboard(competition, subset=None, language="eng", track="seg"):
    return visibility.get_leaderboard(
        competition.get_test_sets().get(language=language, track__slug=track, phase=None), subset and Subset(subset)
    )


def get_standings(competition, subset=None):
    return [(row.rank, row.team) for row in get_leaderboard(competition, subset).rows]
