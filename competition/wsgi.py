"""The WSGI application. Importing it creates or upgrades the site, as every `goldboard` command does."""

from django.core.wsgi import get_wsgi_application

from competition.runtime import startup

startup.open_site()
application = get_wsgi_application()
