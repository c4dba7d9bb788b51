"""Scores stored files, and converts reports to stored results. Only workers and commands use this module."""

import io
import logging
import zipfile
from collections.abc import Collection
from functools import lru_cache, partial
from typing import Any

import numpy as np
from django.conf import settings
from django.db.models import Q

import scoring
from competition import storage
from competition.importing import programs
from competition.models import Gold, QueueName, Result, Submission, Subset, TestSet
from competition.models.submissions import serialize_totals
from competition.services.gold_cache import GoldCache
from competition.services.stored_gold import guard_stored_gold
from scoring import Source, files
from scoring.archives import Archive
from scoring.metrics import AnyMetric, LazyTable
from scoring.packing import pack_upload
from scoring.program.task import Program
from scoring.report import Report
from scoring.task import Task
lazy from scoring.metrics import Column, Mask, Table

logger = logging.getLogger(__name__)

ITEM_TABLE_FORMAT = 1
NPY_MAGIC_SIZE = 8
NPY_PREFIX_SIZE = 10
"""In version 1.0 of the .npy format: the magic string, then two bytes for the length of the header."""

gold_cache = GoldCache()


def preload_tasks(queue_names: Collection[str]) -> None:
    """Load the kernels of the tasks that `queue_names` score, in the competitions that still take uploads."""
    takes_uploads = Q(track__competition__release=None) | Q(track__competition__phases__post_evaluation=True)
    test_sets = TestSet.objects.filter(takes_uploads, current_gold__isnull=False)
    for task_name, is_slow in set(test_sets.values_list("current_gold__task", "current_gold__slow")):
        if (QueueName.SLOW if is_slow else QueueName.QUICK) in queue_names:
            try:
                scoring.find_task(task_name).precompile()
            except Exception:  # A broken plug-in must not stop the jobs of other tasks.
                logger.exception("The task %s could not be loaded", task_name)


def score_submission(submission: Submission, gold: Gold) -> Report:
    return get_prepared_gold(gold).score(read_upload(submission))


def get_prepared_gold(gold: Gold) -> Task[Any]:
    """Return `gold` ready for scoring, from this process's cache if it is there."""
    cache_key = (gold.pk, gold.salt)  # The id of a discarded version can be used again.
    return gold_cache.get_or_prepare(cache_key, partial(guard_stored_gold, gold, _prepare_gold))


def _prepare_gold(gold: Gold) -> Task[Any]:
    gold_source = read_stored_source("gold", gold.gold_file)
    input_source = None if gold.input_is_implied else read_stored_source("the input", gold.input)
    prepared_gold = scoring.prepare(gold.task, gold_source, input=input_source, **_read_options(gold))
    if isinstance(prepared_gold, Program):
        programs.apply_site_limits(prepared_gold)
    return prepared_gold


def _read_options(gold: Gold) -> dict[str, Any]:
    file_options = {name: read_stored_source(name, file["key"]) for name, file in gold.option_files.items()}
    return gold.options | file_options


def get_task_and_options(gold: Gold) -> tuple[type[Task[Any]], Any]:
    """Return the task class and the parsed options of `gold`, without preparing it."""
    task_class = scoring.find_task(gold.task)
    return task_class, task_class.option_type.parse(_read_options(gold))


def get_ranking_metric(gold: Gold) -> AnyMetric:
    """Return the metric that ranks. Unlike `gold.ranking`, it includes the formula."""
    task_class, options = get_task_and_options(gold)
    return next(metric for metric in task_class.metrics(options) if metric.name == gold.ranked_by[0])


def read_stored_source(name: str, key: str) -> Source:
    return Source(name, storage.read_bytes(key))


def read_upload(submission: Submission) -> Source:
    """Return the system output of `submission`, decompressed or extracted from its archive."""
    if not submission.test_set.gold.has_item_counts:  # A scoring program gets the files under their own names.
        data = storage.read_bytes(submission.file)
        return pack_upload(submission.filename, data, submission.member, settings.MAX_UPLOAD)
    if not submission.member:
        data = storage.read_bytes(submission.file)
        return files.unpack_source(submission.filename, data, max_bytes=settings.MAX_UPLOAD)
    with storage.open_file(submission.repacked_file or submission.file) as file:
        return files.unpack_member(Archive(submission.filename, file, settings.MAX_UPLOAD), submission.member)


def get_subset_masks(gold: Gold) -> dict[Subset, Mask]:
    """Return a mask over the items for each subset that is not empty."""
    subset_codes = np.frombuffer(storage.read_bytes(gold.subsets), np.uint8)
    return {subset: subset_codes == subset.code for subset in Subset if gold.sizes[subset]}


def build_result(submission: Submission, gold: Gold, report: Report) -> Result:
    """Store the item table of `report`, and return an unsaved result."""
    totals = {subset.value: serialize_totals(report.totals(mask)) for subset, mask in get_subset_masks(gold).items()}
    item_table_key = storage.save_bytes(serialize_item_table(report.tally.table))
    return Result(submission=submission, gold=gold, totals=totals, items=item_table_key)


def serialize_item_table(table: Table) -> bytes:
    """Return `table` in NumPy's .npz format, with each column of counts in the narrowest type that holds it."""
    columns: dict[str, Any] = {"_format": np.array(ITEM_TABLE_FORMAT)}
    for name, column in table.items():
        is_count = column.dtype.kind == "i" and column.min(initial=0) >= 0
        columns[name] = column.astype(np.min_scalar_type(column.max(initial=0))) if is_count else column
    buffer = io.BytesIO()
    np.savez(buffer, **columns)
    return buffer.getvalue()


def load_item_table(result: Result) -> Table:
    npz_file = zipfile.ZipFile(io.BytesIO(storage.read_bytes(result.items)))
    names = [filename.removesuffix(".npy") for filename in npz_file.namelist() if filename != "_format.npy"]
    return LazyTable(names, lambda name: _parse_column(npz_file.read(f"{name}.npy")))


def _parse_column(data: bytes) -> Column:
    """Parse a .npy file. `np.load` would spend most of its time on the header, which many columns share."""
    header_size = NPY_PREFIX_SIZE + int.from_bytes(data[NPY_MAGIC_SIZE:NPY_PREFIX_SIZE], "little")
    shape, is_fortran_order, dtype = _parse_npy_header(data[NPY_MAGIC_SIZE:header_size])
    return np.frombuffer(data, dtype, offset=header_size).reshape(shape, order="F" if is_fortran_order else "C")


@lru_cache
def _parse_npy_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return np.lib.format.read_array_header_1_0(io.BytesIO(header))
