import django.db.models.deletion
from django.db import migrations, models

import competition.models.competitions
import competition.models.corrections


class Migration(migrations.Migration):
    dependencies = [
        ("competition", "0008_job_status_values"),
    ]

    operations = [
        migrations.AddField(
            model_name="correction",
            name="notes",
            field=models.JSONField(default=list, help_text="Warnings about the new files, for the organizers."),
        ),
        migrations.AddField(
            model_name="correction",
            name="version",
            field=models.CharField(
                default=competition.models.corrections.generate_correction_version,
                help_text="Identifies it in forms. An id may be reused.",
                max_length=32,
            ),
        ),
        migrations.AddField(
            model_name="gold",
            name="validated_with",
            field=models.TextField(blank=True, default="", help_text="The software version that last read it."),
        ),
        migrations.AddField(
            model_name="gold",
            name="validation_error",
            field=models.TextField(blank=True, default="", help_text="Why that version cannot use it."),
        ),
        migrations.AlterField(
            model_name="competition",
            name="draft",
            field=models.BooleanField(default=False, help_text="If true, only its organizers can see it."),
        ),
        migrations.AlterField(
            model_name="competition",
            name="published_items",
            field=models.CharField(blank=True, help_text="The storage key of past samples' items.", max_length=64),
        ),
        migrations.AlterField(
            model_name="competition",
            name="split_key",
            field=models.CharField(help_text="The key of the hash that assigns items to subsets.", max_length=64),
        ),
        migrations.AlterField(
            model_name="correction",
            name="approved",
            field=models.BooleanField(default=False, help_text="Whether to apply it as soon as it is ready."),
        ),
        migrations.AlterField(
            model_name="correction",
            name="files",
            field=models.JSONField(help_text="The storage keys of the new files, by path."),
        ),
        migrations.AlterField(
            model_name="gold",
            name="adopted_at",
            field=models.DateTimeField(help_text="Null while it is only proposed.", null=True),
        ),
        migrations.AlterField(
            model_name="gold",
            name="options",
            field=models.JSONField(help_text="The options that are not files."),
        ),
        migrations.AlterField(
            model_name="gold",
            name="split",
            field=models.JSONField(default=dict, help_text="Each subset's share. Empty if lists assign the items."),
        ),
        migrations.AlterField(
            model_name="gold",
            name="subset_listing",
            field=models.CharField(help_text="A line for each item: number, subset and key.", max_length=64),
        ),
        migrations.AlterField(
            model_name="phase",
            name="max_daily",
            field=models.PositiveIntegerField(help_text="The same limit for each day in UTC.", null=True),
        ),
        migrations.AlterField(
            model_name="phase",
            name="own_data",
            field=models.BooleanField(default=False, help_text="Whether it has test sets of its own."),
        ),
        migrations.AlterField(
            model_name="phase",
            name="post_evaluation",
            field=models.BooleanField(default=False, help_text="Whether it follows the reveal."),
        ),
        migrations.AlterField(
            model_name="testset",
            name="cache_version",
            field=models.BigIntegerField(
                default=competition.models.competitions.new_stamp, help_text="Changes with its leaderboards."
            ),
        ),
        migrations.AlterField(
            model_name="testset",
            name="phase",
            field=models.ForeignKey(
                help_text="Null for evaluation data.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="competition.phase",
            ),
        ),
    ]
