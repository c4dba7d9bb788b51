"""Log lines as text or JSON, without the secrets that a path or a traceback can hold."""

import json
import logging
import re
from datetime import UTC, datetime

# Tokens and invitations, the links in account mail, and the password in a server's URL.
SECRET_PATTERN = re.compile(r"(gb_)[\w-]+|(/reset/key/|/email/confirm/)[^/\s]+|(://[^/\s:]*:)[^/\s]+(?=@)")


def mask_secrets(text: str) -> str:
    return SECRET_PATTERN.sub(r"\1\2\3***", text)


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return mask_secrets(super().format(record))


class JsonFormatter(logging.Formatter):
    """`extra={"fields": {...}}` adds to the line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(
            {name: mask_secrets(value) if isinstance(value, str) else value for name, value in line.items()}
        )
