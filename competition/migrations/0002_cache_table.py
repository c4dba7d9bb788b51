from typing import Any

from django.core.management import call_command
from django.db import migrations


def create(_apps: Any, editor: Any) -> None:
    call_command("createcachetable", database=editor.connection.alias, verbosity=0)


class Migration(migrations.Migration):
    dependencies = [("competition", "0001_initial")]
    operations = [migrations.RunPython(create, migrations.RunPython.noop)]
