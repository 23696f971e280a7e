"""`feedstock bump` against an index on loopback."""

import hashlib
import io
import re
import shutil
import zipfile
from argparse import Namespace

import pytest
from repack import library, wheels

from mxnet_feedstock import bump, paths
from mxnet_feedstock.errors import FeedstockError

LINUX = "manylinux2014_x86_64"
REAL_HASHES = {
    "1.9.0": "ee5639b9e565bd621d3a011f6df2835ded439605ef41245d65b9ac20c2dddcc1",
    "2.0.0b1": "d2051cf48c5af66831b85c6e360fde42d80f6b14f31974873101c362edb3b77c",
}


@pytest.fixture(scope="module")
def real_wheels():
    """Module scope: fetched with the user's settings, before `index` replaces them."""
    return {
        version: wheels.fetch(wheels.Wheel("mxnet", version, LINUX, sha256))
        for version, sha256 in REAL_HASHES.items()
    }


@pytest.fixture
def checked(monkeypatch):
    """The platforms whose binary was checked. The small wheels have none."""
    platforms = []
    monkeypatch.setattr(library, "check", lambda tree, platform, _: platforms.append(platform))
    return platforms


@pytest.fixture
def run(root, capsys):
    def run_bump(version=None):
        bump.run(Namespace(version=version), root)
        return capsys.readouterr().out

    return run_bump


def snapshot(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def pin(root, platform="linux-64"):
    return wheels.load(root / "recipe/wheels.toml")[platform, "cpu"]


def assert_refused(root, run, version, reason):
    before = snapshot(root)
    with pytest.raises(FeedstockError, match=reason) as error:
        run(version)
    assert snapshot(root) == before
    return str(error.value)


@pytest.mark.parametrize("api", ["simple", "older"])
def test_takes_the_newest_stable_release(root, index, run, checked, api):
    index.api = api
    sha256 = index.add("1.9.10")["sha256"]
    index.add("1.9.9")
    index.add("1.9.10", "win_amd64", yanked=True)
    index.add("1.9.11", yanked="broken")
    index.add("1.9.12rc1")
    index.add("1.9.13", "musllinux_1_2_x86_64")
    index.add("1.9.14", "manylinux2014_ppc64le")
    summary = run()
    assert pin(root) == wheels.Wheel("mxnet", "1.9.10", LINUX, sha256)
    assert pin(root, "win-64").version == "1.7.0"
    recipe = (root / "recipe/recipe.yaml").read_text()
    assert '"linux-64.cpu": "1.9.10",' in recipe
    assert "  build_number: 0  # Beside the number." in recipe
    assert checked == ["linux-64"]
    assert summary.startswith("Update MXNet to 1.9.10\n")
    assert "| 1.7.0 | 1.7.0 | keeps its pin" in summary


@pytest.mark.parametrize("version", [None, "1.9.1", " V1.9.1"])
def test_does_nothing_when_up_to_date(root, run, version):
    before = snapshot(root)
    assert run(version).startswith("Up to date")
    assert snapshot(root) == before


def test_round_trip_keeps_comments_and_line_endings(root, index, run, checked):
    for path in (root / "recipe").glob("*.*"):
        text = path.read_text().replace("number: 3", "number: 0").replace("\n", "\r\n")
        path.write_bytes(text.encode("utf-8-sig"))
    before = snapshot(root)
    index.add("1.9.0", "manylinux_2_28_x86_64")
    index.add("1.9.0", "manylinux2010_x86_64")
    assert "tag is now `manylinux2010_x86_64`" in run("1.9.0")
    assert pin(root).version == "1.9.0"
    run("1.9.1")
    assert snapshot(root) == before


@pytest.mark.parametrize(("version", "yanked"), [("1.9.2rc1", False), ("1.9.2", True)])
def test_takes_an_unstable_release_by_name_and_stays_there(
    root, index, run, checked, version, yanked
):
    index.add(version, yanked=yanked)
    assert ("YANKED" in run(version)) == yanked
    assert "keeps its pin: it is newer" in run()
    assert pin(root).version == version


def test_takes_a_replaced_file_only_by_name(root, index, run, checked):
    table, sha256 = root / "recipe/wheels.toml", pin(root).sha256
    table.write_text(table.read_text().replace(sha256, "0" * 64))
    assert "the index has another hash" in run()
    assert pin(root).sha256 != sha256
    run("1.9.1")
    assert pin(root).sha256 == sha256
    assert "build_number: 4" in (root / "recipe/recipe.yaml").read_text()


@pytest.mark.parametrize(
    ("version", "reason"),
    [("9.9", r"no wheel of MXNet 9\.9 .*1\.7\.0, 1\.9\.1"), ("newest", "looks like"), ("", "like")],
)
def test_refuses_an_unknown_version(root, run, version, reason):
    assert_refused(root, run, version, reason)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ((503, "text/plain", b""), "answered 503"),
        ((404, "text/plain", b""), "has no wheels of mxnet"),
        ((200, "application/json", b"{"), "malformed JSON"),
        ((200, "application/json", b'{"files": [1]}'), "malformed JSON"),
    ],
)
def test_reports_an_index_error(root, index, run, answer, reason):
    index.override = answer
    assert_refused(root, run, None, reason)


