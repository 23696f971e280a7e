"""The recipes derived for boa say what the v1 recipe says, as boa's own conda-build reads them."""

import json
import subprocess
from pathlib import Path

from mxnet_feedstock import boa, matrix, tools
from mxnet_feedstock.paths import ROOT

RENDER = """
import json, sys
from conda_build import api
found = {}
for folder in sys.argv[2:]:
    ((meta, _, _),) = api.render(folder, finalize=False, bypass_env_check=True)
    meta.check_fields()
    found[meta.dist()] = meta.meta
with open(sys.argv[1], "w") as file:
    json.dump(found, file)
"""


def test_derived_recipes_render_to_the_same_packages_and_tests(tmp_path):
    variants = matrix.select(matrix.all_variants(ROOT), ["linux-64"], ["mkl"], [matrix.NO_CUDA])
    outputs = matrix.render(ROOT, "linux-64", variants)
    recipes = boa.write_recipes(ROOT, outputs, tmp_path)
    prefix = tools.ensure("boa")
    command = [tools.python(prefix), "-c", RENDER, tmp_path / "found.json", *recipes]
    subprocess.run(command, env=tools.environ(prefix), check=True)
    found = json.loads((tmp_path / "found.json").read_bytes())

    for output in outputs:
        meta = found.pop(Path(output.file).stem)
        run = output.specs(output.recipe["requirements"]["run"])
        assert meta["requirements"]["run"] == list(run)
        if output.name == "libmxnet-blas":
            assert meta["build"]["script"].endswith("--device cpu blas --blas mkl")
            assert meta["build"]["track_features"] == ["libmxnet-blas-p-0"]
        if output.name == "mxnet":
            assert "etc/conda/test-files/mxnet/0/tests" in meta["build"]["script"]
        if output.name == "py-mxnet-base":
            assert meta["build"]["entry_points"] == [
                "im2rec = mxnet._io.im2rec:main",
                "mxnet-launch = _mxnet_launch.__main__:main",
            ]
    tests = [test for output in outputs for test in output.recipe["tests"]]
    scripts = [test["script"] for test in tests if "script" in test]
    assert [meta["test"]["commands"] for meta in found.values()] == [[each] for each in scripts]
