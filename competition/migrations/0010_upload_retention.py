from contextlib import suppress
from typing import Any

from django.core.files.storage import default_storage
from django.db import migrations, models


def record_file_sizes(apps: Any, _schema_editor: Any) -> None:
    """Record the size of each upload that the retention limit may apply to."""
    submissions = apps.get_model("competition", "Submission").objects.exclude(status="scored")
    for key in set(submissions.values_list("file", flat=True)):
        with suppress(FileNotFoundError):
            submissions.filter(file=key).update(file_size=default_storage.size(f"{key[:2]}/{key}"))


class Migration(migrations.Migration):
    dependencies = [("competition", "0009_correction_versions_and_gold_validation")]
    operations = [
        migrations.AddField(
            model_name="submission",
            name="file_size",
            field=models.BigIntegerField(default=0, help_text="In bytes, for the limit on retained files."),
        ),
        migrations.AddField(
            model_name="submission",
            name="file_deleted",
            field=models.BooleanField(default=False, help_text="The limit on retained files has deleted the upload."),
        ),
        migrations.RunPython(record_file_sizes, migrations.RunPython.noop),
    ]
