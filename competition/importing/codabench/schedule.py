"""Convert a bundle's phases: their names, dates and quotas."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any

from django.utils import timezone

from competition.importing.codabench.manifest import MANIFEST_FILENAME, Manifest, Phase
from competition.text import normalize_text
from scoring import Refused

DEFAULT_MAX_SUBMISSIONS = 100
MAX_QUOTA = 10**9
DEFAULT_DURATION = timedelta(days=365)
MAX_NAME_LENGTH = 90
POST_EVALUATION_PATTERN = re.compile(r"\bpost[\W_]*(eval|competition|challenge|test)", re.IGNORECASE)


@dataclass(frozen=True)
class ScheduledPhase:
    source: Phase
    settings: dict[str, Any]
    """Its table in competition.toml."""

    @property
    def name(self) -> str:
        return self.settings["name"]


def convert_phases(manifest: Manifest, notes: list[str]) -> list[ScheduledPhase]:
    """Return the phases in order, and append each choice to `notes`."""
    phases = sorted(manifest.phases, key=lambda phase: (phase.start, phase.index))
    evaluation_index = len(phases) - 1
    while evaluation_index and POST_EVALUATION_PATTERN.search(phases[evaluation_index].name):
        evaluation_index -= 1

    scheduled_phases: list[ScheduledPhase] = []
    for index, phase in enumerate(phases):
        name = normalize_text(phase.name)[:MAX_NAME_LENGTH].strip() or "Phase"
        if any(name == other.name for other in scheduled_phases):
            name = f"{name} {index + 1}"

        closing_time = phase.end
        if index + 1 < len(phases):
            next_start = phases[index + 1].start
            if closing_time is None or closing_time > next_start:
                closing_time = next_start
                notes.append(f"The phase {name!r} closes when the next one opens.")
        elif closing_time is None:
            closing_date = max(phase.start, timezone.now()).date() + DEFAULT_DURATION
            closing_time = datetime.combine(closing_date, time(), UTC)
            notes.append(f"The phase {name!r} has no end, so it closes on {closing_time:%Y-%m-%d}.")
        if closing_time <= phase.start:
            hint = "Phases must follow one another. To run several at once, make them tasks of one phase."
            raise Refused(f"the phase {name!r} ends no later than it starts. {hint}", MANIFEST_FILENAME)

        max_submissions = phase.max_submissions or 0
        if max_submissions < 1:
            max_submissions = DEFAULT_MAX_SUBMISSIONS
            notes.append(f"The phase {name!r} sets no quota, so it allows {max_submissions} submissions.")
        settings: dict[str, Any] = {"name": name, "opens": phase.start, "closes": closing_time}
        settings["max_submissions"] = min(max_submissions, MAX_QUOTA)
        if 0 < phase.max_submissions_per_day < settings["max_submissions"]:
            settings["max_daily"] = phase.max_submissions_per_day
            if "max_submissions_per_day" not in phase.model_fields_set:
                notes.append(f"The phase {name!r} allows {settings['max_daily']} a day, which is Codabench's default.")
        settings["post_evaluation"] = index > evaluation_index
        if index <= evaluation_index and (phase.hide_output or manifest.leaderboards[0].hidden):
            settings["blind"] = True
        scheduled_phases.append(ScheduledPhase(phase, settings))
    return scheduled_phases
