import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("competition", "0004_standard_names"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="IdempotencyRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(help_text="An HMAC of the request's URL and content.", max_length=64, unique=True),
                ),
                (
                    "encrypted_response",
                    models.TextField(blank=True, help_text="Empty while the first request is in progress."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
            ],
        ),
        migrations.AddField(
            model_name="submission",
            name="idempotency_key",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="The SHA-256 of the Idempotency-Key header.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="role_is_inherited",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="The team chose the role for the parent, not for this submission.",
            ),
        ),
        migrations.AlterField(
            model_name="release",
            name="reason",
            field=models.TextField(blank=True, help_text="Why it replaces the previous release."),
        ),
        migrations.AlterField(
            model_name="result",
            name="intervals",
            field=models.JSONField(default=dict, help_text="Of the ranking metric, by subset, once it is an entry."),
        ),
        migrations.AlterField(
            model_name="result",
            name="items",
            field=models.CharField(help_text="The storage key of the item table.", max_length=64),
        ),
        migrations.AlterField(
            model_name="result",
            name="totals",
            field=models.JSONField(help_text="For each subset that has items, the output of `serialize_totals`."),
        ),
        migrations.AlterField(
            model_name="submission",
            name="entry",
            field=models.CharField(
                blank=True,
                choices=[("primary", "Primary"), ("contrastive", "Contrastive")],
                help_text="Its role in the official results.",
                max_length=11,
            ),
        ),
        migrations.AlterField(
            model_name="submission",
            name="file",
            field=models.CharField(help_text="The storage key of the unmodified upload.", max_length=64),
        ),
        migrations.AlterField(
            model_name="submission",
            name="ignored_members",
            field=models.TextField(blank=True, help_text="The archive's members that match no language."),
        ),
        migrations.AlterField(
            model_name="submission",
            name="live_entry",
            field=models.CharField(
                blank=True,
                choices=[("primary", "Primary"), ("contrastive", "Contrastive")],
                help_text="Its role on the live leaderboard.",
                max_length=11,
            ),
        ),
        migrations.AlterField(
            model_name="submission",
            name="member",
            field=models.TextField(blank=True, help_text="The path of the scored file, if the upload is an archive."),
        ),
        migrations.AlterField(
            model_name="submission",
            name="parent",
            field=models.ForeignKey(
                help_text="For a derived submission, the submission whose upload it reuses.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="derived_submissions",
                to="competition.submission",
            ),
        ),
        migrations.AlterField(
            model_name="submission",
            name="role",
            field=models.CharField(
                blank=True,
                choices=[("primary", "Primary"), ("contrastive", "Contrastive")],
                help_text="The role that its team chose.",
                max_length=11,
            ),
        ),
        migrations.AlterField(
            model_name="submission",
            name="round_robin_position",
            field=models.BigIntegerField(
                default=0, help_text="Its round in the queue, which serves teams in rotation."
            ),
        ),
        migrations.AlterField(
            model_name="team",
            name="disqualified",
            field=models.TextField(blank=True, help_text="The reason, which leaderboards show."),
        ),
        migrations.AlterField(
            model_name="token",
            name="hint",
            field=models.CharField(
                help_text="The first characters of the secret, which identify it in lists.", max_length=8
            ),
        ),
        migrations.AlterField(
            model_name="token",
            name="holder",
            field=models.ForeignKey(
                help_text="It is revoked if this user leaves.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
    ]
