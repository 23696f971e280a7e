"""python -m mxnet.info, Features() and the NCCL default describe the installed variant."""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path

import mxnet as mx
import pytest
from mxnet import info
from mxnet._conda import engine, features, selfcheck

BLAS_FEATURES = {"openblas": "BLAS_OPEN", "mkl": "BLAS_MKL", "accelerate": "BLAS_APPLE"}


@pytest.fixture
def variant():
    if "MXNET_TEST_VARIANT" not in os.environ:
        pytest.skip("MXNET_TEST_VARIANT does not say which variant to expect")
    return os.environ["MXNET_TEST_VARIANT"]


def linalg_path():
    return ctypes.CFUNCTYPE(ctypes.c_char_p)(("mxnet_linalg_path", engine.extension()))().decode()


def test_command_reports_the_variant_and_checks_it(variant):
    command = [sys.executable, "-m", "mxnet.info", "--check"]
    env = {**os.environ, "NCCL_LAUNCH_MODE": "GROUP"}
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    lines = [line.partition(":") for line in result.stdout.splitlines()]
    facts = {label: value.strip() for label, _, value in lines}
    device, blas, *nccl = variant.split("_")

    assert facts.get("Variant") == variant, result.stderr
    assert facts["BLAS"] == blas
    if blas != "accelerate":  # It lives in the system's shared cache, and has no such queries.
        assert blas in Path(facts["BLAS library"]).name.lower()
        assert any(character.isdigit() for character in facts["BLAS version"])
        assert int(facts["BLAS threads"]) >= 1
    assert facts["Batched operators"] == linalg_path()
    assert (facts["NCCL"] == "yes, NCCL_LAUNCH_MODE=GROUP") == bool(nccl)
    for check in ("batched operators", "hybridized block", "convolution", "RNN"):
        assert facts[f"{check} on cpu(0)"] == "ok"
    if device != "cpu":
        described = json.loads(Path(sys.base_prefix, "share/mxnet/engine.json").read_bytes())
        assert f"sm_{described['cuda_architectures'][-1]}" in facts["GPU architectures"]
    lacks_gpu = device != "cpu" and facts["GPUs"].startswith("none")
    assert result.returncode == int(lacks_gpu), result.stdout


@pytest.mark.parametrize("wrong", [1.01, float("nan")])
def test_check_fails_on_a_wrong_result(monkeypatch, capsys, wrong):
    potrf = mx.nd.linalg.potrf
    monkeypatch.setattr(mx.nd.linalg, "potrf", lambda a: potrf(a) * wrong)
    assert not selfcheck.run()
    assert "cpu(0): FAILED: potrf (float32, n = 1)" in capsys.readouterr().out


@pytest.mark.parametrize(("operator", "title"), [("Convolution", "convolution"), ("RNN", "RNN")])
def test_check_fails_on_a_wrong_layer(monkeypatch, capsys, operator, title):
    right = getattr(selfcheck, operator)
    monkeypatch.setattr(selfcheck, "batched_operators", lambda context: None)
    monkeypatch.setattr(selfcheck, operator, lambda *a, **k: right(*a, **k) * 1.1)
    assert not selfcheck.run()
    assert f"{title} on cpu(0): FAILED" in capsys.readouterr().out


def test_features_name_the_loaded_blas_and_nccl(variant):
    _, blas, *nccl = variant.split("_")
    for listing in (mx.runtime.feature_list(), mx.runtime.Features().values()):
        enabled = {feature.name for feature in listing if feature.enabled}
        assert {name for name in enabled if name.startswith("BLAS_")} == {BLAS_FEATURES[blas]}
        assert ("NCCL" in enabled) == bool(nccl)
        assert ("CUDA" in enabled) == variant.startswith("cuda")


def test_nothing_is_claimed_of_an_engine_without_the_bridge(monkeypatch):
    monkeypatch.setattr(engine, "_bridge", lambda: None)
    monkeypatch.setattr(engine, "description", engine.description.__wrapped__)
    facts = info.facts()
    assert facts["Variant"].startswith("unknown")
    assert facts["BLAS"].startswith("unknown")
    compiled_in = {"BLAS_OPEN": False, "BLAS_ATLAS": True, "BLAS_MKL": False}
    reported = [mx.runtime.Feature(name.encode(), on) for name, on in compiled_in.items()]
    assert {each.name: each.enabled for each in features.corrected(reported)} == compiled_in
