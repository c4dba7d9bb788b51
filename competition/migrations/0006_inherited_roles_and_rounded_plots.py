from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F

MIN_ITEMS = 6


def mark_inherited_roles(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Release 0.1.0 copied a parent's role to its derived submissions, so a different role was chosen explicitly."""
    submissions = apps.get_model("competition", "Submission").objects
    submissions.exclude(role="").filter(role=F("parent__role")).update(role_is_inherited=True)


def recompute_outdated_plots(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Replace statistics whose plots show more digits than are now public, or intervals of too few items."""
    statistics_jobs = apps.get_model("competition", "StatisticsJob").objects
    for test_set in apps.get_model("competition", "TestSet").objects.filter(statistics__isnull=False).distinct():
        is_revealed = test_set.track.competition.release_id is not None
        sizes = [gold.sizes[subset] for gold in test_set.versions.all() for subset in ("public", "final")]
        if not is_revealed or any(0 < size < MIN_ITEMS for size in sizes):
            test_set.statistics.all().delete()
            statistics_jobs.create(test_set=test_set)


class Migration(migrations.Migration):
    dependencies = [("competition", "0005_idempotency_and_inherited_roles")]

    operations = [
        migrations.RunPython(mark_inherited_roles, migrations.RunPython.noop),
        migrations.RunPython(recompute_outdated_plots, migrations.RunPython.noop),
    ]
