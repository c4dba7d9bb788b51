"""Keep users signed in: each session names its authentication backend, and Django ignores one that is not installed."""

from typing import Any

from django.contrib.auth import BACKEND_SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations

OLD_BACKEND = "competition.hosting.sessions.Accounts"
NEW_BACKEND = "allauth.account.auth_backends.AuthenticationBackend"


def rename_session_backend(apps: Any, _schema_editor: Any) -> None:
    store = SessionStore()
    for session in apps.get_model("sessions", "Session").objects.all():
        session_data = store.decode(session.session_data)
        if session_data.get(BACKEND_SESSION_KEY) == OLD_BACKEND:
            session_data[BACKEND_SESSION_KEY] = NEW_BACKEND
            session.session_data = store.encode(session_data)
            session.save()


class Migration(migrations.Migration):
    dependencies = [("competition", "0002_cache_table"), ("sessions", "0001_initial")]
    operations = [migrations.RunPython(rename_session_backend)]
