import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("competition", "0013_scoring_programs"),
    ]

    operations = [
        migrations.AddField(
            model_name="gold",
            name="empty_scores",
            field=models.JSONField(help_text="For overall standings: an empty file's values, by subset.", null=True),
        ),
        migrations.AddField(
            model_name="release",
            name="overall",
            field=models.JSONField(help_text="By track slug, the `Track.overall` that ranks its snapshots.", null=True),
        ),
        migrations.AddField(
            model_name="statisticsjob",
            name="overall",
            field=models.BooleanField(
                db_default=False, default=False, help_text="It also covers the track's standings."
            ),
        ),
        migrations.AddField(
            model_name="track",
            name="overall",
            field=models.JSONField(help_text="The fields of its OverallRules, if it has overall standings.", null=True),
        ),
        migrations.CreateModel(
            name="OverallStatistics",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(help_text="The digest of the entries and the rules.", max_length=64, unique=True),
                ),
                (
                    "rows",
                    models.JSONField(
                        help_text="Lists of a metric, a group, a competitor's key, an interval and a rank range."
                    ),
                ),
                (
                    "track",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="overall_statistics",
                        to="competition.track",
                    ),
                ),
            ],
        ),
    ]
