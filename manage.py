#!/usr/bin/env python
"""Django's own commands, on the site in GOLDBOARD_DATA."""

import sys

from django.core.management import execute_from_command_line

from competition.runtime import startup
from scoring import Refused

if __name__ == "__main__":
    try:
        startup.configure_django()
        execute_from_command_line(sys.argv)
    except Refused as error:
        sys.exit(str(error))
