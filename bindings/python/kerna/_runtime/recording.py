"""Which stream takes the work that names none, while a thread records a graph.

An array expression, such as `a * 2` or `a.T.ravel()`, has no place to name a stream. Were it run at
once, each replay would use the values of that moment. So it is recorded. Its result then has no
values until a replay, so from there on, work that would run at once must ask for that by name.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kerna import _native, capi

if TYPE_CHECKING:
    from kerna._runtime.context import Context
    from kerna._runtime.device import Device
    from kerna._runtime.stream import Stream


class _Recording:
    def __init__(self, stream: Stream) -> None:
        self.stream, self.thread = stream, threading.get_ident()
        self.has_expressions = False


_open: list[_Recording] = []


@contextlib.contextmanager
def on(stream: Stream) -> Iterator[None]:
    recording = _Recording(stream)
    _open.append(recording)
    _native.count_recordings(+1)
    try:
        yield
    finally:
        _native.count_recordings(-1)
        _open.remove(recording)


def innermost(device: Device) -> _Recording | None:
    """The one that takes this thread's expressions."""
    for each in _open[::-1]:
        if each.thread == threading.get_ident() and each.stream.device is device:
            return each
    return None


def stream_for_expression(device: Device) -> Stream | None:
    if not _open or (recording := innermost(device)) is None:
        return None
    recording.has_expressions = True
    return recording.stream


def check_no_recording(device: Device) -> None:
    """Refuses a read that goes through no stream."""
    if _open and innermost(device) is not None:
        raise capi.StateError(
            "cannot read an array's values while recording a graph, since no replay would read "
            "them again. Read them before the block."
        )


def stream_for_value(device: Device) -> Stream | None:
    """For a read such as `a[0]`, which a recording stream refuses."""
    return recording.stream if _open and (recording := innermost(device)) else None


def check_default_stream(context: Context) -> None:
    """Refuses work that names no stream, if it would overtake a recorded expression."""
    if not _open or (recording := innermost(context.device)) is None:
        return
    if recording.has_expressions and recording.stream is not context._default:
        raise capi.StateError(
            "this call names no stream, so it would run now, ahead of the array expressions that "
            "are being recorded. Give it the recording stream, or, to run it now, "
            "context.default_stream."
        )
