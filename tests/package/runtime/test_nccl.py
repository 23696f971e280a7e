"""NCCL works where the variant has it, and is refused clearly where it has not."""

import os

import mxnet as mx
import pytest
from mxnet._conda import engine, gpu, selfcheck

HAS_NCCL = mx.runtime.Features().is_enabled("NCCL")


@pytest.mark.skipif(HAS_NCCL, reason="this variant has NCCL")
@pytest.mark.parametrize("name", ["nccl", "NCCL", "local_nccl", "nccl_device"])
def test_store_is_refused_with_the_install_line(name):
    with pytest.raises(mx.MXNetError, match=r'conda install (mxnet-cuda|"mxnet=\*=cuda\w+_nccl_)'):
        mx.kv.create(name)


@pytest.mark.parametrize(("before", "after"), [(None, "PARALLEL"), ("GROUP", "GROUP")])
def test_launch_mode_gets_a_default_only_with_nccl(monkeypatch, before, after):
    monkeypatch.setattr(os, "environ", {"NCCL_LAUNCH_MODE": before} if before else {})
    engine.load(lambda: mx.base._LIB)
    assert os.environ.get("NCCL_LAUNCH_MODE") == (after if HAS_NCCL else before)


def test_other_stores_reduce():
    selfcheck.reduction("local", [mx.cpu(0), mx.cpu(1)])


@pytest.mark.skipif(not HAS_NCCL, reason="this variant has no NCCL")
def test_reduction_on_gpus():
    try:
        contexts = [mx.gpu(each.number) for each in gpu.visible()]
    except gpu.DriverError as error:
        pytest.skip(f"there is no GPU: {error}")
    selfcheck.reduction("nccl", contexts)
