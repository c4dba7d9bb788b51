from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("competition", "0015_category_scores"),
    ]

    operations = [
        migrations.AddField(
            model_name="team",
            name="affiliation",
            field=models.CharField(blank=True, db_default="", default="", max_length=200),
        ),
        migrations.AddField(
            model_name="submission",
            name="paper_url",
            field=models.CharField(blank=True, db_default="", default="", max_length=500),
        ),
        migrations.AddField(
            model_name="submission",
            name="code_url",
            field=models.CharField(blank=True, db_default="", default="", max_length=500),
        ),
    ]
