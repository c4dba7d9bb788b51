from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# For each model, its own name for each status that it used to share with submissions.
RENAMED_STATUSES = {
    "ErrorAnalysis": {"scoring": "running", "scored": "done"},
    "StatisticsJob": {"scoring": "running", "scored": "done"},
    "OutgoingEmail": {"scoring": "sending"},
}


def rename_statuses(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for model_name, new_statuses in RENAMED_STATUSES.items():
        jobs = apps.get_model("competition", model_name).objects
        for old_status, new_status in new_statuses.items():
            jobs.filter(status=old_status).update(status=new_status)


class Migration(migrations.Migration):
    dependencies = [("competition", "0007_job_statuses")]
    operations = [migrations.RunPython(rename_statuses)]
