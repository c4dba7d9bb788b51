"""Settings come from the environment; docs/settings.md lists them. With none, the site is safe on loopback.

Any variable NAME here can also be given as NAME_FILE, the path of a file that holds its value. Importing this module
writes nothing: `runtime.startup` creates the data directory and the secret key.
"""

from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from django.utils.csp import CSP
from environ import Env

import scoring
from competition.runtime import environment as env
from competition.runtime.data_directory import get_data_directory
from scoring import Refused

PACKAGE_DIRECTORY = Path(__file__).resolve().parent

# GOLDBOARD_DATA (which has no _FILE form): the directory for all data that has no other location below.
DATA_DIRECTORY = get_data_directory()
# The public address. With https, a reverse proxy must stand in front and set X-Forwarded-For and X-Forwarded-Proto.
SITE_URL = env.read_url("GOLDBOARD_URL", "https", "http").rstrip("/")
# How many proxies in a row add to X-Forwarded-For. They are trusted, so nothing else may reach the server's port.
PROXIES = (
    env.read_positive_integer("GOLDBOARD_PROXIES", 1)
    if SITE_URL.startswith("https:") or env.read_text("GOLDBOARD_PROXIES")
    else 0
)
# The largest upload, as sent and as unpacked.
MAX_UPLOAD = env.read_positive_integer("GOLDBOARD_MAX_UPLOAD_MB", 256) << 20
# It leaves space for the form's other fields, and for Django to explain that a file is slightly too large.
MAX_REQUEST_BYTES = MAX_UPLOAD * 5 // 4 + (1 << 20)
# Jobs that one worker scores at once.
WORKERS = env.read_positive_integer("GOLDBOARD_WORKERS", 2)
# How long a silent worker keeps its job, and the longest that one attempt at a job may take.
LEASE_SECONDS = env.read_positive_integer("GOLDBOARD_LEASE_SECONDS", 30)
JOB_SECONDS = env.read_positive_integer("GOLDBOARD_JOB_SECONDS", 300)
SLOW_JOB_SECONDS = env.read_positive_integer("GOLDBOARD_SLOW_JOB_SECONDS", 6 * 3600)
JOB_MEMORY = env.read_positive_integer("GOLDBOARD_JOB_MEMORY_MB", 8192) << 20
# The prepared gold that each worker process caches, besides the gold that it is using.
GOLD_CACHE_BYTES = env.read_positive_integer("GOLDBOARD_GOLD_CACHE_MB", 512) << 20
# Uploads of one team in ten minutes; logins, and sign-ups, from one address in a minute.
UPLOAD_RATE = env.read_positive_integer("GOLDBOARD_UPLOAD_RATE", 2000)
LOGIN_RATE = env.read_positive_integer("GOLDBOARD_LOGIN_RATE", 600)
SIGNUP_RATE = env.read_positive_integer("GOLDBOARD_SIGNUP_RATE", 300)
# The mail server. It needs GOLDBOARD_URL; GOLDBOARD_MAIL_FROM is the sender.
EMAIL_URL = env.read_url("EMAIL_URL", "smtp", "smtp+tls", "smtp+ssl")
# An OpenID Connect provider to sign in with, such as https://orcid.org, and the site's registration there.
OIDC_ISSUER = env.read_issuer_url("GOLDBOARD_OIDC_ISSUER")
OIDC_CLIENT_ID = env.read_text("GOLDBOARD_OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = env.read_text("GOLDBOARD_OIDC_CLIENT_SECRET")
OIDC_NAME = env.read_text("GOLDBOARD_OIDC_NAME") or urlsplit(OIDC_ISSUER).hostname
# Logs go to standard error, as text or as one JSON object on each line. The level `info` adds each request.
LOG_FORMAT = env.read_choice("GOLDBOARD_LOG_FORMAT", "text", "json")
LOG_LEVEL = env.read_choice("GOLDBOARD_LOG_LEVEL", "warning", "info", "error")
# Django's debugging pages, which can show hidden gold.
DEBUG = env.read_flag("GOLDBOARD_DEBUG")

# Processes that share no disk need the same database, broker, secret key and files. Start-up checks that they do.
# The database, instead of SQLite: postgresql://USER:PASSWORD@HOST/NAME, with libpq's options after a "?".
DATABASE_URL = env.read_url("DATABASE_URL", "postgresql", "postgres", needs_host=False)
# The broker, instead of the data directory. It holds nothing that needs saving.
REDIS_URL = env.read_url("REDIS_URL", "redis", "rediss")
# Signs sessions and links: 50 random characters or more. By default, one is generated in the data directory.
CONFIGURED_SECRET_KEY = SECRET_KEY = env.read_text("GOLDBOARD_SECRET_KEY")
# Set for one start, it lets a site on PostgreSQL take another secret key, which logs everyone out.
REPLACE_SECRET_KEY = env.read_flag("GOLDBOARD_REPLACE_SECRET_KEY")
# Files go to a directory, which several machines may mount,
FILES_DIRECTORY = Path(env.read_text("GOLDBOARD_FILES") or DATA_DIRECTORY / "files").expanduser().resolve()
# or to a private bucket, which must exist. The keys must allow get, put, list and delete. AWS needs no endpoint.
S3 = {
    "bucket_name": env.read_text("S3_BUCKET"),
    "access_key": env.read_text("S3_ACCESS_KEY_ID"),
    "secret_key": env.read_text("S3_SECRET_ACCESS_KEY"),
    "endpoint_url": env.read_url("S3_ENDPOINT_URL", "https", "http") or None,
    "region_name": env.read_text("S3_REGION") or None,
}

if SITE_URL.count("/") > 2 or "?" in SITE_URL or "@" in SITE_URL:
    raise Refused("GOLDBOARD_URL must end with the host or port, like https://tasks.example.org.")
if SECRET_KEY and (len(SECRET_KEY) < 50 or len(set(SECRET_KEY)) < 5):
    raise Refused("GOLDBOARD_SECRET_KEY must be 50 random characters or more. `openssl rand -hex 32` makes one.")
if REDIS_URL and not (urlsplit(REDIS_URL).path.strip("/") or "0").isdecimal():
    raise Refused("REDIS_URL must end with the number of a database, like redis://HOST:6379/0.")
if len({bool(OIDC_ISSUER), bool(OIDC_CLIENT_ID), bool(OIDC_CLIENT_SECRET)}) > 1:
    raise Refused(
        "OpenID Connect needs all of GOLDBOARD_OIDC_ISSUER, GOLDBOARD_OIDC_CLIENT_ID and GOLDBOARD_OIDC_CLIENT_SECRET."
    )

SENDS_MAIL = bool(EMAIL_URL)
SILENCED_SYSTEM_CHECKS = [] if SENDS_MAIL else ["mail.E001"]  # A site without a mail server is a supported set-up.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [urlsplit(SITE_URL).hostname])]
# Probes do not come through the proxy, so these need neither HTTPS nor an allowed host.
MONITORING_PATHS = ["/healthz", "/readyz", "/metrics"]
CSRF_TRUSTED_ORIGINS = [SITE_URL] if SITE_URL else []
if SITE_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(SITE_URL).netloc
    SECURE_REDIRECT_EXEMPT = [f"^{path.lstrip('/')}$" for path in MONITORING_PATHS]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # Binding subdomains to HTTPS, and browsers' preload list, are for the owner of the whole domain to decide.
    SILENCED_SYSTEM_CHECKS += ["security.W005", "security.W021"]
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],  # Pico's icons are data URLs.
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

