import secrets
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.db import models
from django.urls import reverse

lazy from competition.models.gold import Gold

LANGUAGE_CODE_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]*(?:\.[A-Za-z0-9_-]+)*"


class Competition(models.Model):
    slug = models.SlugField(unique=True)
    title = models.CharField(max_length=200)
    summary = models.TextField(blank=True)
    organizers = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="organized")
    draft = models.BooleanField(default=False, help_text="If true, only its organizers can see it.")
    published_at = models.DateTimeField(null=True, help_text="When it ceased to be a draft, if it was one.")
    approves_teams = models.BooleanField(default=False)
    terms = models.TextField(blank=True, help_text="Markdown, to accept before downloading.")
    conditions = models.JSONField(default=list, help_text="Pairs of a name and its choices.")
    max_contrastive = models.PositiveIntegerField(default=0)
    split_key = models.CharField(max_length=64, help_text="The key of the hash that assigns items to subsets.")
    published_items = models.CharField(max_length=64, blank=True, help_text="The storage key of past samples' items.")
    publish_gold = models.BooleanField(default=False, help_text="Whether the reveal publishes all of gold.")
    publish_submissions = models.BooleanField(default=False, help_text="Whether it publishes the entries' outputs.")
    closed_at = models.DateTimeField(null=True, help_text="When the reveal began.")
    release = models.OneToOneField("Release", models.SET_NULL, null=True, related_name="+", help_text="The latest.")

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("overview", args=[self.slug])

    @property
    def revealed(self) -> bool:
        return self.release_id is not None

    @property
    def has_scoring_program(self) -> bool:
        return self.get_test_sets().filter(current_gold__has_item_counts=False).exists()

    def lock(self) -> Competition:
        """Lock the row until the transaction ends, and return a fresh copy. Every change to it takes this lock."""
        return Competition.objects.select_for_update(no_key=True).get(pk=self.pk)

    def get_test_sets(self) -> models.QuerySet[TestSet]:
        test_sets = TestSet.objects.filter(track__competition=self)
        return test_sets.select_related("track__competition", "current_gold", "phase")

    def get_empty_tracks(self) -> models.QuerySet[Track]:
        """Return the tracks that have no gold yet. Only a draft has any."""
        return self.tracks.filter(test_sets=None)

    def get_file_keys(self) -> dict[str, str]:
        """Return the storage key of each of the competition's files, by path."""
        return dict(self.files.values_list("path", "key"))

    def record_event(self, actor: object, message: str) -> None:
        """Add a line to the audit log, which only organizers read."""
        self.events.create(actor=str(actor), message=message)


class StoredFile(models.Model):
    """A file of the competition's directory, as it was last loaded."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="files")
    path = models.CharField(max_length=255)
    key = models.CharField(max_length=64)

    class Meta:
        ordering = ["path"]
        constraints = [models.UniqueConstraint(fields=["competition", "path"], name="one_file_per_path")]

    def __str__(self) -> str:
        return self.path


class Phase(models.Model):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="phases")
    name = models.CharField(max_length=100)
    opens = models.DateTimeField()
    closes = models.DateTimeField()
    max_submissions = models.PositiveIntegerField(help_text="For each team and test set.")
    max_daily = models.PositiveIntegerField(null=True, help_text="The same limit for each day in UTC.")
    blind = models.BooleanField(default=False)
    own_data = models.BooleanField(default=False, help_text="Whether it has test sets of its own.")
    post_evaluation = models.BooleanField(default=False, help_text="Whether it follows the reveal.")

    class Meta:
        ordering = ["opens"]
        constraints = [models.UniqueConstraint(fields=["competition", "name"], name="one_phase_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def test_set_phase_id(self) -> int | None:
        """The `phase_id` of the test sets that it takes uploads for."""
        return self.pk if self.own_data else None

    def get_test_sets(self) -> list[TestSet]:
        """Return the phase's own test sets if it has any, and otherwise the evaluation data."""
        return list(self.competition.get_test_sets().filter(phase=self.test_set_phase_id))


class Track(models.Model):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="tracks")
    slug = models.SlugField()
    title = models.CharField(max_length=200)
    position = models.PositiveIntegerField()
    overall = models.JSONField(null=True, help_text="The fields of its OverallRules, if it has overall standings.")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["competition", "slug"], name="one_track_per_slug")]

    def __str__(self) -> str:
        return self.title


def new_stamp() -> int:
    """Return a random cache version. Migration 0001 refers to this function by name."""
    return secrets.randbits(62)


class TestSet(models.Model):
    """One language of one track."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="test_sets")
    language = models.CharField(max_length=50, db_index=True)
    phase = models.ForeignKey(Phase, models.CASCADE, null=True, related_name="+", help_text="Null for evaluation data.")
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="derived_test_sets")
    name = models.CharField(max_length=100)
    position = models.PositiveIntegerField()
    current_gold = models.OneToOneField("Gold", models.SET_NULL, null=True, related_name="+")
    extra_files = models.JSONField(default=list, help_text="Further downloads: pairs of a file's name and its key.")
    extra_file_dates = models.JSONField(default=dict, help_text="Own release dates, by index in `extra_files`.")
    cache_version = models.BigIntegerField(default=new_stamp, help_text="Changes with its leaderboards.")

    __test__ = False  # Otherwise pytest collects the class, because of its name.

    class Meta:
        ordering = ["track__position", "position"]
        constraints = [
            models.UniqueConstraint(fields=["track", "language", "phase"], name="one_test_set_per_phase"),
            models.UniqueConstraint(
                fields=["track", "language"], condition=models.Q(phase=None), name="one_test_set_per_language"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.track}, {self.name}" + (f" ({self.phase})" if self.phase_id else "")

    def get_absolute_url(self) -> str:
        return self.build_url("leaderboard")

    def build_url(self, url_name: str, *url_args: str, **query: Any) -> str:
        """Return the URL of one of the test set's pages, with its phase and the non-empty `query` parameters."""
        query = {name: value for name, value in ({"phase": self.phase} | query).items() if value}
        path = reverse(url_name, args=[self.competition.slug, self.track.slug, self.language, *url_args])
        return f"{path}?{urlencode(query, doseq=True)}" if query else path

    @property
    def competition(self) -> Competition:
        return self.track.competition

    @property
    def gold(self) -> Gold:
        """The version in force. It is missing only inside the transaction that creates the test set."""
        assert self.current_gold is not None
        return self.current_gold

    def get_file_release_time(self, index: int) -> datetime | None:
        """Return the release date of `extra_files[index]`, or None if it is released with the test set."""
        date_text = self.extra_file_dates.get(str(index))
        return datetime.fromisoformat(date_text) if date_text else None

    def get_opening_time(self) -> datetime | None:
        """Return when the test set's first phase opens, which releases its data."""
        # Filtered in Python, so that prefetched phases need no query.
        evaluation_phases = (phase for phase in self.competition.phases.all() if not phase.own_data)
        phase = self.phase or next(evaluation_phases, None)
        return phase.opens if phase else None
