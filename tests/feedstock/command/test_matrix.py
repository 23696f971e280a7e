"""The real recipe's variants, and choosing among them."""

import re

import pytest
from repack import wheels

from mxnet_feedstock import matrix
from mxnet_feedstock.errors import FeedstockError
from mxnet_feedstock.paths import ROOT


@pytest.fixture(scope="module")
def variants():
    return matrix.all_variants(ROOT)


def test_every_platform_lists_its_variants_in_order_of_preference(variants):
    found = {}
    for variant in variants:
        found.setdefault(variant.platform, []).append(variant.name)
    cuda = [
        f"cuda{version}_{rest}"
        for version in (117, 112)
        for rest in ("openblas_nccl", "mkl_nccl", "openblas", "mkl")
    ]
    assert found == {
        "linux-64": ["cpu_openblas", "cpu_mkl", *cuda],
        "linux-aarch64": ["cpu_openblas"],
        "osx-64": ["cpu_accelerate", "cpu_openblas"],
        "win-64": ["cpu_openblas", "cpu_mkl"],
    }


def test_the_recipe_and_the_wheel_table_agree(variants):
    pins = wheels.load(ROOT / "recipe/wheels.toml")
    assert {(v.platform, v.device): v.version for v in variants} == {
        key: wheel.version for key, wheel in pins.items()
    }


def test_each_engine_is_packaged_once_and_build_strings_name_the_variant(variants):
    outputs = matrix.render(ROOT, "linux-64")
    names = [output.name for output in outputs]
    assert (names.count("libmxnet"), names.count("libmxnet-blas")) == (3, 2)
    for variant in matrix.select(variants, ["linux-64"]):
        (package,) = [o for o in outputs if o.name == "mxnet" and o.belongs_to(variant)]
        assert re.fullmatch(rf"{variant.name}_h[0-9a-f]{{7}}_\d+", package.build_string)


def test_choices_ignore_case_and_combine(variants):
    chosen = matrix.select(variants, ["Linux-64"], ["MKL"], ["none", "11.2"], nccl=False)
    assert [v.name for v in chosen] == ["cpu_mkl", "cuda112_mkl"]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"platforms": ["osx-arm64"]}, "platform 'osx-arm64'; choose from linux-64"),
        ({"platforms": ["linux-64"], "blas": ["accelerate"]}, "on linux-64; .* openblas, mkl"),
        ({"platforms": ["win-64"], "cuda": ["11.7"]}, "cuda '11.7' on win-64"),
        ({"cuda": ["12.0"]}, "choose from none, 11.7, 11.2"),
        ({"cuda": ["None"], "nccl": True}, "NCCL needs CUDA"),
    ],
)
def test_impossible_choices_say_what_there_is(variants, choice, message):
    with pytest.raises(FeedstockError, match=message):
        matrix.select(variants, **choice)


@pytest.mark.parametrize("cuda", ["None", "11.7", "11.2"])
def test_each_package_pins_its_own_variant_of_the_others_and_follows_them(variants, cuda):
    variants = matrix.select(variants, ["linux-64"], cuda=[cuda])
    outputs = matrix.render(ROOT, "linux-64", variants)
    names = {output.name for output in outputs}
    for variant in variants:
        earlier = {}
        for output in filter(lambda o: o.belongs_to(variant), outputs):
            for spec in output.specs(output.recipe.get("requirements", {}).get("run", [])):
                name, *version_and_build = spec.split()
                if name in names and version_and_build[1:]:
                    assert version_and_build[1] == earlier.get(name), f"{output.file}: {spec}"
            earlier[output.name] = output.build_string
