"""A running site whose jobs can inject faults, and that records every upload it has acknowledged."""

import shutil
from pathlib import Path

from tests.helpers import factories
from tests.helpers.site_process import Site, wait_until

PHASE = factories.PHASE.replace("max_submissions = 3", "max_submissions = 1000")
LANGUAGE = factories.LANGUAGE.format(code="eng")
QUICK_TOML = f'slug = "morpho"\ntitle = "Morpho"\n{PHASE}[[tracks]]\nslug = "seg"\ntask = "faulty"\n{LANGUAGE}'
QUICK_AND_SLOW_TOML = f'{QUICK_TOML}[[tracks]]\nslug = "slow"\ntask = "slow-faulty"\n{LANGUAGE}'
ENTRY_POINTS = "[goldboard.tasks]\nfaulty = faulty_task:FaultyTask\nslow-faulty = faulty_task:SlowFaultyTask\n"
# Each file with its F-measure on the public subset. Uploads cycle through them, so that a swapped result shows.
SYSTEM_OUTPUTS = [
    (factories.GOOD_IN_FINAL, 0.4),
    (factories.PERFECT, 1),
    (factories.build_system_output("un kind ness"), 0.67),
]


class FaultInjectionSite(Site):
    def __init__(self, directory):
        super().__init__(directory)
        self.plugin_directory = directory / "plugin"
        metadata_directory = self.plugin_directory / "faulty-1.dist-info"
        metadata_directory.mkdir(parents=True)
        (metadata_directory / "METADATA").write_text("Name: faulty\nVersion: 1\n")
        (metadata_directory / "entry_points.txt").write_text(ENTRY_POINTS)
        (self.plugin_directory / "trace").touch()
        shutil.copy(Path(__file__).with_name("faulty_task.py"), self.plugin_directory)
        self.environment["PYTHONPATH"] = str(self.plugin_directory)
        self.environment["FAULT_CONTROL_DIRECTORY"] = str(self.plugin_directory)
        self.submission_teams = {}
        self.expected_scores = {}  # None for a submission that should fail.

    def configure(self, **settings):
        self.environment |= {f"GOLDBOARD_{name.upper()}": str(value) for name, value in settings.items()}

    def load_competition(self, toml=QUICK_TOML, team_count=1, **files):
        self.run("load", factories.write_competition(self.directory / "competition", toml, **files))
        self.teams = self.add_teams(team_count)

    def submit_job(self, fault="none", track="seg", team_index=0, should_fail=False):
        """Upload a file whose job injects `fault`, and return the submission's id."""
        data, f_measure = SYSTEM_OUTPUTS[len(self.expected_scores) % len(SYSTEM_OUTPUTS)]
        team = self.teams[team_index]
        submission_id = self.upload(team, f"{fault}\n".encode() + data, track)
        self.submission_teams[submission_id] = team
        self.expected_scores[submission_id] = None if should_fail else f_measure
        return submission_id

    def start_blocked_job(self, **options):
        """Upload a file whose job blocks until the flag "unblock" is set. Return its id and the pid that runs it."""
        previous_count = len(self.get_event_pids("block"))
        submission_id = self.submit_job("block", **options)
        new_pids = wait_until(lambda: self.get_event_pids("block")[previous_count:])
        return submission_id, new_pids[0]

    def get_status(self, submission_id):
        return self.get_submission(self.submission_teams[submission_id], submission_id)["status"]

    def wait_for_status(self, submission_id):
        """Return the status with which the submission ends."""
        return self.wait_for_submission(self.submission_teams[submission_id], submission_id)["status"]

    def read_events(self):
        """Return the name and the pid of each event that the task has recorded, in order."""
        lines = (self.plugin_directory / "trace").read_text().splitlines()
        return [(event, int(pid)) for event, pid in map(str.split, lines)]

    def get_event_pids(self, expected_event):
        return [pid for event, pid in self.read_events() if event == expected_event]

    def set_flag(self, name):
        (self.plugin_directory / name).touch()

    def verify_results(self):
        """Unblock all jobs, and check that each ends with exactly one correct result, or fails if it should."""
        self.set_flag("unblock")
        for submission_id, expected_score in self.expected_scores.items():
            submission = self.wait_for_submission(self.submission_teams[submission_id], submission_id)
            if expected_score is None:
                assert (submission["status"], submission["scores"]) == ("failed", {}), self.log.read_text()
            else:
                assert submission["status"] == "scored", self.log.read_text()
                assert submission["scores"]["public"]["metrics"]["f_measure"] == expected_score
        result_counts = self.evaluate("[[row.pk, row.results.count()] for row in Submission.objects.all()]")
        assert dict(result_counts) == {key: int(score is not None) for key, score in self.expected_scores.items()}
