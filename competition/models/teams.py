import secrets

from django.conf import settings
from django.db import models

from competition.models.competitions import Competition, Phase


def new_invitation() -> str:
    """Generate the key of an invitation link. The initial migration imports this function by name."""
    return f"gb_{secrets.token_urlsafe(18)}"


class Team(models.Model):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="teams")
    name = models.CharField(max_length=100)
    casefolded_name = models.TextField(help_text="Equal for names that differ only in case or width.")
    affiliation = models.CharField(max_length=200, blank=True, db_default="", default="")
    invitation = models.CharField(max_length=32, default=new_invitation, unique=True)
    approved = models.BooleanField(default=True)
    baseline = models.BooleanField(default=False)
    is_trial = models.BooleanField(default=False, db_default=False, help_text="Publishing the draft deletes it.")
    disqualified = models.TextField(blank=True, help_text="The reason, which leaderboards show.")

    class Meta:
        ordering = ["casefolded_name"]
        constraints = [models.UniqueConstraint(fields=["competition", "name"], name="one_team_per_name")]

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="+")
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["competition", "user"], name="one_team_per_person")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"


class Acceptance(models.Model):
    """A user has accepted a competition's terms."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="acceptances")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["competition", "user"], name="one_acceptance_per_person")]

    def __str__(self) -> str:
        return f"{self.user} accepted the terms of {self.competition}"


class Extension(models.Model):
    """More time or more uploads for one team."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="extensions")
    phase = models.ForeignKey(Phase, models.CASCADE, related_name="extensions")
    closes = models.DateTimeField(null=True)
    uploads = models.PositiveIntegerField(default=0, help_text="Added to the total quota and to the daily one.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "phase"], name="one_extension_per_phase")]

    def __str__(self) -> str:
        return f"Extension of {self.phase} for {self.team}"


class Token(models.Model):
    """An API token of a team. Only a hash of its secret is stored."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="tokens")
    holder = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="It is revoked if this user leaves.",
    )
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=8, help_text="The first characters of the secret, which identify it in lists.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Token {self.pk} of {self.team}"
