"""Django's settings, from the environment. docs/settings.md describes each variable."""

import os
import secrets
import zlib
from importlib.util import find_spec
from pathlib import Path

import dj_database_url
import django
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP
from filelock import FileLock

from colorsearch import environment
from colorsearch.paths import get_home

PACKAGE = Path(__file__).parent
HOME = get_home()
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds private photos and the secret key.
INDEX_DIRECTORY = HOME / "indexes"
CORES = os.process_cpu_count() or 1
MEGABYTE = 1024**2


def _load_or_create_secret() -> str:
    path = HOME / "secret-key"
    with FileLock(HOME / "locks" / "secret-key"):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


def _build_database_config(url: str) -> dict:
    if not url:
        options = {
            "transaction_mode": "IMMEDIATE",  # A deferred transaction that starts to write fails without waiting.
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON",
        }
        name = HOME / "library.sqlite3"
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": name, "CONN_MAX_AGE": None, "OPTIONS": options}
    database = dict(dj_database_url.parse(url, conn_max_age=None, conn_health_checks=True))
    # Keepalives let both ends notice a vanished machine within a minute, which also frees its locks.
    probes = {"keepalives_idle": 20, "keepalives_interval": 10, "keepalives_count": 3}
    server_probes = " ".join(f"-c tcp_{name}={value}" for name, value in probes.items())
    defaults = {"connect_timeout": 10, "options": server_probes, **probes}
    return database | {"OPTIONS": defaults | database.get("OPTIONS", {})}  # type: ignore[operator]


def _build_storage_config(location: str) -> dict:
    if location.startswith("s3://"):
        bucket, _, prefix = location.removeprefix("s3://").partition("/")
        if bucket and not find_spec("storages"):
            raise ImproperlyConfigured('COLORSEARCH_STORAGE needs the s3 extra. In a clone: pip install ".[s3]"')
        if bucket:
            options = {"bucket_name": bucket, "location": prefix.strip("/")}
            return {"BACKEND": "colorsearch.library.storage.s3.BucketStorage", "OPTIONS": options}
    directory = Path(location).expanduser() if location else HOME / "storage"
    if not directory.is_absolute():
        raise ImproperlyConfigured(f"COLORSEARCH_STORAGE must be an absolute path or s3://BUCKET, not {location!r}.")
    return {
        "BACKEND": "colorsearch.library.storage.originals.AtomicFileSystemStorage",
        "OPTIONS": {"location": directory},
    }


# The database, the broker and the storage.
DATABASE_URL = environment.read_url("DATABASE_URL", ("postgres", "postgresql"), "postgresql://USER:PASSWORD@HOST/NAME")
DATABASES = {"default": _build_database_config(DATABASE_URL)}
BROKER_URL = environment.read_url("CELERY_BROKER_URL", ("redis", "rediss"), "redis://HOST:6379/0")
STORAGE = environment.read_text("COLORSEARCH_STORAGE")
STORAGES = {
    "default": _build_storage_config(STORAGE),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
SHARED_STORAGE = bool(DATABASE_URL and STORAGE)  # Other hosts may share the library, but not its home.

CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 10_000}}}

# Processes.
WORKERS = environment.read_int("COLORSEARCH_WORKERS", min(max(CORES, 2), 16), 1, 256)
WEB_PROCESSES = environment.read_int("COLORSEARCH_WEB_PROCESSES", min(CORES, 4), 1, 64)
PHOTO_TIMEOUT_SECONDS = environment.read_int("COLORSEARCH_PHOTO_TIMEOUT", 300, 1, 86_400)

# Extraction. Importing the lists of methods and policies would load numba, so a test checks these copies.
FEATURE_METHODS = ("surf", "rootsift")
KEYPOINT_POLICIES = ("balanced", "strength", "spread", "edge", "random", "memorability")
FEATURES = environment.read_choice("COLORSEARCH_FEATURES", "surf", FEATURE_METHODS)
KEYPOINT_POLICY = environment.read_choice("COLORSEARCH_KEYPOINT_POLICY", "balanced", KEYPOINT_POLICIES)
KEYPOINT_BUDGET = environment.read_int("COLORSEARCH_KEYPOINT_BUDGET", 2000, 50, 4096)
MODEL = environment.read_text("COLORSEARCH_MODEL", "google/siglip2-base-patch16-224")
MEMORABILITY_MODEL = environment.read_file_path("COLORSEARCH_MEMORABILITY_MODEL")

