"""A save completes or raises, and leaves the earlier file whole."""

import contextlib
import errno
import os
import signal
import stat
import struct
import sys
from types import SimpleNamespace

import mxnet as mx
import numpy as np
import pytest
from mxnet._io import atomic, saving

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX limits, links or permissions")


@contextlib.contextmanager
def disk_full_after(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def trained_block():
    net = mx.gluon.nn.Dense(40, in_units=40)
    net.initialize()
    net.hybridize()
    net(mx.nd.ones((1, 40)))
    return net


def bound_module():
    symbol = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=40)
    module = mx.mod.Module(symbol, label_names=None)
    module.bind([("data", (1, 40))])
    module.init_params()
    module.init_optimizer()
    return module


def store():
    kv = mx.kv.create()
    kv.set_optimizer(mx.optimizer.SGD())
    return kv


@mx.util.use_np
def save_numpy_arrays(path):
    mx.npx.save(path, [mx.np.ones(3), mx.np.array(1), mx.np.ones((0, 2))])


SAVES = {
    "arrays": lambda path: mx.nd.save(path, {"w": mx.nd.random.uniform(shape=10)}),
    "large arrays": lambda path: mx.nd.save(path, [mx.nd.random.uniform(shape=100_000)]),
    "numpy arrays": save_numpy_arrays,
    "symbol": lambda path: mx.sym.var("x").save(path),
    "parameters": lambda path: trained_block().save_parameters(path),
    "export": lambda path: trained_block().export(path),
    "trainer": lambda path: mx.gluon.Trainer(trained_block().collect_params(), "sgd").save_states(
        path
    ),
    "checkpoint": lambda path: bound_module().save_checkpoint(path, 0, save_optimizer_states=True),
    "store": lambda path: store().save_optimizer_states(path),
}


@posix
@pytest.mark.parametrize("kind", SAVES)
def test_a_disk_that_fills_near_the_end_changes_no_file(tmp_path, kind):
    SAVES[kind](str(tmp_path / "model"))
    before = contents(tmp_path)
    largest = max(map(len, before.values()))
    with pytest.raises(OSError, match="model"), disk_full_after(largest - 1):
        SAVES[kind](str(tmp_path / "model"))
    assert contents(tmp_path) == before


