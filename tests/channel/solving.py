"""Run conda or micromamba on the built channel."""

import json
import os
import ssl
import subprocess

import pytest

from mxnet_feedstock import channel, paths
from mxnet_feedstock.environments import native_platform

CHANNEL = paths.channel(paths.ROOT)
BUILT = channel.Channel(CHANNEL).variants
SYSTEMS = {"CONDA_OVERRIDE_GLIBC": "2.28", "CONDA_OVERRIDE_OSX": "13", "CONDA_OVERRIDE_WIN": "10"}
# micromamba can prefer the certificates beside it to SSL_CERT_FILE, which names a mirror's.
CERTIFICATES = {"MAMBA_SSL_VERIFY": ssl.get_default_verify_paths().cafile}
both_solvers = pytest.mark.parametrize("solver", ["conda", "micromamba"])


def require(platform, name):
    if f"{platform}/{name}" not in BUILT:
        pytest.skip(f"{platform} {name} is not built; `./feedstock build --all` builds it")


def run(solver, action, prefix, *arguments, platform=None, driver="12.4", source=CHANNEL):
    channels = ["--override-channels", "-c", source.as_uri(), "-c", "conda-forge"]
    env = CERTIFICATES | os.environ | SYSTEMS | {"CONDA_OVERRIDE_CUDA": driver}
    return subprocess.run(
        [solver, action, "--yes", "--json", "--prefix", prefix, *channels, *arguments],
        env=env | {"CONDA_SUBDIR": platform or native_platform()},
        capture_output=True,
        text=True,
    )


def choose(solver, folder, *specs, **machine):
    """The record of each package that a new environment would have."""
    result = run(solver, "create", folder / "env", "--dry-run", *specs, **machine)
    assert result.returncode == 0, result.stdout + result.stderr
    return {record["name"]: record for record in json.loads(result.stdout)["actions"]["LINK"]}
