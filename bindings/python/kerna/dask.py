"""Gives each worker of a dask.distributed cluster its device. Takes `pip install 'kerna[dask]'`.

client = distributed.Client(...)
kerna.dask.assign_devices(client)
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable
from typing import Any

import kerna
from kerna import capi
from kerna._support.errors import type_name

try:
    import distributed
    from dask.array import register_chunk_type
except ImportError as reason:
    raise ImportError(f"kerna.dask needs Dask ({reason}): pip install 'kerna[dask]'.") from None

__all__ = ["assign_devices"]

_PLUGIN = "kerna-devices"
_VARIABLE = "KERNA_DEVICE"

register_chunk_type(kerna.Array)  # type: ignore[no-untyped-call]


def assign_devices(
    client: distributed.Client, devices: Iterable[int | str | kerna.Device] | None = None
) -> Any:
    """Deals each host's devices out to its workers in turn, also to those that start later.

    A worker's device becomes the default of its process, so `kerna.device()` gives it in a task,
    and what a task receives loads on it. `devices` are names or numbers, which each worker looks up
    for itself. By default they are all the devices of the same kind as the worker's default one.

    Returns each present worker's address with its device's id. Await it on an asynchronous client.
    """
    if not isinstance(client, distributed.Client):
        raise capi.KernaTypeError(f"this takes a distributed.Client, not a {type_name(client)}.")
    if devices is not None and (isinstance(devices, str) or not isinstance(devices, Iterable)):
        raise capi.KernaTypeError(f"devices is a list, such as ['cuda:0'], not {devices!r}.")
    names = None if devices is None else [getattr(each, "id", each) for each in devices]
    if names == []:
        raise capi.KernaValueError("devices is empty; name at least one, or leave it out.")
    return client.sync(_assign, client, names)  # type: ignore[no-untyped-call]


async def _assign(client: Any, names: list[Any] | None) -> Any:
    await client.register_plugin(_Turns(), name=_PLUGIN)
    if names:
        await client.run(_choose, names)  # A wrong name must not cost the earlier assignment.
    try:
        await client.register_plugin(_DefaultDevice(names), name=_PLUGIN)
    except capi.Error:
        await client.unregister_worker_plugin(_PLUGIN)  # Later workers would fail in the same way.
        raise
    return await client.run(_default_id)


async def _choose(names: list[Any], dask_worker: Any) -> str:
    turn = await dask_worker.scheduler.kerna_take_turn(name=dask_worker.name)
    return kerna.device(names[turn % len(names)]).id


def _default_id() -> str:
    return kerna.device().id


class _Turns(distributed.SchedulerPlugin):
    """Numbers the workers of each host. One that replaces a dead worker takes its number."""

    idempotent = True

    async def start(self, scheduler: Any) -> None:
        self._workers, self._addresses = scheduler.workers, scheduler.aliases
        self._turns: dict[str, int] = {}
        scheduler.handlers["kerna_take_turn"] = self._take_turn

    def _take_turn(self, name: object) -> int:
        # The worker may know its address by a host name, which the scheduler has resolved.
        address = self._addresses[name]
        self._turns = {each: turn for each, turn in self._turns.items() if each in self._workers}
        host = self._workers[address].host
        taken = {turn for each, turn in self._turns.items() if self._workers[each].host == host}
        return self._turns.setdefault(address, next(i for i in itertools.count() if i not in taken))


class _DefaultDevice(distributed.WorkerPlugin):
    """Dask starts no task on a new worker before this is set up."""

    def __init__(self, names: list[Any] | None) -> None:
        self._names = names
        self._before: str | None = None

    async def setup(self, worker: Any) -> None:
        self._before = os.environ.get(_VARIABLE)
        # Unlike a selected context, this reaches every thread, and C and Cython code too.
        os.environ[_VARIABLE] = await _choose(self._names or _like_the_default(), worker)

    def teardown(self, worker: Any) -> None:
        if self._before is None:
            os.environ.pop(_VARIABLE, None)
        else:
            os.environ[_VARIABLE] = self._before


def _like_the_default() -> list[kerna.Device]:
    """Not all devices, since OpenCL lists CUDA's GPUs again, and then the CPU."""
    best = kerna.device()
    return [
        each
        for each in kerna.devices()
        if (each.backend, each.is_cpu) == (best.backend, best.is_cpu)
    ]