@pytest.mark.parametrize("kind", SAVES)
def test_a_failure_to_flush_changes_no_file(tmp_path, kind, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    SAVES[kind](str(tmp_path / "model"))
    before = contents(tmp_path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model"):
        SAVES[kind](str(tmp_path / "model"))
    assert contents(tmp_path) == before


def test_the_expected_size_is_exact(tmp_path):
    dense = mx.nd.array(np.eye(3))
    arrays = [dense.astype(dtype) for dtype in ("float16", "float64", "uint8", "int64")]
    arrays += [dense.tostype("csr"), dense.tostype("row_sparse"), dense[1], dense.reshape(1, 1, 9)]
    named = {f"gr\u00f6\u00dfe{number}": array for number, array in enumerate(arrays)}
    mx.nd.save(path := tmp_path / "gr\u00f6\u00dfe.params", named)
    assert path.stat().st_size == saving._file_size(arrays, [name.encode() for name in named])
    assert mx.nd.load(str(path)).keys() == named.keys()


def test_a_missing_folder_is_still_an_mxnet_error(tmp_path):
    with pytest.raises(mx.MXNetError, match="nowhere"):
        mx.nd.save(str(tmp_path / "nowhere" / "a"), [])


@posix
def test_links_and_permissions_stay(tmp_path):
    (target := tmp_path / "epoch3").touch()
    target.chmod(0o604)
    (link := tmp_path / "latest").symlink_to("epoch3")
    mx.nd.save(f"file://{link}", [mx.nd.ones(2)])
    assert link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o604
    assert mx.nd.load(str(target))[0].shape == (2,)
    (usual := tmp_path / "usual").touch()
    mx.nd.save(str(tmp_path / "new"), [])
    assert (tmp_path / "new").stat().st_mode == usual.stat().st_mode


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("refusals", [2, 99])
@pytest.mark.filterwarnings("ignore:.*written in place")
def test_a_save_outlasts_a_scanner_that_holds_the_draft(tmp_path, monkeypatch, exists, refusals):
    replace, tries = os.replace, []

    def held(draft, target):
        tries.append(draft)
        if len(tries) <= refusals:
            raise PermissionError(errno.EACCES, "in use")
        replace(draft, target)

    if exists:
        (tmp_path / "model").write_bytes(bytes(1000))
    monkeypatch.setattr(os, "replace", held)
    monkeypatch.setattr(atomic.time, "sleep", lambda _: None)
    mx.nd.save(str(tmp_path / "model"), [mx.nd.full(2, 5)])
    assert list(contents(tmp_path)) == ["model"] and len(tries) >= 3
    assert mx.nd.load(str(tmp_path / "model"))[0].asnumpy().tolist() == [5, 5]


def test_only_old_drafts_are_cleared_away(tmp_path):
    names = [".mxnet-save-1.tmp", ".mxnet-save-2.tmp", "notes.tmp"]
    for name in names:
        (tmp_path / name).touch()
    for name in names[::2]:
        os.utime(tmp_path / name, (1e9, 1e9))
    with atomic.writing(tmp_path / "saved", "w"):
        pass
    assert sorted(contents(tmp_path)) == [*names[1:], "saved"]


def write_records(path, size):
    with contextlib.closing(mx.recordio.MXRecordIO(path, "w")) as writer:
        writer.write(bytes(size))


@posix
@pytest.mark.parametrize("size", [100, 100_000])
def test_a_record_writer_reports_a_full_disk(tmp_path, size):
    with pytest.raises(mx.MXNetError, match=r"data\.rec"), disk_full_after(50):
        write_records(str(tmp_path / "data.rec"), size)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")
def test_devices_are_written_to():
    for save in (SAVES["arrays"], SAVES["symbol"], lambda path: write_records(path, 10)):
        save(os.devnull)
        with pytest.raises(OSError, match="No space"):
            save("/dev/full")


def test_dropping_the_oldest_checkpoint_spares_those_with_longer_numbers(tmp_path):
    from mxnet.gluon.contrib.estimator import CheckpointHandler

    net = trained_block()
    estimator = SimpleNamespace(net=net, trainer=mx.gluon.Trainer(net.collect_params(), "sgd"))
    handler = CheckpointHandler(str(tmp_path), max_checkpoints=1)
    for name in ("batch1", "batch10"):
        handler._save_params_and_trainer(estimator, name)
    assert sorted(contents(tmp_path)) == ["batch10.params", "batch10.states"]


def test_a_cut_file_is_named(tmp_path):
    mx.nd.save(path := str(tmp_path / "net.params"), [mx.nd.ones(100)])
    os.truncate(path, 200)
    with pytest.raises(mx.MXNetError, match=r"net\.params: it is cut short"):
        mx.nd.load(path)


@pytest.mark.parametrize(("kind", "number"), [("row_sparse", 77), ("csr", 66), ("csr", 5)])
@pytest.mark.parametrize("damage", [-1, 1 << 40])
def test_damaged_sparse_indices_are_found(tmp_path, kind, number, damage):
    dense = mx.nd.zeros((100, 100))
    dense[77, 62:67] = 1
    mx.nd.save(
        str(path := tmp_path / "net.params"), [dense.tostype(kind), (0 * dense).tostype(kind)]
    )
    assert [each.asnumpy().sum() for each in mx.nd.load(str(path))] == [5, 0]
    start, _, end = path.read_bytes().rpartition(struct.pack("<q", number))
    path.write_bytes(start + struct.pack("<q", damage) + end)
    with pytest.raises(mx.MXNetError, match=r"net\.params.*damaged indices"):
        mx.nd.load(str(path))