INSTALLED_APPS = [
    "competition",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",  # Even without a provider, so that every site and backup has the same tables.
    "django_htmx",  # Serves htmx from here.
    "ninja",  # Serves the API's documentation from here, instead of from another host.
]
MIDDLEWARE = [
    "competition.middleware.log_requests",
    "competition.middleware.allow_any_host_for_monitoring",
    "competition.middleware.limit_request_size",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "competition.middleware.report_outages",
    "competition.idempotency.IdempotentFormMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "competition.urls"
WSGI_APPLICATION = "competition.wsgi.application"
TEST_RUNNER = "tests.runner.Pytest"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel has the templates inside the package, where APP_DIRS finds them; a checkout has them beside it.
        "DIRS": [] if (PACKAGE_DIRECTORY / "templates").is_dir() else [PACKAGE_DIRECTORY.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["competition.templatetags.formatting"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "competition.views.base.get_site_context",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [Path(scoring.__file__).parent / "error_analysis" / "static"]
WHITENOISE_USE_FINDERS = True

DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIRECTORY / "goldboard.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # Without IMMEDIATE, simultaneous quota checks fail with "database is locked".
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            # On macOS, only fullfsync flushes the drive's cache. Other systems ignore it.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON",
        },
    }
}
if DATABASE_URL:
    env.require_extra("DATABASE_URL", "postgresql", "psycopg")
    _postgresql = Env.db_url_config(DATABASE_URL)
    if not _postgresql.get("NAME"):
        raise Refused("DATABASE_URL must name the database, like postgresql://USER:PASSWORD@HOST/NAME.")
    _default_options = {"connect_timeout": 5, "keepalives_idle": 30, "tcp_user_timeout": 30_000}
    DATABASES["default"] = {
        **_postgresql,
        "OPTIONS": _default_options | _postgresql.get("OPTIONS", {}),
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,  # Replaces a connection that a restart of the database has closed.
    }
