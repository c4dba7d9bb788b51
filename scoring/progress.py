"""Progress reports from long computations. The library prints nothing, but its caller may register a listener."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report_stage(name: str, fraction_done: float | None = None) -> None:
    """Pass the current stage, such as "Reading gold", to the listener, if there is one."""
    if listener := _listener.get():
        listener(name, fraction_done)


@contextmanager
def listen_to_progress(listener: Listener) -> Iterator[None]:
    with _listener.set(listener):
        yield
