"""A small competition on model-labelled data: the demo, and the starting point for an organizer's own."""

import io
import shutil
import tempfile
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from string import Template

from scoring import Refused

DATA = Path(__file__).parent / "data"
# The placeholders in the demo's competition.toml, each as a number of days from today.
DATE_OFFSETS = {"opens": -1, "closes": 365, "later": 366, "ends": 730}


def write_files(directory: Path) -> Path:
    """Copy the demo's files into `directory`, with a phase that opened yesterday. Return the TOML file's path."""
    config_path = directory / "competition.toml"
    today = datetime.now(UTC).date()
    dates = {name: today + timedelta(days=offset) for name, offset in DATE_OFFSETS.items()}
    try:
        # File by file, because copytree would also copy the modes of a read-only install.
        for source in DATA.rglob("*.*"):
            target = directory / source.relative_to(DATA)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
        template = Template(config_path.read_text("utf-8"))
        config_path.write_text(template.substitute(dates), "utf-8")
    except OSError as error:
        raise Refused(f"cannot be written ({error.strerror}). Name another directory.", str(directory)) from None
    return config_path


def build_example_zip() -> bytes:
    buffer = io.BytesIO()
    with tempfile.TemporaryDirectory() as directory, zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        write_files(Path(directory, "example"))
        for path in sorted(Path(directory).rglob("*.*")):
            archive.write(path, path.relative_to(directory))
    return buffer.getvalue()
