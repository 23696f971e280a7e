"""What MXNet's defaults do to the rest of a process. Each test runs in a new one."""

import os
import shutil
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import ctypes, os, signal
import numpy as np
signal.alarm(200)
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
"""
# Reports the engine's worker's settings, from an operation that it runs.
WORKER = """
import mxnet as mx
openmp, library = ctypes.CDLL("libomp.so"), mx.base._LIB
@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
def report(*_):
    print(openmp.omp_get_max_threads(), openmp.kmp_get_blocktime())
cpu = (ctypes.c_int * 2)(1, 0)
assert library.MXEnginePushSync(report, None, None, cpu, None, 0, None, 0, None, 0, None) == 0
mx.nd.waitall()
"""


def run(script, *launcher, **settings):
    env = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "KMP_"))} | settings
    command = [*launcher, sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [int(word) for word in done.stdout.split()]


def test_only_the_engines_threads_spin_briefly():
    script = WORKER + "print(openmp.omp_get_max_threads(), openmp.kmp_get_blocktime())"
    _, worker_spin, own_threads, own_spin = run(script)
    assert worker_spin <= 100
    assert (own_threads, own_spin) == (len(os.sched_getaffinity(0)), 200_000)


@pytest.mark.parametrize("most", [1, 2])
def test_a_short_call_borrows_the_workers_settings_and_gives_them_back(most):
    if most > len(os.sched_getaffinity(0)):
        pytest.skip("there is only one core")
    script = """
        import time, mxnet as mx
        openmp = ctypes.CDLL("libomp.so")
        mx.nd.array([1]).wait_to_read()
        openmp.omp_set_num_threads(5)
        before = len(os.listdir("/proc/self/task"))
        x = mx.nd.array(np.ones(1 << 20))
        for _ in range(3):  # on a busy machine, a call may be queued or keep to one thread
            time.sleep(0.2)
            assert (x + x).sum().asscalar() == 1 << 21
        print(len(os.listdir("/proc/self/task")) - before)
        print(openmp.omp_get_max_threads(), openmp.kmp_get_blocktime())
    """
    assert run(script, MXNET_OMP_MAX_THREADS=str(most)) == [most - 1, 5, 200_000]


def test_a_small_convolution_starts_no_threads_and_a_large_one_does():
    script = """
        import mxnet as mx
        (mx.nd.ones(1) + 1).wait_to_read()
        for size in (8, 256):
            data = mx.nd.array(np.ones((1, 3, size, size)))
            weight = mx.nd.array(np.ones((16, 3, 3, 3)))
            mx.nd.Convolution(data, weight, kernel=(3, 3), num_filter=16, no_bias=True).asnumpy()
            print(len(os.listdir("/proc/self/task")))
    """
    alone, team = (run(script, MXNET_OMP_MAX_THREADS=most) for most in "12")
    assert team[0] == alone[0]
    assert team[-1] > alone[-1]


@pytest.mark.skipif(not shutil.which("gcc"), reason="the counter needs gcc")
def test_only_the_engine_gives_up_slow_yields(tmp_path):
    # Four threads on one core must wait for each other. The library counts yields, and slows them.
    source = "#include <unistd.h>\nint yields; int sched_yield() { yields++; return usleep(2000); }"
    (tmp_path / "count.c").write_text(source)
    counter = str(tmp_path / "count.so")
    subprocess.run(["gcc", "-shared", "-fPIC", tmp_path / "count.c", "-o", counter], check=True)
    script = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import time, mxnet as mx
        openmp = ctypes.CDLL("libomp.so")
        yields = ctypes.c_int.in_dll(ctypes.CDLL(os.environ["LD_PRELOAD"]), "yields")
        def report(*_):
            before = yields.value
            for _ in range(50):
                openmp.GOMP_parallel(ctypes.CDLL(None).getpid, None, 4, 0)
            print(yields.value - before)
        operation = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(report)
        cpu = (ctypes.c_int * 2)(1, 0)
        mx.base._LIB.MXEnginePushSync(operation, None, None, cpu, None, 0, None, 0, None, 0, None)
        mx.nd.waitall()
        time.sleep(0.05)
        report()
    """
    in_engine, outside = run(script, LD_PRELOAD=counter)
    assert in_engine < 50 <= outside


