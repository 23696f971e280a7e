"""Any number of threads may use one model."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import mxnet as mx
import numpy as np
import pytest
from blas_support import run_python
from mxnet import nd
from mxnet._conda.engine import system
from mxnet.gluon import nn

linux_only = pytest.mark.skipif(system() != "linux", reason="the extension does this on Linux")


def in_new_thread(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


@pytest.mark.parametrize("options", [None, {}, {"static_alloc": True, "static_shape": True}])
def test_threads_share_a_block_from_its_first_call(options):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for _ in range(5):
            check_first_calls(options)
    finally:
        sys.setswitchinterval(interval)


def check_first_calls(options):
    net, gate, context = nn.HybridSequential(), threading.Barrier(4), mx.cpu(0)
    net.add(nn.Dense(8, "tanh"), nn.Dropout(0.5), nn.Dense(3))
    net.initialize(mx.init.Xavier())
    net.hybridize(options is not None, **(options or {}))

    def serve(number):
        gate.wait()
        with context:
            return [net(nd.full((1 + (number + i) % 3, 5), number)).asnumpy()[0] for i in range(9)]

    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(serve, range(4)))
    first, second = (net[i].weight.data().asnumpy() for i in (0, 2))
    for number, found in enumerate(answers):
        np.testing.assert_allclose(found, [second @ np.tanh(number * first.sum(1))] * 9, atol=1e-5)


MODES = """
import threading, mxnet as mx
def report():
    print(mx.npx.is_np_array(), mx.npx.is_np_shape())
def in_thread(work):
    (thread := threading.Thread(target=work)).start()
    thread.join()
seen = []
threading.setprofile(lambda *event: seen.append(event))
in_thread(mx.npx.set_np)
in_thread(report)
mx.npx.set_np()
seen.clear()
in_thread(lambda: print(mx.np.ones(2).sum().shape, bool(seen)))
in_thread(report)
mx.npx.reset_np()
in_thread(report)
"""


def test_new_threads_start_in_the_main_threads_mode():
    done = run_python("-c", MODES)
    assert done.stdout.splitlines() == ["False False", "() True", "True True", "False False"], done


def draw():
    return nd.random.uniform(shape=3).asnumpy().tolist(), nd.shuffle(
        nd.arange(30)
    ).asnumpy().tolist()


@linux_only
def test_threads_draw_their_own_numbers_which_follow_the_seed():
    def draws(seed):
        mx.random.seed(seed)
        return [in_new_thread(draw), in_new_thread(draw), draw()]

    first, again, other = draws(1), draws(1), draws(2)
    assert first == again
    for generator in zip(*first, *other, strict=True):
        assert len(set(map(tuple, generator))) == 6
    mx.random.seed(1)
    assert draw() == first[-1] == in_new_thread(lambda: mx.random.seed(1) or draw())


MEMORY = """
import os, threading, mxnet as mx
def resident_after(count, work):
    gate = threading.Barrier(count)
    threads = [threading.Thread(target=lambda: (work(), gate.wait())) for _ in range(count)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
draw = lambda: mx.nd.Dropout(mx.nd.random.normal(shape=9), mode="always").sort().asnumpy()
before = resident_after(2, draw)
resident_after(30, draw)
print([resident_after(1, lambda: (mx.random.seed(1), draw())) for _ in range(30)][-1] - before)
"""


@linux_only
def test_finished_threads_leave_no_generators_behind():
    done = run_python("-c", MEMORY, ASAN_OPTIONS="detect_leaks=0:quarantine_size_mb=0")
    # The stock engine keeps 5 MiB for each of these 60 threads.
    assert int(done.stdout) < 60, done.stderr
