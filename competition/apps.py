from django.apps import AppConfig
from django.core.signals import got_request_exception, request_started
from django.db.backends.signals import connection_created

from competition import middleware
from competition.runtime import database


class CompetitionConfig(AppConfig):
    name = "competition"

    def ready(self) -> None:
        connection_created.connect(database.set_session_timeouts)
        request_started.connect(middleware.remove_charset_parameter)
        got_request_exception.connect(middleware.record_outage)
