"""DataLoader's worker processes."""

import json
import os
import subprocess
import sys

import pytest
from mxnet._conda.engine import system

pytestmark = pytest.mark.skipif(
    system() == "linux" and "MXNET_TEST_EMULATED" in os.environ,
    reason="qemu can abort when a forked child starts threads",
)

UNGUARDED_SCRIPT = """
import multiprocessing
from mxnet.gluon.data import SimpleDataset, dataloader

def load(kind, **options):
    squares = SimpleDataset(range(4)).transform(lambda x: x * x)
    print([batch.asnumpy().tolist() for batch in kind(squares, 2, num_workers=1, **options)])

load(dataloader.DataLoader, timeout=60)
load(dataloader.DataLoaderV1)
print(multiprocessing.get_start_method(allow_none=True))
multiprocessing.Lock()  # as tqdm does; this fixes the default start method
load(dataloader.DataLoader, timeout=60)
multiprocessing.set_start_method("spawn", force=True)
print(dataloader.worker_context().get_start_method())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ever forked workers by default")
def test_workers_need_no_main_guard_and_leave_the_start_method_alone(tmp_path):
    script = tmp_path / "train.py"
    script.write_text(UNGUARDED_SCRIPT)
    output = subprocess.check_output([sys.executable, script], text=True, timeout=300)
    batches = "[[0, 1], [4, 9]]"
    assert output.splitlines() == [batches, batches, "None", batches, "spawn"]


SEEDED_SCRIPT = """
import json, random, sys
import mxnet as mx, numpy as np

class Noise(mx.gluon.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return np.array([mx.nd.random.uniform().asscalar(), np.random.rand(), random.random()])

def two_passes(loader, seed):
    mx.random.seed(seed)
    return [batch.asnumpy()[0].tolist() for _ in range(2) for batch in loader]

def parent_draws(between):
    for seed in (mx.random.seed, np.random.seed, random.seed):
        seed(1)
    between()
    return Noise()[0].tolist()

if __name__ == "__main__":
    load = lambda workers: mx.gluon.data.DataLoader(Noise(), 1, num_workers=workers, timeout=250)
    two = load(2)
    one = load(1) if sys.platform == "linux" else two  # elsewhere, each worker imports MXNet anew
    runs = [two_passes(two, 3), two_passes(one, 3), two_passes(two, 4)]
    print(json.dumps([*runs, parent_draws(list), parent_draws(lambda: list(two))]))
"""


def test_one_seed_gives_every_batch_its_own_repeatable_streams(tmp_path):
    script = tmp_path / "train.py"
    script.write_text(SEEDED_SCRIPT)
    output = subprocess.check_output([sys.executable, script], text=True, timeout=600)
    run, with_one_worker, other_seed, draws, draws_after_a_pass = json.loads(output)
    assert run == with_one_worker
    assert len({value for sample in run + other_seed for value in sample}) == 2 * 8 * 3
    assert draws == draws_after_a_pass
