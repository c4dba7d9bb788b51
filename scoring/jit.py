"""Numba kernels that are compiled once per install and load quickly afterwards.

This is the only module that uses Numba's private API, hence the upper bound on Numba in pyproject.toml. Stock
`cache=True` imports the whole compiler just to load machine code, and misses changes to imported constants.
"""

import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import caching, cgutils
from numba.core.runtime import rtsys
from numba.extending import intrinsic

logger = logging.getLogger(__name__)

_IMPORT_ROOT = Path(__file__).parent.parent
_IMPORT_PATTERN = re.compile(rb"^from (scoring[\w.]*) import (\([^)]*\)|.*)|^import (scoring[\w.]*)", re.MULTILINE)


def compile_kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Decorate `function` like `@njit(cache=True, nogil=True, **options)`. Compilation is logged at level INFO."""
    if function is None:
        return partial(compile_kernel, **options)
    dispatcher: Any = njit(nogil=True, **options)(function)
    try:
        dispatcher._cache = _KernelCache(function)
    except RuntimeError:  # Numba found no writable cache directory.
        dispatcher._cache = _DisabledCache()
    return dispatcher


class _TemporaryCacheLocator(caching.UserWideCacheLocator):
    """The last resort, after NUMBA_CACHE_DIR, the package's directory and the user's cache directory."""

    def get_cache_path(self) -> str:
        directory = Path(tempfile.gettempdir(), f"goldboard-kernels-{os.getuid()}")
        directory.mkdir(mode=0o700, exist_ok=True)
        # The cache holds executable code, so no other user may be able to write to it.
        status = directory.lstat()
        if status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise PermissionError(f"{directory} is not private.")
        return str(directory / self.get_suitable_cache_subpath(self._py_file))


class _KernelCache(caching.FunctionCache):
    class _impl_class(caching.CompileResultCacheImpl):
        _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, _TemporaryCacheLocator]

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _hash_sources(Path(function.__code__.co_filename))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load machine code without `target_context.refresh()`, which imports the compiler and SciPy."""
        rtsys.initialize(target_context)
        overload = self._load_overload(sig, target_context)
        if overload is None:
            logger.info("Compiling Goldboard's kernels. This takes up to a minute, once after each install.")
        return overload


class _DisabledCache(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        logger.info("Compiling Goldboard's kernels, as no cache directory is writable. Set NUMBA_CACHE_DIR to one.")


@cache
def _hash_sources(module_path: Path) -> bytes:
    """Hash a module and the modules of `scoring` that it imports, directly or not: a kernel inlines their code."""
    sources = {}
    pending_paths = [module_path]
    while pending_paths:
        path = pending_paths.pop()
        if path not in sources:
            sources[path] = path.read_bytes()
            pending_paths.extend(_find_imported_paths(sources[path]))
    return hashlib.sha256(b"".join(sources.values())).digest()


def _find_imported_paths(source: bytes) -> Iterator[Path]:
    for package, imported_names, module in _IMPORT_PATTERN.findall(source):
        base_path = _IMPORT_ROOT / (package or module).decode().replace(".", "/")
        if not base_path.is_dir():
            yield base_path.with_suffix(".py")
            continue
        for name in imported_names.replace(b",", b" ").strip(b"()").split() or [b"__init__"]:
            submodule_path = base_path / f"{name.decode()}.py"
            yield submodule_path if submodule_path.exists() else base_path / "__init__.py"


def _define_prefetch(_typing_context: Any, array_type: Any, row_type: Any) -> Any:
    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        array = context.make_array(array_type)(context, builder, arguments[0])
        row = context.cast(builder, arguments[1], row_type, types.intp)
        offset = builder.mul(row, builder.extract_value(array.strides, 0))
        address = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset])
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        # The flags mean: for reading, into every cache level, as data.
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return types.void(array_type, row_type), generate_code


prefetch: Callable[[Any, Any], None] = intrinsic(_define_prefetch)  # type: ignore[assignment]
"""In a kernel, `prefetch(array, row)` starts to load that row, so that cache misses overlap. Any `row` is safe."""


def _define_borrow_arrays(_typing_context: Any, tuple_type: Any) -> Any:
    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        views = []
        for array_type, value in zip(tuple_type, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
            view = context.make_array(array_type)(context, builder, value)
            view.meminfo = cgutils.get_null_value(view.meminfo.type)
            views.append(view._getvalue())
        return context.make_tuple(builder, tuple_type, views)

    return tuple_type(tuple_type), generate_code


borrow_arrays: Callable[[Any], Any] = intrinsic(_define_borrow_arrays)  # type: ignore[assignment]
"""In a kernel, return a tuple's arrays as views without reference counts, which cost two atomic operations per call.

The tuple must be an argument that comes from Python, which keeps it alive, and no view may be returned.
"""
