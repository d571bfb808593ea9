"""A real cluster of two worker processes on this machine."""

import asyncio
import importlib
import os
import signal
import socket
import sys
import time
import warnings

import kerna
import kerna.numpy as xp
import numpy as np
import pytest
from kerna import cuda

from support import ROOT, assert_holds, kernels_for, random_array

distributed = pytest.importorskip("distributed", reason="takes Dask, which is not installed")
import dask.array as da  # noqa: E402
from dask.sizeof import sizeof  # noqa: E402
from dask.tokenize import tokenize  # noqa: E402
from kerna.dask import assign_devices  # noqa: E402

# The drivers and their compilers take some hundreds of MiB of it.
WORKER_BYTES = (768 if kerna.device(0).is_cpu else 2048) << 20
CHUNK = 1 << 20
CHUNKS = WORKER_BYTES // (8 * CHUNK) + 4


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=WORKER_BYTES,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # It serves its health even so.
        local_directory=tmp_path_factory.mktemp("dask"),
        env={"POCL_DEVICES": "pthread basic", "KERNA_DEVICE": "cpu"},
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def devices_in_tasks(client):
    return {
        address: client.submit(
            lambda: kerna.current_context().device.id, workers=[address], pure=False
        ).result()
        for address in client.nthreads()
    }


def test_workers_share_out_the_devices_like_their_default_one(client):
    cpus = client.submit(lambda: [each.id for each in kerna.devices() if each.is_cpu]).result()
    assigned = assign_devices(client)
    assert sorted(assigned.values()) == cpus and len(cpus) == 2
    assert devices_in_tasks(client) == assigned == assign_devices(client)


def test_a_worker_may_be_known_by_a_host_name():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    named = {"port": port, "contact_address": f"tcp://localhost:{port}"}

    async def assigned():
        async with (
            distributed.Scheduler(port=0, dashboard=False, **local) as scheduler,
            distributed.Worker(scheduler.address, nthreads=1, **named, **local),
            distributed.Client(scheduler.address, asynchronous=True, set_as_default=False) as own,
        ):
            return await assign_devices(own, [0])

    assert list(asyncio.run(assigned()).values()) == [kerna.device(0).id]


def test_a_wrong_list_of_devices_is_refused_and_changes_nothing(client):
    assigned = assign_devices(client)
    for wrong, kind in [("cuda:0", TypeError), ([], ValueError), (["opencl:99"], LookupError)]:
        with pytest.raises(kind, match=r"devices is|opencl:99"):
            assign_devices(client, wrong)
    assert devices_in_tasks(client) == assigned
    with pytest.raises(TypeError, match="Client"):
        assign_devices(client.cluster)


def test_arrays_and_functions_go_from_one_workers_device_to_anothers(client):
    (first, _), (second, device) = assign_devices(client, [0, 1]).items()
    host = random_array(12)
    vadd = kerna.current_context().load(ROOT / "ptx/vadd.ptx")["vadd"]

    def doubled(function, array):
        function[12, 1](array, array, result := kerna.empty_like(array))
        return result, result.device.id

    made = client.submit(lambda: kerna.current_context().to_device(host), workers=[first])
    result, where = client.submit(doubled, vadd, made, workers=[second]).result()
    assert_holds(result, host + host)
    assert where == device


def test_a_dask_array_of_device_chunks_computes_on_the_workers_devices(client):
    assigned = assign_devices(client, [0, 1])
    client.run(warnings.simplefilter, "error", xp.HostFallbackWarning)
    host = random_array((40, 30), "float64")
    x = da.from_array(host, chunks=(10, 30)).map_blocks(xp.asarray)
    centred = (x - x.mean(axis=0)).persist()

    def places(dask_worker):
        return {each.device.id for each in dask_worker.data.values() if type(each) is kerna.Array}

    distributed.wait(centred)
    client.replicate(centred)
    assert client.run(places) == {address: {device} for address, device in assigned.items()}
    results = da.compute(centred, centred.T @ centred, xp.asarray(host[0]) - x)
    expected = host - host.mean(axis=0)
    for result, wanted in zip(
        results, [expected, expected.T @ expected, host[0] - host], strict=True
    ):
        assert type(result) is kerna.Array
        np.testing.assert_allclose(result.get(), wanted, atol=1e-9)


def test_a_map_larger_than_a_worker_is_right_though_one_is_killed_midway(client):
    before = assign_devices(client, [0, 1])
    victim, pid = max(client.run(os.getpid).items(), key=lambda item: before[item[0]])
    midway, replaced = distributed.Event(), distributed.Event()

    @cuda.jit
    def mix(x):
        i = cuda.grid(1)
        if i < len(x):
            x[i] ^= x[i] >> 3

    def on_device(chunk):
        worker = distributed.get_worker()
        worker.chunks = getattr(worker, "chunks", 0) + 1
        array = kerna.current_context().to_device(chunk)
        mix.forall(len(array))(array)
        if worker.chunks == 4:
            if os.getpid() == pid:
                midway.set()
            assert replaced.wait(100)
        return array.to_host()

    x = da.arange(CHUNK * CHUNKS, chunks=CHUNK, dtype="int64")
    assert x.nbytes > WORKER_BYTES
    mixed = x.map_blocks(on_device, meta=np.empty(0, "int64"))
    sums = client.compute(mixed.reshape(CHUNKS, CHUNK).sum(axis=1))
    assert midway.wait(100)
    os.kill(pid, signal.SIGKILL)
    while len(workers := client.nthreads()) < 2 or victim in workers:
        time.sleep(0.1)
    (newcomer,) = workers.keys() - before.keys()
    while not client.run(lambda dask_worker: getattr(dask_worker, "chunks", 0))[newcomer]:
        time.sleep(0.1)
    replaced.set()

    hosts = (np.arange(start, start + CHUNK) for start in range(0, x.size, CHUNK))
    assert sums.result().tolist() == [(host ^ host >> 3).sum() for host in hosts]
    before[newcomer] = before.pop(victim)
    assert devices_in_tasks(client) == before


def test_an_array_is_sized_by_its_elements(ctx):
    array = ctx.empty((100, 1000), "float32")
    for view, nbytes in [(array, 400_000), (array[::2], 200_000), (array[:0], 0)]:
        assert nbytes <= sizeof(view) < nbytes + 200
    assert sizeof(array[0].broadcast_to((1000, 1000))) < 4200
    array.free()
    assert sys.getsizeof(array) < 200


def test_tokens_follow_the_content(ctx):
    def token(thing):
        return tokenize(thing, ensure_deterministic=True)

    host = random_array((100, 100))
    array = ctx.to_device(host)
    first = token(array)
    assert first == token(ctx.to_device(host))
    others = [token(array.T), token(array.view("int32")), token(array.ravel())]
    array[50, 50] = -1
    assert len({first, token(array), *others}) == 5

    def scaling(factor):
        return kerna.fuse(lambda x: x * factor)

    assert token(scaling(2)) == token(scaling(2)) != token(scaling(3))
    one, same = (ctx.load(kernels_for(ctx.device)) for _ in range(2))
    assert token(one) == token(same) != token(ctx.load(ROOT / "ptx/vadd.ptx"))
    assert token(one["add"]) == token(same["add"]) != token(one["store"])


def test_without_dask_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "kerna.dask")
    with pytest.raises(ImportError, match=r"pip install 'kerna\[dask\]'"):
        importlib.import_module("kerna.dask")
