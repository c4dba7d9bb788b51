"""Tracks without languages. Only a draft may have one, while its gold files are still to come."""

import scoring
from competition.importing.config_file import ConfigFile, FileReference
from competition.importing.toml_errors import mentions_option
from scoring import Refused


def validate_no_empty_tracks(config: ConfigFile) -> None:
    for index, track in enumerate(config.competition.tracks):
        if not track.languages:
            message = f"the track {track.slug!r} has no languages, which only a draft allows. Add one with its gold."
            raise config.build_error(message, ("tracks", index, "languages"))


def validate_options(config: ConfigFile) -> None:
    """Reject an empty track's invalid option or missing file. The other tracks' options are read with their gold."""
    for reference in list_option_files(config):
        config.read_raw_file(reference)
    for index, track in enumerate(config.competition.tracks):
        if track.languages:
            continue
        option_type = scoring.find_task(track.task).option_type
        values = {name: value for name, value in track.options.items() if name not in option_type.get_file_options()}
        try:
            option_type.parse(values)
        except Refused as error:
            # An error that names none of `values` may be about a file, or an option that a language will supply.
            for name in values:
                if mentions_option(error.problem, name):
                    raise config.build_error(error.problem, ("tracks", index, "options", name)) from None


def list_option_files(config: ConfigFile) -> list[FileReference]:
    """Return the files that the options of empty tracks name."""
    references = []
    for index, track in enumerate(config.competition.tracks):
        if track.languages:
            continue
        for name, marker in scoring.find_task(track.task).option_type.get_file_options().items():
            if name in track.options:
                key_path = ("tracks", index, "options", name)
                references.append(FileReference(str(track.options[name]), key_path, marker.directory))
    return references
