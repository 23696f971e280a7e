"""DataLoader's worker processes."""

import subprocess
import sys

import pytest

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
