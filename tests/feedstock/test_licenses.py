"""The CycloneDX list, and the licence texts and expressions that go with it."""

import json
import re

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from repack import library, licenses, sbom, wheels

from mxnet_feedstock import paths

RECIPE = paths.ROOT / "recipe"
PINS = wheels.load(RECIPE / "wheels.toml")


def describe(tree, prefix, platform="linux-64", shared=()):
    sbom.write(tree, prefix, platform, "cpu", PINS[platform, "cpu"], shared)
    [path] = prefix.rglob("share/mxnet/libmxnet.cdx.json")
    assert path.is_relative_to(prefix / "Library") == (platform == "win-64")
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(path.read_text()) is None
    return path.read_bytes()


def versions(document):
    return {each["name"]: each.get("version") for each in json.loads(document)["components"]}


@pytest.mark.parametrize(
    ("platform", "present", "absent"),
    [
        ("linux-64", {"opencv": "3.4.2", "libpng": None, "libtiff": None}, "jasper"),
        ("linux-aarch64", {"libpng": None, "libtiff": "4.0.9"}, "zeromq"),
        ("win-64", {"opencv": None, "libjpeg": "9", "zlib": "1.2.8"}, "zeromq"),
    ],
)
def test_real_engines_are_described_reproducibly(tmp_path, platform, present, absent):
    wheels.unpack(wheels.fetch(PINS[platform, "cpu"]), tmp_path / "wheel")
    shared = library.shared_codecs(tmp_path / "wheel", platform)
    document = describe(tmp_path / "wheel", tmp_path / "one", platform, shared)
    assert present.items() <= versions(document).items()
    assert absent not in versions(document)
    (tmp_path / "wheel").rename(tmp_path / "moved")
    assert describe(tmp_path / "moved", tmp_path / "two", platform, shared) == document


def test_versions_come_from_the_binary_or_are_left_out(tmp_path):
    headers = tmp_path / "mxnet/include"
    headers.mkdir(parents=True)
    fields = {"MAJOR": 7, "MINOR": 8, "PATCH": 9, "HASH": f'"{"a" * 40}"'}
    defines = [f"#define DNNL_VERSION_{name} {value}\n" for name, value in fields.items()]
    (headers / "dnnl_version.h").write_text("".join(defines))
    strings = b"libpng error: %s\0libpng version %s\0libpng version 9.8.7\0dnnl_verbose,info\0"
    for commit, expected in [(b"a" * 40, "7.8.9"), (b"b" * 40, None)]:
        (tmp_path / "mxnet/libmxnet.so").write_bytes(strings + commit)
        found = versions(describe(tmp_path, tmp_path / "prefix"))
        assert found == {"libpng": "9.8.7", "onednn": expected}


def test_every_part_has_its_text_and_every_text_its_part():
    texts = {path.name for path in (RECIPE / "licenses/engine").iterdir()}
    assert texts == {part.text for part in licenses.PARTS}


def test_the_recipe_names_every_parts_licence():
    words = set(re.findall(r"[\w.-]+", (RECIPE / "recipe.yaml").read_text()))
    expressions = [licenses.MXNET_LICENSE, *(part.license for part in licenses.PARTS)]
    assert set(" ".join(expressions).split()) - words == set()
