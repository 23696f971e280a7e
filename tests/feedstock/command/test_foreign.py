"""A missing emulator is never a silent pass."""

import pytest

from mxnet_feedstock import foreign, matrix
from mxnet_feedstock.paths import ROOT


@pytest.mark.parametrize(
    ("platform", "program"), [("win-64", "wine"), ("linux-aarch64", "qemu-aarch64")]
)
def test_a_missing_emulator_is_reported_and_tried_once_installed(
    platform, program, tmp_path, monkeypatch
):
    variant = matrix.select(matrix.all_variants(ROOT), [platform])[0]
    monkeypatch.setenv("PATH", str(tmp_path))
    verified = foreign.verify(ROOT, variant, None, tmp_path, tmp_path, tmp_path / "log")
    assert verified.startswith(f"not tested: needs {program} (apt-get install ")
    assert not foreign.can_now_test(platform, verified)
    (tmp_path / program).touch(mode=0o755)
    assert foreign.can_now_test(platform, verified)
