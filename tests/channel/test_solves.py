"""What conda and micromamba pick from the built channel, for whichever variants it holds."""

import json
import subprocess

import pytest
from solving import both_solvers, choose, require, run

from mxnet_feedstock import matrix, paths
from mxnet_feedstock.environments import native_platform

VARIANTS = matrix.all_variants(paths.ROOT)


def solve(*arguments, **machine):
    return {name: each["build_string"] for name, each in choose(*arguments, **machine).items()}


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda v: f"{v.platform}-{v.name}")
def test_each_variant_solves_with_only_its_own_libraries(variant, tmp_path):
    require(variant.platform, variant.name)
    chosen = solve("micromamba", tmp_path, f"mxnet=*={variant.name}_h*", platform=variant.platform)
    assert chosen["libmxnet-blas"].startswith(variant.blas)
    assert chosen["libmxnet"].startswith(variant.device)
    assert ("nccl" in chosen) == variant.nccl
    assert ("cudnn" in chosen) == (variant.device != "cpu")


@both_solvers
@pytest.mark.parametrize(
    ("platform", "spec", "expected"),
    [
        ("linux-64", "mxnet", "cpu_openblas"),
        ("linux-64", "mxnet=*=*openblas*", "cpu_openblas"),
        ("linux-64", "mxnet=*=*mkl*", "cpu_mkl"),
        ("linux-64", "mxnet-cpu", "cpu_openblas"),
        ("linux-64", "mxnet-cuda", "cuda117_openblas_nccl"),
        ("linux-64", "mxnet-cuda=*=*mkl*", "cuda117_mkl_nccl"),
        ("linux-64", "mxnet=*=cuda112*", "cuda112_openblas_nccl"),
        ("osx-64", "mxnet", "cpu_accelerate"),
        ("win-64", "mxnet", "cpu_openblas"),
    ],
)
def test_short_names_give_the_defaults_even_beside_a_gpu(
    solver, platform, spec, expected, tmp_path
):
    require(platform, expected)
    assert solve(solver, tmp_path, spec, platform=platform)["mxnet"].startswith(f"{expected}_h")


@both_solvers
def test_cuda_needs_a_driver(solver, tmp_path):
    require("linux-64", "cuda117_openblas_nccl")
    result = run(solver, "create", tmp_path / "env", "--dry-run", "mxnet-cuda", driver="")
    assert result.returncode != 0
    assert "__cuda" in result.stdout + result.stderr


def test_the_base_package_is_small_and_the_full_one_can_draw(tmp_path):
    require("linux-64", "cpu_openblas")
    base = solve("micromamba", tmp_path, "mxnet-base", platform="linux-64")
    assert base["mxnet-base"].startswith("cpu_openblas")
    assert len(base) <= 70 and "graphviz" not in base
    whole = solve("micromamba", tmp_path, "py-mxnet", platform="linux-64")
    assert "python-graphviz" in whole and "pillow" in whole


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    """A channel that lists the recipe's linux-64 packages, so that none has to be built."""
    folder = tmp_path_factory.mktemp("listing")
    records = {"linux-64": {}, "noarch": {}}
    for cuda in {variant.cuda for variant in VARIANTS}:
        variants = matrix.select(VARIANTS, ["linux-64"], cuda=[cuda])
        for output in matrix.render(paths.ROOT, "linux-64", variants):
            subdir, file = output.file.split("/")
            demotion = output.recipe["build"].get("variant", {}).get("down_prioritize_variant", 0)
            records[subdir][file] = {
                "name": output.name,
                "version": output.version,
                "build": output.build_string,
                "build_number": 0,
                "depends": list(output.specs(output.recipe.get("requirements", {}).get("run", []))),
                "track_features": " ".join(f"{output.name}-p-{step}" for step in range(demotion)),
            }
    for subdir, packages in records.items():
        (folder / subdir).mkdir()
        repodata = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": packages}
        (folder / subdir / "repodata.json").write_text(json.dumps(repodata))
    return folder


@pytest.mark.parametrize(
    ("solver", "driver", "specs", "device", "toolkit"),
    [
        ("conda", "11.4", "mxnet-cuda", "cuda112", "11.2"),
        ("conda", "11.7", "mxnet=*=cuda117*", "cuda117", "11.7"),
        ("micromamba", "11.2", "mxnet-cuda", "cuda112", "11.2"),
        ("micromamba", "11.6", "mxnet-base=*=cuda112*", "cuda112", "11.2"),
        ("micromamba", "11.7", "mxnet-cuda", "cuda117", "11.7"),
        ("micromamba", "11.7", "libmxnet=*=cuda117*", "cuda117", "11.7"),
        ("micromamba", "11.8", "mxnet-cuda", "cuda117", "11.8"),
        ("micromamba", "12.4", "mxnet=*=cuda112*", "cuda112", "11.8"),
        # These install too, and may run without fusion.
        ("micromamba", "11.4", "mxnet-cuda=*=cuda117*", "cuda117", "11.8"),
        ("micromamba", "11.7", "mxnet-cuda cudatoolkit=11.8", "cuda117", "11.8"),
        ("micromamba", "12.4", "mxnet-cuda cudatoolkit=11.7", "cuda117", "11.7"),
    ],
)
def test_the_toolkit_suits_the_driver(listing, tmp_path, solver, driver, specs, device, toolkit):
    machine = {"platform": "linux-64", "driver": driver, "source": listing}
    chosen = choose(solver, tmp_path, *specs.split(), **machine)
    assert chosen["libmxnet"]["build_string"].startswith(device)
    assert chosen["cudatoolkit"]["version"].startswith(toolkit)


def info(prefix):
    command = [prefix / "bin/python", "-I", "-m", "mxnet.info"]
    return subprocess.run(command, capture_output=True, text=True)


def test_an_environment_switches_between_variants_and_back(tmp_path):
    for name in ("cpu_openblas", "cpu_mkl", "cuda117_openblas_nccl"):
        require(native_platform(), name)
    prefix = tmp_path / "env"
    for action, name in [
        ("create", "cpu_openblas"),
        ("install", "cuda117_openblas_nccl"),
        ("install", "cpu_mkl"),
    ]:
        result = run("micromamba", action, prefix, f"mxnet=*={name}_h*")
        assert result.returncode == 0, result.stdout + result.stderr
        report = info(prefix)
        if name.startswith("cuda") and report.returncode:
            assert "driver" in report.stderr
        else:
            assert name in report.stdout, report.stderr
    assert "none (CPU build)" in report.stdout
