"""`mxnet-launch`, on the loopback interface."""

import os
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

TRAIN = """
import os, sys, time, mxnet as mx, numpy as np
store = mx.kv.create(sys.argv[1])
x = mx.nd.array(np.random.default_rng(0).normal(size=(32, 2))[store.rank :: store.num_workers])
net = mx.gluon.nn.Dense(1, in_units=2)
net.initialize(mx.init.One())
trainer = mx.gluon.Trainer(net.collect_params(), "adam", kvstore=store)
for step in range(int(sys.argv[2])):
    with mx.autograd.record():
        loss = (net(x) - x[:, :1] * 2).square()
    loss.backward()
    trainer.step(32)
    weight = net.weight.data().asnumpy()
    if step == 0:
        print("ready", os.getpid(), flush=True)
np.save(f"{sys.argv[1]}-{store.rank}", weight)
"""
# Runs the command here, as the real one would on the machine that it names.
SSH = '#!/bin/sh\n[ "$1" = 127.0.0.1 ] || exit 255\nexec sh -c "$4"\n'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "it's a $(folder)").mkdir()
    (folder / "train.py").write_text(TRAIN)
    (folder / "ssh").write_text(SSH)
    (folder / "ssh").chmod(0o755)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    return folder


@pytest.fixture
def launch(request):
    def start(*arguments):
        command = [sys.executable, "-m", "_mxnet_launch", *arguments]
        job = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        request.addfinalizer(job.kill)
        return job

    return start


def processes_in(folder):
    def where(process):
        with suppress(OSError):  # It has ended, or is someone else's.
            return (process / "cwd").readlink()

    others = [path for path in Path("/proc").glob("[0-9]*") if path.name != str(os.getpid())]
    return [path for path in others if where(path) == folder]


def listening_addresses(processes):
    sockets = {path.readlink().name for process in processes for path in process.glob("fd/*")}
    tables = [path.read_text() for path in Path("/proc/net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table.splitlines()[1:]]
    return {row[1][:-5] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


@pytest.mark.parametrize("options", [[], ["--hostfile=hosts", "--host=127.0.0.1"]])
def test_two_workers_match_one_process(folder, launch, options):
    (folder / "hosts").write_text("\ufeff127.0.0.1 slots=2\r\n\r\n# a spare\r\n")
    job = launch("-n", "2", *options, sys.executable, "train.py", "dist_sync", "20", "; exit 1")
    said = job.communicate(timeout=120)[1]
    assert job.returncode == 0, said
    subprocess.run([sys.executable, "train.py", "local", "20"], check=True)
    for rank in (0, 1):
        np.testing.assert_allclose(np.load(f"dist_sync-{rank}.npy"), np.load("local-0.npy"), 1e-5)


@pytest.mark.parametrize("victim", ["worker", "launcher"])
def test_a_death_ends_the_job_and_leaves_no_process(folder, launch, victim):
    job = launch("-n", "2", sys.executable, "train.py", "dist_sync", "1000000000")
    assert select.select([job.stdout], [], [], 120)[0]
    worker = int(re.search(r"\d+", job.stdout.readline())[0])
    assert listening_addresses(processes_in(folder)) == {"0100007F"}
    os.kill(worker if victim == "worker" else job.pid, signal.SIGKILL)
    said = job.communicate(timeout=30)[1]
    assert job.returncode != 0
    if victim == "worker":
        assert f"the worker with pid {worker} on 127.0.0.1 was killed by signal 9" in said
    time.sleep(0.5)  # A process closes its output before it is gone.
    assert not processes_in(folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing-program"], "could not start"),
        (["--hostfile=hosts", "sleep", "60"], "--hostfile and --host go together"),
        (["--hostfile=train.py", "--host=127.0.0.1", "true"], "needs HOST or HOST:PORT"),
        (["--hostfile=hosts", "--host=127.0.0.1", "sleep", "60"], "on 127.0.0.2 was lost"),
    ],
)
def test_mistakes_are_named(folder, launch, arguments, message):
    (folder / "hosts").write_text("127.0.0.2\n")
    job = launch("-n", "1", *arguments)
    assert message in job.communicate(timeout=30)[1] and job.returncode != 0
