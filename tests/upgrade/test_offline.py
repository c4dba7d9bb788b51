"""An earlier release's results archives and documented Python examples work with the current code."""

import json
import sys

import pytest

from tests.upgrade.releases import PACKAGE_DIRECTORY, get_environment, run_command
from tests.upgrade.site_process import Site


@pytest.mark.parametrize("filename", ["with-gold.zip", "without-gold.zip"])
def test_archive_verifies(release_output, tmp_path, filename):
    site = Site(tmp_path, release_output / "plugin")
    output = site.run_goldboard("verify", release_output / "archives" / filename)
    assert "Competition finished" in output


def test_documented_examples_give_the_same_output(release, release_output, expected):
    script = PACKAGE_DIRECTORY / release.builder / "run_examples.py"
    output = run_command(sys.executable, "-P", script, cwd=release_output / "examples", env=get_environment())
    assert expected["examples"]
    assert json.loads(output) == expected["examples"]
