"""Installed with pip, the command carries all that a build reads."""

import os
import re
import subprocess
import sys

from mxnet_feedstock import fingerprint, matrix
from mxnet_feedstock.paths import ROOT


def test_the_installed_copy_has_the_same_build_inputs_and_runs_anywhere(tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, ROOT], check=True)

    def digests(root):
        return fingerprint.digests(root, "linux-64", matrix.render(root, "linux-64"), "tool")

    assert digests(site / "mxnet_feedstock_root") == digests(ROOT)

    def command(*arguments):
        env = {**os.environ, "PYTHONPATH": str(site)}
        program = site / "bin" / "mxnet-feedstock"
        return subprocess.run([program, *arguments], cwd=tmp_path, env=env, capture_output=True)

    assert b"cpu_openblas" in command("list").stdout
    assert not list(site.glob("mxnet_feedstock_root/recipe/**/*.pyc"))
    in_checkout = subprocess.check_output([sys.executable, ROOT / "feedstock", "--version"])
    assert re.fullmatch(rb"mxnet-feedstock \d+\.\d+\.\d+\n", in_checkout)
    assert command("--version").stdout == in_checkout
    assert b"in a checkout" in command("bump").stderr
