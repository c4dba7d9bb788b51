"""Reading settings from the environment. No message repeats a URL, which may hold a password."""

import os
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from scoring import Refused

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
MAX_ISSUER_LENGTH = 200
"""The length of allauth's column for a provider's id."""


def read_text(name: str) -> str:
    """Return the variable's value, or the content of the file that NAME_FILE names. Empty means unset."""
    value = os.environ.get(name, "").strip()
    file = os.environ.get(f"{name}_FILE")
    if not file:
        return value
    if value:
        raise Refused(f"Set {name} or {name}_FILE, not both.")
    try:
        value = Path(file).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise Refused(f"{name}_FILE cannot be read ({error}).") from None
    if not value:
        raise Refused(f"{name}_FILE names an empty file, {file}.")
    return value


def read_positive_integer(name: str, default: int) -> int:
    value = read_text(name) or str(default)
    if not value.isdecimal() or not int(value):
        raise Refused(f"{name} must be a whole number above zero, not {value!r}.")
    return int(value)


def read_choice(name: str, *choices: str) -> str:
    """The first choice is the default."""
    value = read_text(name).lower() or choices[0]
    if value not in choices:
        raise Refused(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def read_flag(name: str) -> bool:
    return read_choice(name, "0", "1", "false", "true", "off", "on", "no", "yes") in ("1", "true", "on", "yes")


def read_url(name: str, *schemes: str, needs_host: bool = True) -> str:
    if not (value := read_text(name)):
        return ""
    if not value.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise Refused(f"{name} must start with {' or '.join(f'{scheme}://' for scheme in schemes)}.")
    try:
        parts = urlsplit(value)
        is_valid = parts.port != 0 and (parts.hostname or not needs_host) and not parts.fragment
    except ValueError:
        is_valid = False
    if not is_valid or len(value.split()) > 1:
        raise Refused(f"{name} has no valid host and port. In a password, write / as %2F, ? as %3F and # as %23.")
    return value


def read_issuer_url(name: str) -> str:
    """Return an OpenID Connect issuer without a final slash. The URL of its metadata is accepted too."""
    url = read_url(name, "https", "http").removesuffix("/.well-known/openid-configuration").rstrip("/")
    # Only TLS authenticates the provider's tokens.
    if url.startswith("http:") and urlsplit(url).hostname not in LOOPBACK_HOSTS:
        raise Refused(f"{name} must start with https://.")
    if len(url) > MAX_ISSUER_LENGTH or "?" in url or "@" in url:
        raise Refused(f"{name} must be a URL of up to {MAX_ISSUER_LENGTH} characters, like https://orcid.org.")
    return url


def require_extra(name: str, extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise Refused(f"{name} needs the extra called {extra}: pip install 'goldboard[{extra}]'")