# Security.
DEBUG = False
SECRET_KEY = environment.read_text("COLORSEARCH_SECRET_KEY") or _load_or_create_secret()
if len(SECRET_KEY) < 32:
    raise ImproperlyConfigured("COLORSEARCH_SECRET_KEY is too short. Use 50 or more random characters.")
_origins = environment.read_origins("COLORSEARCH_SITE_URL")
_hosts = {f"[{url.hostname}]" if ":" in str(url.hostname) else str(url.hostname) for url in _origins}
LOOPBACK_HOSTS = {"localhost", "127.0.0.1", "[::1]"}
ALLOWED_HOSTS = sorted(LOOPBACK_HOSTS | _hosts)
EXPOSED = bool(_hosts - LOOPBACK_HOSTS)  # Switches the rate limits on.
CSRF_TRUSTED_ORIGINS = [url.geturl() for url in _origins]
HTTPS = any(url.scheme == "https" for url in _origins)
PROXIES = environment.read_int("COLORSEARCH_PROXIES", int(HTTPS), int(HTTPS), 9)
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if PROXIES else None
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HTTPS
SECURE_HSTS_SECONDS = 365 * 86_400 if HTTPS else 0
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "blob:", "data:"],  # The preview of a query image, and the OpenAPI page's icons.
    "connect-src": [CSP.SELF, "blob:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]  # This site must not declare HSTS for other subdomains.
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{kind}Validator"}
    for kind in ("MinimumLength", "CommonPassword", "NumericPassword")
]
IMAGE_SEARCHES_PER_MINUTE = environment.read_int("COLORSEARCH_PICTURE_SEARCH_RATE", 60, 1, 1_000_000)
LOGINS_PER_MINUTE = environment.read_int("COLORSEARCH_LOGIN_RATE", 5, 1, 1_000_000)
MAX_QUERY_BYTES = environment.read_int("COLORSEARCH_MAX_QUERY_MB", 64, 1, 1024) * MEGABYTE
MAX_UPLOAD_BYTES = environment.read_int("COLORSEARCH_MAX_UPLOAD_MB", 2048, 16, 1024**2) * MEGABYTE

# The URL changes with the content, so browsers may cache it indefinitely. Scripts import by relative paths.
_static = b"".join(path.read_bytes() for path in sorted(PACKAGE.glob("*/static/**/*.*")))
STATIC_URL = f"/static/{zlib.crc32(_static + django.__version__.encode()):08x}/"
WHITENOISE_MAX_AGE = 365 * 86_400
WHITENOISE_USE_FINDERS = True  # So that there is no collectstatic step.
# The OpenAPI page comes from here, not from a CDN. As an installed app, ninja would slow every command's start.
NINJA = Path(str(find_spec("ninja").origin)).parent  # type: ignore[union-attr]
STATICFILES_DIRS = [NINJA / "static"]

INSTALLED_APPS = [
    "colorsearch.core",
    "colorsearch.library",
    "colorsearch.search",
    "colorsearch.imports",
    "colorsearch.indexing",
    "colorsearch.duplicates",
    "colorsearch.products",
    "colorsearch.delivery",
    "django.contrib.admin.apps.SimpleAdminConfig",  # urls.py loads its pages, which commands do without.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "colorsearch.server.health.HealthCheckMiddleware",
    "colorsearch.core.middleware.ErrorResponseMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "colorsearch.core.admission.admission_middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "colorsearch.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [(PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent) / "templates", NINJA / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "colorsearch.delivery.context_processors.get_site_context",
            ]
        },
    }
]
LANGUAGE_CODE = "en-gb"
USE_I18N = False
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {message}", "style": "{"}},
    "filters": {
        "not_yet_logged": {  # A 503 or 507 has been logged with its cause, or is the answer of a health check.
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: getattr(record, "status_code", None) not in (503, 507),
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "django.request": {"filters": ["not_yet_logged"]},
        "psycopg.pool": {"level": "ERROR"},
    },
}
