"""pip leaves the conda package in place when another library pins an old MXNet."""

import subprocess
import sys
import zipfile


def test_pip_refuses_to_replace_the_package(tmp_path):
    with zipfile.ZipFile(tmp_path / "mxnet-1.8.0-py3-none-any.whl", "w") as wheel:
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: mxnet\nVersion: 1.8.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"mxnet-1.8.0.dist-info/{name}", text)
    pip = [sys.executable, "-m", "pip"]
    command = [*pip, "install", "--no-index", "--find-links", tmp_path, "mxnet==1.8.0"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode != 0 and "RECORD" in refused.stderr
    code = "import mxnet, importlib.metadata as m; assert m.version('mxnet') == mxnet.__version__"
    subprocess.run([sys.executable, "-c", code], check=True)