def test_reports_an_index_without_json(root, index, run):
    index.api = "html"
    assert_refused(root, run, None, "has no JSON API")


def test_reads_pips_file_and_hides_its_password(root, index, run, tmp_path, monkeypatch):
    settings = tmp_path / "pip.conf"
    settings.write_text(f"[global]\nindex-url = {index.url.replace('//', '//me:hush@')}/simple\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(settings))
    monkeypatch.delenv("PIP_INDEX_URL")
    assert run().startswith("Up to date")
    index.shutdown()
    index.server_close()
    assert "hush" not in assert_refused(root, run, None, f"cannot reach .*{index.url}")


def test_refuses_a_wrong_or_missing_hash(root, index, run):
    hashes = index.add("1.9.2")
    hashes["sha256"] = "f" * 64
    assert_refused(root, run, None, "hash mismatch")
    hashes.clear()
    assert_refused(root, run, None, "no valid sha256")


def test_changes_nothing_if_the_last_wheel_fails(root, index, run, checked):
    index.add("1.9.2")
    index.add("1.9.2", "win_amd64", source="first\nrewritten\n")
    assert_refused(root, run, None, r"win_amd64.*0001-sample\.patch does not apply")


def test_real_wheels_meet_the_real_checks(real_wheels, root, index, run):
    shutil.rmtree(root / "patches")
    shutil.copytree(paths.ROOT / "patches", root / "patches")
    for version, path in real_wheels.items():
        index.add(version, content=path.read_bytes())
    assert_refused(root, run, "2.0.0b1", r"cannot use mxnet 2\.0\.0b1.*BLAS")
    run("1.9.0")
    assert pin(root).sha256 == REAL_HASHES["1.9.0"]


def test_the_real_recipe_repeats_the_real_pins(root, index, run):
    for name in ("wheels.toml", "recipe.yaml"):
        shutil.copy(paths.ROOT / "recipe" / name, root / "recipe")
    before = snapshot(root)
    index.files.clear()
    index.add(pin(root).version)["sha256"] = pin(root).sha256
    run(pin(root).version)
    assert snapshot(root) == before


def test_a_new_linux_engine_needs_review(real_wheels, root, index, run):
    index.add("1.9.0", content=real_wheels["1.9.0"].read_bytes())
    (root / "patches/1.9/0001-sample.patch").unlink()
    reviewed, before = root / bump._REVIEWED.format("linux"), snapshot(root)
    (engine,) = re.findall(r"linux-64 cpu needs review.* lists `(\w{40})`", run("1.9.0"))
    for path, content in before.items():
        path.write_bytes(content)
    reviewed.write_text(f"{engine} a note\r\n")
    assert "needs review" not in run("1.9.0")


def test_a_new_windows_engine_needs_review(checked, root, index, run):
    index.add("1.9.1", "win_amd64")
    name = "mxnet-1.9.1-py3-none-win_amd64.whl"
    wheel = io.BytesIO(index.contents[name])
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("mxnet/libmxnet.dll", b"an engine")
    index.add("1.9.1", "win_amd64", content=wheel.getvalue())
    listed = f"windows/reviewed_engines.txt` lists `{hashlib.sha256(b'an engine').hexdigest()}`"
    assert listed in run("1.9.1")
