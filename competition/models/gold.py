from functools import cached_property

from django.db import models

from competition.models.competitions import TestSet
from scoring.metrics import MetricFormat


class Subset(models.TextChoices):
    SAMPLE = "sample"
    PUBLIC = "public"
    FINAL = "final"

    @property
    def code(self) -> int:
        """The byte that marks the subset's items in `Gold.subsets`."""
        return ord(self.value[0])


class Gold(models.Model):
    """One version of everything that determines a test set's scores. Only `empty_scores` and validation fields change.

    It also stores what the task declares under these options, so that a page never has to read gold.
    """

    test_set = models.ForeignKey(TestSet, models.CASCADE, related_name="versions")
    version = models.PositiveIntegerField()
    adopted_at = models.DateTimeField(null=True, help_text="Null while it is only proposed.")
    correction = models.ForeignKey("Correction", models.CASCADE, null=True, related_name="golds")
    slow = models.BooleanField(default=False)
    has_item_counts = models.BooleanField(
        default=True, db_default=True, help_text="If false, there are no intervals, paired tests or error views."
    )
    task = models.CharField(max_length=100)
    options = models.JSONField(help_text="The options that are not files.")
    option_files = models.JSONField(help_text='By option: {"key", "suffix", "secret"}.')
    # Keys of stored files; empty where there is none.
    gold_file = models.CharField(max_length=64)
    input = models.CharField(max_length=64)
    input_is_implied = models.BooleanField()
    subsets = models.CharField(max_length=64, help_text="A byte for each item: its subset's first letter, or '-'.")
    subset_listing = models.CharField(max_length=64, help_text="A line for each item: number, subset and key.")
    sample_gold_file = models.CharField(max_length=64, blank=True)
    sample_input = models.CharField(max_length=64, blank=True)

    split = models.JSONField(default=dict, help_text="Each subset's share. Empty if lists assign the items.")
    sizes = models.JSONField(help_text="The number of items in each subset.")
    metrics = models.JSONField(help_text="The fields of each metric's Figure.")
    ranked_by = models.JSONField()
    headline = models.JSONField()
    empty_scores = models.JSONField(null=True, help_text="For overall standings: an empty file's values, by subset.")
    signature = models.TextField()
    masked_signature = models.TextField(help_text="Without the hashes of secret files.")
    salt = models.CharField(max_length=64, help_text="Secret until the reveal.")
    gold_hash = models.CharField(max_length=64, help_text="SHA-256 of the salt, then gold's file.")
    subsets_hash = models.CharField(max_length=64, help_text="SHA-256 of the salt, then the listing of subsets.")

    validated_with = models.TextField(blank=True, default="", help_text="The software version that last read it.")
    validation_error = models.TextField(blank=True, default="", help_text="Why that version cannot use it.")

    class Meta:
        ordering = ["version"]
        constraints = [models.UniqueConstraint(fields=["test_set", "version"], name="one_gold_per_version")]

    def __str__(self) -> str:
        return f"{self.test_set}, version {self.version}"

    @cached_property
    def metric_formats(self) -> dict[str, MetricFormat]:
        return {fields["name"]: MetricFormat(**fields) for fields in self.metrics}

    @property
    def ranking(self) -> list[MetricFormat]:
        return [self.metric_formats[name] for name in self.ranked_by]

    @property
    def is_all_sample(self) -> bool:
        """Whether no item is hidden. Uploads are then scored, but there is nothing to rank them on."""
        return not (self.sizes[Subset.PUBLIC] or self.sizes[Subset.FINAL])

    @property
    def deciding_subset(self) -> Subset:
        """The subset that decides the winners."""
        return Subset.FINAL if self.sizes[Subset.FINAL] else Subset.PUBLIC
