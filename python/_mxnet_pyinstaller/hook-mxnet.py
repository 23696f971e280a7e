"""PyInstaller's hook for `mxnet`. It does not import MXNet, which may need a driver to load."""

from PyInstaller.utils.hooks import (  # type: ignore[import-untyped]
    can_import_module,
    conda_support,
)

# All of them, because MKL, cuDNN and NVRTC load their parts by name.
binaries = conda_support.collect_dynamic_libs("libmxnet", dependencies=True)
datas = [
    (str(file.locate()), "share/mxnet")
    for file in conda_support.files("libmxnet")
    if file.name == "engine.json"
]
# MXNet imports these by name, for the image formats that the engine cannot read.
hiddenimports = list(filter(can_import_module, ["PIL.Image", "PIL.ImageOps"]))
