"""Fetching the pinned wheels."""

import hashlib
import os
import socket
import zipfile
from dataclasses import replace

import pytest
from repack import wheels
from repack.errors import RepackError

from mxnet_feedstock.paths import ROOT


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """A wheel that pip finds in a folder, with an index on loopback that refuses connections."""
    path = tmp_path / "index" / "demo-1.0-py3-none-any.whl"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        info = "demo-1.0.dist-info"
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name, value in {
            "MXNET_FEEDSTOCK_CACHE": tmp_path / "cache",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "PIP_EXTRA_INDEX_URL": "",
            "PIP_FIND_LINKS": path.parent,
            "PIP_RETRIES": 1,
        }.items():
            monkeypatch.setenv(name, str(value))
        yield wheels.Wheel("demo", "1.0", "any", hashlib.sha256(path.read_bytes()).hexdigest())


def test_a_damaged_cache_entry_is_fetched_again(wheel):
    good = wheels.fetch(wheel).read_bytes()
    wheels.fetch(wheel).write_bytes(good[:-1])
    assert wheels.fetch(wheel).read_bytes() == good


def test_a_hash_mismatch_gives_both_hashes_and_caches_nothing(wheel):
    with pytest.raises(RepackError, match=f"hash mismatch.*{'0' * 64}.*{wheel.sha256}"):
        wheels.fetch(replace(wheel, sha256="0" * 64))
    assert list((wheels.cache_folder() / "wheels").iterdir()) == []


def test_an_unreachable_index_is_named(wheel):
    with pytest.raises(RepackError, match="cannot be reached"):
        wheels.fetch(replace(wheel, version="2.0"))


def test_the_table_reads_the_same_as_windows_saves_it(tmp_path):
    original = ROOT / "recipe/wheels.toml"
    pins = wheels.load(original)
    digest = pins["win-64", "cpu"].sha256
    text = original.read_text().replace(digest, digest.upper())
    (tmp_path / "wheels.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert wheels.load(tmp_path / "wheels.toml") == pins


@pytest.mark.parametrize("text", ["[a", "a = 1", '[a.b]\nname = "x"'])
def test_a_malformed_table_is_refused(tmp_path, text):
    (tmp_path / "wheels.toml").write_text(text)
    with pytest.raises(RepackError, match="name, version, tag and sha256"):
        wheels.load(tmp_path / "wheels.toml")
