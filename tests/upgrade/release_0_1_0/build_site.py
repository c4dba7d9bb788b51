"""Builds a site with release 0.1.0, in that release's interpreter. The argument is its source directory.

It writes into the working directory:

    data/           a data directory with waiting jobs of every type
    backup.tar.gz   a backup of the same state
    archives/       results archives, with and without gold
    plugin/         the installed example plug-in
    examples/       the manual's Python examples and their files
    expected.json   credentials, and the release's responses after it has run the waiting jobs

No date in the site lies between the time of the build and 2098, so the output can be cached.
"""

import os
import subprocess
import sys
from pathlib import Path

OUTPUT_DIRECTORY = Path.cwd()
SOURCE_DIRECTORY = Path(sys.argv[1])
PLUGIN_DIRECTORY = OUTPUT_DIRECTORY / "plugin"

pip_install = [sys.executable, "-I", "-m", "pip", "install", "--no-deps", "--target", PLUGIN_DIRECTORY]
subprocess.run([*pip_install, SOURCE_DIRECTORY / "docs/example-task"], check=True)
sys.path += [str(Path(__file__).parent), str(PLUGIN_DIRECTORY)]
os.environ["GOLDBOARD_DATA"] = str(OUTPUT_DIRECTORY / "live-data")

import scoring  # noqa: E402
from competition import startup  # noqa: E402

for module in (scoring, startup):
    assert Path(module.__file__).is_relative_to(sys.prefix), f"{module.__file__} is not part of the release."
startup.open_site()

import scenario  # noqa: E402  It imports models, which needs `open_site` first.

scenario.run_scenario(SOURCE_DIRECTORY, OUTPUT_DIRECTORY)