def test_the_users_openmp_settings_win():
    assert run(WORKER, OMP_NUM_THREADS="3", KMP_BLOCKTIME="7") == [3, 7]


@pytest.mark.parametrize(
    "pinning",
    [{"OMP_PROC_BIND": "true"}, {"KMP_AFFINITY": "granularity=fine,compact,1,0"}],
    ids=str,
)
def test_pinned_threads_are_as_many_as_free_ones(pinning):
    if (free := run(WORKER)[0]) == 1:
        pytest.skip("there is only one core")
    assert run(WORKER, **pinning)[0] == free


@pytest.mark.parametrize(
    ("call", "thread"),
    [
        ("nd.linalg.inverse(x)", "worker"),
        ("nd.linalg.potrf(x)", "worker"),
        ("nd.dot(x, x)", "worker"),
        ("nd.FullyConnected(x, x, num_hidden=1000, no_bias=True)", "worker"),
        ("x + x", "caller"),
    ],
)
def test_only_short_calls_run_on_the_callers_thread(call, thread, tmp_path):
    script = f"""
        import json, mxnet as mx
        from mxnet import nd
        x = nd.array(np.eye(1000))
        mx.profiler.set_config(filename={str(tmp_path / "trace")!r}, profile_imperative=True)
        mx.profiler.set_state("run")
        for operation in (lambda: nd.abs(nd.array([1])), lambda: {call}):
            nd.waitall()
            operation().wait_to_read()
        mx.profiler.dump()
        events = json.load(open({str(tmp_path / "trace")!r}))["traceEvents"]
        events = [e for e in events if e.get("cat") == "operator" and "Var" not in e["name"]]
        print(len({{event["tid"] for event in events}}))
    """
    assert run(script) == [{"caller": 1, "worker": 2}[thread]]


def test_a_cpu_quota_lowers_the_threads():
    # A private mount holds a made-up quota, in the files of both versions of cgroups.
    mount = """mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir cpu cpu,cpuacct &&
        echo 50000 100000 >cpu.max && for group in cpu cpu,cpuacct; do
        echo 50000 >$group/cpu.cfs_quota_us; echo 100000 >$group/cpu.cfs_period_us; done && "$@" """
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*launcher, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no private mounts")
    if run(WORKER)[0] == 1:
        pytest.skip("there is only one core")
    assert run(WORKER, *launcher)[0] == 1


def test_freed_numpy_arrays_go_back_to_the_system():
    script = """
        import mxnet
        before, arrays, small = resident(), [], []
        for _ in range(20):
            arrays.append(np.ones((4000, 1000), "float32"))
            small.append(arrays[-1].sum(axis=0))
        del arrays
        print(resident() - before)
    """
    assert run(script)[0] < 40


def test_the_pool_is_bounded_and_can_be_emptied():
    script = """
        import mxnet as mx
        mx.nd.ones(9).wait_to_read()
        before = resident()
        arrays = [mx.nd.ones(1 << 22) for _ in range(20)]
        mx.nd.waitall()
        del arrays
        mx.nd.waitall()
        print(resident() - before)
        if os.fork() == 0:
            os._exit(int(mx.nd.ones(1 << 22).sum().asscalar() != 1 << 22))
        print(os.wait()[1])
        mx.cpu().empty_cache()
        print(resident() - before)
    """
    kept, child, emptied = run(script)
    assert 64 < kept < 150 and child == 0 and emptied < 20


def test_ever_new_shapes_do_not_grow_the_process():
    script = """
        import mxnet as mx
        weight = mx.nd.ones((16, 3, 3, 3))
        for n, (height, width) in enumerate(np.ndindex(40, 30)):
            if n == 800:
                before = resident()
            x = mx.nd.ones((1, 3, height + 5, width + 5))
            x = mx.nd.Convolution(x, weight, kernel=(3, 3), num_filter=16, no_bias=True)
            assert mx.nd.Pooling(x, kernel=(2, 2)).asnumpy()[0, 0, 0, 0] == 27
        print(resident() - before)
    """
    assert run(script)[0] < 15
