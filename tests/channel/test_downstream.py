"""The documented recipe of another project builds and runs against the built channel."""

import json
import subprocess
from pathlib import Path

from mxnet_feedstock import paths
from mxnet_feedstock.environments import native_platform


def test_a_downstream_package_runs_and_is_pinned_to_its_engine(tmp_path):
    recipe = Path(__file__).with_name("downstream")
    channels = ["-c", paths.channel(paths.ROOT).as_uri(), "-c", "conda-forge"]
    command = ["rattler-build", "build", "--recipe", recipe, "--output-dir", tmp_path, *channels]
    subprocess.run(command, check=True)
    repodata = json.loads((tmp_path / native_platform() / "repodata.json").read_bytes())
    (package,) = repodata["packages.conda"].values()
    (engine,) = (spec for spec in package["depends"] if spec.startswith("libmxnet "))
    assert "==" in engine and engine.endswith(" cpu_*")