# Rate limits need a cache that all web processes share.
CACHES = {
    "default": {"BACKEND": "competition.runtime.cache.JsonCache", "LOCATION": "cache"},
    # Leaderboards are cached in each process's memory, so that reading one never writes to the database.
    "leaderboards": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "LOCATION": "leaderboards",
        "TIMEOUT": None,
        "OPTIONS": {"MAX_ENTRIES": 1000, "CULL_FREQUENCY": 10},
    },
}
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "competition.storage.DurableStorage", "OPTIONS": {"location": FILES_DIRECTORY}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if any(S3.values()):
    if not (S3["bucket_name"] and S3["access_key"] and S3["secret_key"]):
        raise Refused("S3 storage needs all of S3_BUCKET, S3_ACCESS_KEY_ID and S3_SECRET_ACCESS_KEY.")
    if env.read_text("GOLDBOARD_FILES"):
        raise Refused("Set S3_BUCKET or GOLDBOARD_FILES, not both.")
    env.require_extra("S3_BUCKET", "s3", "boto3")
    STORAGES["default"] = {"BACKEND": "competition.runtime.s3.BucketStorage", "OPTIONS": S3}

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
ACCOUNT_ADAPTER = "competition.views.accounts.AccountAdapter"
ACCOUNT_SIGNUP_FIELDS = ["username*", *["email"] * SENDS_MAIL, "password1*", "password2*"]
ACCOUNT_EMAIL_VERIFICATION = "optional" if SENDS_MAIL else "none"
ACCOUNT_EMAIL_SUBJECT_PREFIX = "Goldboard: "
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
# A whole lecture hall may be behind one address. Guessing is bounded for each account.
ACCOUNT_RATE_LIMITS = {
    "signup": f"{SIGNUP_RATE}/m/ip",
    "login": f"{LOGIN_RATE}/m/ip",
    "login_failed": "10/5m/key",
    "reset_password": f"{SIGNUP_RATE}/m/ip,5/m/key",
    "reset_password_from_key": f"{SIGNUP_RATE}/m/ip",
}
LOGIN_REDIRECT_URL = "/"
SOCIALACCOUNT_ADAPTER = "competition.oidc.SocialAccountAdapter"
SOCIALACCOUNT_FORMS = {"signup": "competition.forms.accounts.ProviderSignupForm"}
SOCIALACCOUNT_AUTO_SIGNUP = False  # A new user chooses a name, and is told how to use an existing account instead.
SOCIALACCOUNT_EMAIL_AUTHENTICATION = False  # An equal address never signs anyone in.

MAILERS: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.mail.backends.dummy.EmailBackend"},
    "smtp": {"BACKEND": "django.core.mail.backends.dummy.EmailBackend"},
}
if SENDS_MAIL:
    if not SITE_URL:
        raise Refused("EMAIL_URL needs GOLDBOARD_URL, for the links in mail.")
    _smtp_url = urlsplit(EMAIL_URL)
    MAILERS["default"] = {"BACKEND": "competition.services.emails.QueueBackend"}
    MAILERS["smtp"] = {
        "BACKEND": "django.core.mail.backends.smtp.EmailBackend",
        "OPTIONS": {
            "host": _smtp_url.hostname,
            "port": _smtp_url.port,  # If None, Django uses 587 for TLS, 465 for SSL, and otherwise 25.
            "username": unquote(_smtp_url.username or ""),
            "password": unquote(_smtp_url.password or ""),
            "use_tls": _smtp_url.scheme == "smtp+tls",
            "use_ssl": _smtp_url.scheme == "smtp+ssl",
            "timeout": 20,
        },
    }
    DEFAULT_FROM_EMAIL = env.read_text("GOLDBOARD_MAIL_FROM") or f"goldboard@{urlsplit(SITE_URL).hostname}"

TIME_ZONE = "UTC"
USE_I18N = False
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "competition.runtime.log_formatters.TextFormatter"},
        "json": {"()": "competition.runtime.log_formatters.JsonFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["console"], "level": "ERROR" if LOG_LEVEL == "error" else "WARNING"},
    "loggers": {
        "competition": {"level": LOG_LEVEL.upper()},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
