"""Files that users download or are sent must not write elsewhere, run code or hang."""

import importlib
import os
import pickle
import runpy
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import mxnet as mx
import numpy as np
import pytest

TOOLS = Path(mx.__file__).parent / "tools"


def load_cifar(root):
    mx.gluon.data.vision.CIFAR100(root=str(root))


def load_embedding(root):
    hashes = {"words.tar.gz": ""}

    class Packed(mx.contrib.text.embedding.FastText):
        pretrained_file_name_sha1 = pretrained_archive_name_sha1 = hashes

        @classmethod
        def _get_download_file_name(cls, name):
            return name

    Packed._get_pretrained_file(str(root.parent), "words.tar.gz")


@pytest.mark.parametrize("load", [load_cifar, load_embedding])
def test_archives_stay_in_their_folder(load, tmp_path, monkeypatch):
    root = tmp_path / "packed"
    root.mkdir()
    with tarfile.open(root / "words.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../escaped"))
    for module in (mx.gluon.utils, mx.gluon.data.vision.datasets):
        monkeypatch.setattr(module, "download", lambda *args, **kwargs: archive.name)
    with pytest.raises(tarfile.FilterError):
        load(root)
    assert not (tmp_path / "escaped").exists()


def test_optimizer_states_run_no_code_unless_trusted(tmp_path, monkeypatch):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    states, updater = pickle.dumps({0: Payload()}), mx.optimizer.get_updater(mx.optimizer.SGD())
    with pytest.raises(pickle.UnpicklingError, match="mkdir"):
        updater.set_states(states)
    assert not (tmp_path / "ran").exists()
    monkeypatch.setenv("MXNET_TRUST_OPTIMIZER_STATES", "1")
    updater.set_states(states)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["sgd", "adam", "nadam", "rmsprop", "lamb", "dcasgd", "ftrl"])
def test_optimizer_states_round_trip(name):
    schedule = mx.lr_scheduler.CosineScheduler(9, base_lr=np.float32(0.1))
    saved = mx.optimizer.get_updater(mx.optimizer.create(name, lr_scheduler=schedule))
    weights = [mx.nd.ones(2), mx.nd.ones(2)]
    saved(0, mx.nd.ones(2), mx.nd.ones(2))
    loaded = mx.optimizer.get_updater(mx.optimizer.create(name))
    loaded.set_states(saved.get_states(dump_optimizer=True))
    for updater, weight in zip((saved, loaded), weights, strict=True):
        updater(0, mx.nd.full(2, 0.5), weight)
    assert weights[0].asnumpy().tolist() == weights[1].asnumpy().tolist() != [1, 1]


@pytest.mark.parametrize("package", ["ndarray", "optimizer"])
def test_optimizer_states_may_name_the_modules_of_old_releases(package):
    saved = mx.optimizer.get_updater(mx.optimizer.SGD(momentum=0.5))
    saved.states = {0: mx.nd.full(2, 3)}
    states = pickle.dumps((saved.states, saved.optimizer), protocol=2)
    old = states.replace(f"mxnet.{package}.{package}\n".encode(), f"mxnet.{package}\n".encode())
    assert old != states
    loaded = mx.optimizer.get_updater(mx.optimizer.SGD())
    loaded.set_states(old)
    assert (loaded.optimizer.momentum, loaded.states[0].asnumpy().tolist()) == (0.5, [3, 3])
    with pytest.raises(pickle.UnpicklingError, match="load"):
        loaded.set_states(b"cmxnet.ndarray\nload\n.")


def test_optimizer_states_hold_a_programs_own_classes(tmp_path, monkeypatch):
    (tmp_path / "own_optimizer.py").write_text(
        "import mxnet\nfrom os import system\n"
        "class Own(mxnet.optimizer.SGD): pass\n"
        "def schedule(step): return 0.25\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    own = importlib.import_module("own_optimizer")
    updater = mx.optimizer.get_updater(own.Own(lr_scheduler=own.schedule))
    sparse = mx.nd.ones((1, 1)).tostype("row_sparse")
    updater.states = {0: (sparse, mx.np.ones(1), np.ones(1))}
    updater.set_states(updater.get_states(dump_optimizer=True))
    assert (updater.optimizer.learning_rate, updater.states[0][0].stype) == (0.25, "row_sparse")
    with pytest.raises(pickle.UnpicklingError, match="system"):
        updater.set_states(b"cown_optimizer\nsystem\n.")


def test_optimizer_states_hold_a_schedule_of_no_known_family(tmp_path, monkeypatch):
    (tmp_path / "own_schedule.py").write_text(
        "class Flat:\n    def __call__(self, step): return self.base_lr\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    flat = importlib.import_module("own_schedule").Flat

    def updater(schedule, rate):
        return mx.optimizer.get_updater(mx.optimizer.SGD(lr_scheduler=schedule, learning_rate=rate))

    schedules = [flat(), flat()]
    schedules[0].base_lr, schedules[1].base_lr = 0.25, 0.5
    states = updater(schedules[0], 0.25).get_states(dump_optimizer=True)
    resumed = updater(schedules[1], 0.5)
    resumed.set_states(states)
    assert resumed.optimizer.learning_rate == 0.25
    with pytest.raises(pickle.UnpicklingError, match="Flat"):
        updater(None, 0.5).set_states(states)


@pytest.mark.skipif(not (TOOLS / "caffe_converter").exists(), reason="not in MXNet 1.7's wheel")
def test_caffe_layer_names_are_not_code(monkeypatch):
    def convert(name):
        layer = SimpleNamespace(name=name, type="TanH", bottom=["data"], top=["out"])
        proto = SimpleNamespace(input=["data"], input_dim=[1, 2])
        parser = SimpleNamespace(read_prototxt=lambda _: proto, get_layers=lambda _: [layer])
        monkeypatch.setitem(sys.modules, "caffe_parser", parser)
        tool = runpy.run_path(str(TOOLS / "caffe_converter" / "convert_symbol.py"))
        return tool["convert_symbol"]("net.prototxt")[0]

    assert convert("act/1").list_outputs() == ["act_1_output"]
    with pytest.raises(ValueError, match="layer name"):
        convert("print(1); act")


def test_log_parser_does_not_backtrack(tmp_path, monkeypatch, capsys):
    log = tmp_path / "log"
    log.write_text(
        "Epoch[0] Time " * 200_000  # hours of work for a quadratic match
        + "\nINFO Epoch[0] Train-accuracy=0.5\nEpoch[0] Validation-accuracy=0.25"
        + "\nEpoch[0] Time cost=2.0\n"
    )
    monkeypatch.setattr(sys, "argv", ["parse_log.py", str(log), "--format", "none"])
    runpy.run_path(str(TOOLS / "parse_log.py"))
    assert capsys.readouterr().out.split()[-3:] == ["0.500000", "0.250000", "2.0"]
