from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("competition", "0003_session_backend")]
    operations = [
        migrations.RemoveIndex("submission", "competition_status_583331_idx"),
        migrations.RenameModel("Analysis", "StatisticsJob"),
        migrations.RenameModel("Statistics", "LeaderboardStatistics"),
        migrations.RenameModel("Review", "ErrorAnalysis"),
        migrations.RenameModel("Letter", "OutgoingEmail"),
        migrations.RenameModel("Event", "AuditEvent"),
        migrations.RenameField("submission", "lane", "queue_name"),
        migrations.RenameField("submission", "claim", "lease_token"),
        migrations.RenameField("submission", "lease_ends", "lease_expires_at"),
        migrations.RenameField("submission", "turn", "round_robin_position"),
        migrations.RenameField("submission", "problem", "error_message"),
        migrations.RenameField("submission", "ignored", "ignored_members"),
        migrations.RenameField("rescoring", "lane", "queue_name"),
        migrations.RenameField("rescoring", "claim", "lease_token"),
        migrations.RenameField("rescoring", "lease_ends", "lease_expires_at"),
        migrations.RenameField("rescoring", "problem", "error_message"),
        migrations.RenameField("statisticsjob", "lane", "queue_name"),
        migrations.RenameField("statisticsjob", "claim", "lease_token"),
        migrations.RenameField("statisticsjob", "lease_ends", "lease_expires_at"),
        migrations.RenameField("erroranalysis", "lane", "queue_name"),
        migrations.RenameField("erroranalysis", "claim", "lease_token"),
        migrations.RenameField("erroranalysis", "lease_ends", "lease_expires_at"),
        migrations.RenameField("outgoingemail", "lane", "queue_name"),
        migrations.RenameField("outgoingemail", "claim", "lease_token"),
        migrations.RenameField("outgoingemail", "lease_ends", "lease_expires_at"),
        migrations.RenameField("outgoingemail", "to", "recipient"),
        migrations.RenameField("leaderboardstatistics", "places", "rank_ranges"),
        migrations.RenameField("auditevent", "at", "created_at"),
        migrations.RenameField("auditevent", "by", "actor"),
        migrations.RenameField("auditevent", "what", "message"),
        migrations.RenameField("testset", "stamp", "cache_version"),
        migrations.RenameField("testset", "current", "current_gold"),
        migrations.RenameField("testset", "extras", "extra_files"),
        migrations.RenameField("gold", "answers", "gold_file"),
        migrations.RenameField("gold", "sample_answers", "sample_gold_file"),
        migrations.RenameField("gold", "membership", "subset_listing"),
        migrations.RenameField("team", "folded_name", "casefolded_name"),
        migrations.AlterModelOptions(
            name="team",
            options={"ordering": ["casefolded_name"]},
        ),
        migrations.AlterField(
            model_name="erroranalysis",
            name="result",
            field=models.ForeignKey(on_delete=models.CASCADE, related_name="error_analyses", to="competition.result"),
        ),
        migrations.AlterField(
            model_name="statisticsjob",
            name="test_set",
            field=models.ForeignKey(on_delete=models.CASCADE, related_name="statistics_jobs", to="competition.testset"),
        ),
        migrations.AlterField(
            model_name="submission",
            name="parent",
            field=models.ForeignKey(
                help_text="The one whose upload it reuses.",
                null=True,
                on_delete=models.PROTECT,
                related_name="derived_submissions",
                to="competition.submission",
            ),
        ),
        migrations.AlterField(
            model_name="testset",
            name="follows",
            field=models.ForeignKey(
                null=True, on_delete=models.SET_NULL, related_name="derived_test_sets", to="competition.testset"
            ),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(
                fields=["status", "queue_name", "round_robin_position", "id"], name="competition_status_ee1284_idx"
            ),
        ),
    ]
