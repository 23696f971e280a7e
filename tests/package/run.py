"""Test the installed `mxnet`: `python run.py [--consumer] [PYTEST OPTIONS]`.

By default, runs `pip check` and the tests beside this file. `--consumer` builds and runs C
programs and a library of operators instead.
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PYTEST = [sys.executable, "-m", "pytest", "-c", HERE / "pytest.ini"]


def installed_variant(prefix):
    """The solver's record, not the package's own word, says what the tests should find."""
    (record,) = (prefix / "conda-meta").glob("mxnet-[0-9]*.json")
    return json.loads(record.read_bytes())["build"].rsplit("_", 2)[0]


def provide_driver(scratch):
    """Without a real driver, the CUDA engine loads on NVIDIA's stub, for CPU contexts only."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        for folder in os.environ["PATH"].split(os.pathsep):
            for stub in Path(folder).parent.glob("targets/*/lib/stubs/libcuda.so"):
                (scratch / "libcuda.so.1").symlink_to(stub)
                os.environ["LD_LIBRARY_PATH"] = str(scratch)
                return
        sys.exit("no NVIDIA driver: install one, or the stub in cuda-driver-dev_linux-64")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--consumer", action="store_true")
    args, options = parser.parse_known_args()
    prefix = Path(sys.prefix)
    variant = os.environ["MXNET_TEST_VARIANT"] = installed_variant(prefix)
    with tempfile.TemporaryDirectory() as scratch:
        if variant.startswith("cuda"):
            provide_driver(Path(scratch))
        if args.consumer:
            search = f"-DCMAKE_PREFIX_PATH={prefix / 'Library' if os.name == 'nt' else prefix}"
            commands = [
                ["cmake", "-G", "Ninja", "-S", HERE / "consumer", "-B", scratch, search],
                ["cmake", "--build", scratch],
                ["ctest", "--test-dir", scratch, "--output-on-failure", "--no-tests=error"],
            ]
            if os.name != "nt":
                commands.append([sys.executable, HERE / "consumer/library/load.py", scratch])
            if sys.platform == "linux":
                program = Path(scratch, "codecs", "decode_images")
                commands.append([sys.executable, HERE / "codec_bindings.py", "--program", program])
        else:
            commands = [
                [sys.executable, "-m", "pip", "check"],
                [*PYTEST, HERE, "--ignore", HERE / "macos", *options],
            ]
        for command in commands:
            if code := subprocess.call(command):
                sys.exit(code)


if __name__ == "__main__":
    main()
