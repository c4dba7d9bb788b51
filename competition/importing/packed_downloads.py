"""Reject a download that holds hidden gold in packed form, as a treebank's release holds its test file.

Unpacking takes time, so this runs before the transaction in which `leak_detection` compares whole files.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from competition import storage
from competition.importing.config_file import ConfigFile
from competition.importing.preparation import PreparedTestSet
from competition.models import Competition
from scoring import Refused, Source
from scoring.archives import MAX_UNPACKED_BYTES, Archive, decompress, is_archive
from scoring.errors import quote_text


def validate_no_packed_gold(
    config: ConfigFile, test_sets: Sequence[PreparedTestSet], existing: Competition | None
) -> None:
    """Unpack each download, unless `existing` already offers it and has all of the gold."""
    hidden_test_sets = {
        test_set.gold.gold_file: test_set
        for test_set in test_sets
        if not (test_set.spec.key.phase or test_set.gold.is_all_sample)
    }
    stored_test_sets = list(existing.get_test_sets()) if existing else []
    stored_gold_keys = {test_set.gold.gold_file for test_set in stored_test_sets if not test_set.phase}
    validated_keys = set()
    if hidden_test_sets.keys() <= stored_gold_keys:
        validated_keys = {key for test_set in stored_test_sets for _, key in test_set.extra_files}

    references = [reference for test_set in test_sets for reference in test_set.spec.extra_files]
    for reference in references:
        download_key = config.get_file_key(reference)
        if download_key in validated_keys:
            continue
        validated_keys.add(download_key)
        for data in _iterate_unpacked_files(config.read_raw_file(reference)):
            if owner := hidden_test_sets.get(storage.compute_key(data)):
                problem = f"{quote_text(reference.name)} holds the gold of {owner}, which is secret."
                raise config.build_error(f"{problem} Do not offer that file for download.", reference.key_path)


def _iterate_unpacked_files(source: Source) -> Iterator[bytes]:
    """Yield the content of each file in `source`, as far as it can be read within the limits on archives."""
    with suppress(Refused):
        if not is_archive(source.data):
            yield decompress(source.name, source.data, MAX_UNPACKED_BYTES)
            return
        archive = Archive(source.name, source.data)
        archive.validate_total_size()
        for path in archive.members:
            yield decompress(path, archive.read_member(path), MAX_UNPACKED_BYTES)
