"""On Linux the engine decodes with the environment's codecs, and says so."""

import json
from pathlib import Path

import codec_bindings
from blas_support import ROOT, linux_only
from mxnet._conda import engine

PACKAGES = {"jpeg": "libjpeg-turbo", "png": "libpng", "tiff": "libtiff", "zlib": "zlib"}


@linux_only
def test_every_codec_call_binds_to_the_environments_library():
    codec_bindings.check_python()


def test_the_component_list_agrees_with_the_loaded_libraries():
    document = json.loads((ROOT / "share/mxnet/libmxnet.cdx.json").read_bytes())
    shared = {part["name"] for part in document["components"] if "purl" in part}
    assert shared == {PACKAGES[codec] for codec in engine.codecs()}
    assert len(shared) == (len(codec_bindings.SYMBOLS) if engine.system() == "linux" else 0)
    assert all(Path(file).is_relative_to(ROOT) for file in engine.codecs().values())
