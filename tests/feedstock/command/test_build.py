"""What gets rebuilt, and what a failure leaves in the channel."""

import hashlib
import json
import os
import signal
import socket
import threading
import time

import pytest
from repack.errors import RepackError

from mxnet_feedstock import __main__ as cli
from mxnet_feedstock import build as building
from mxnet_feedstock.environments import native_platform
from mxnet_feedstock.errors import FeedstockError


def build(root, *options):
    args = cli.parser().parse_args(["build", *options])
    args.run(args, root)


def packages(root):
    """Each package's hash, having checked that the index describes exactly these files."""
    folder = root / "build_artifacts"
    files = {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in folder.rglob("*.conda")}
    indexed = {
        name: record["sha256"]
        for index in folder.glob("*/repodata.json")
        for name, record in json.loads(index.read_bytes())["packages.conda"].items()
    }
    assert indexed == files
    return files


def append(path, text):
    path.write_text(path.read_text() + text)


def test_summary_gives_the_install_line_of_the_chosen_variant(root, capsys):
    build(root, "--blas", "MKL")
    assert sorted(name.split("_h")[0] for name in packages(root))[1:] == ["mxnet-1.0-cpu_mkl"]
    line = capsys.readouterr().out.splitlines()[-1]
    assert (root / "build_artifacts").as_uri() in line
    assert line.endswith('"mxnet=1.0=cpu_mkl_h*"')


@pytest.mark.parametrize(
    ("changed", "rebuilt"),
    [
        (None, set()),
        ("tests/check.sh", {"mxnet"}),
        ("recipe/native/build.sh", {"libmxnet", "mxnet"}),
        ("recipe/recipe.yaml", {"libmxnet", "mxnet"}),
    ],
)
def test_only_what_a_change_reaches_is_rebuilt(root, changed, rebuilt):
    build(root)
    before = packages(root)
    if changed:
        append(root / changed, "# A change.\n")
    build(root)
    after = packages(root)
    assert after.keys() == before.keys()
    assert {name.split("-")[0] for name in after if after[name] != before[name]} == rebuilt


def test_a_deleted_package_is_built_again(root):
    build(root)
    before = packages(root)
    next((root / "build_artifacts").glob("*/libmxnet-*")).unlink()
    build(root)
    assert packages(root).keys() == before.keys()


def test_a_new_version_supersedes_the_old_one_variant_by_variant(root):
    build(root)
    recipe = root / "recipe/recipe.yaml"
    recipe.write_text(recipe.read_text().replace('"1.0"', '"0.9"'))
    build(root, "--blas", "mkl")
    assert sorted(name.split("-")[1] for name in packages(root)) == ["0.9", "0.9", "1.0", "1.0"]
    build(root)
    assert {name.split("-")[1] for name in packages(root)} == {"0.9"}


@pytest.mark.parametrize(
    ("file", "line", "message"),
    [
        ("tests/check.sh", "echo FAILED tests/test_a.py::test_b; exit 1", "test_a.py::test_b"),
        ("recipe/native/build.sh", "echo repack error: a bad patch; exit 1", "^a bad patch\n"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_channel_alone(root, file, line, message):
    build(root)
    before = packages(root)
    append(root / file, line)
    with pytest.raises(FeedstockError, match=message):
        build(root)
    assert packages(root) == before


def test_a_patch_that_does_not_apply_is_refused_before_building(root):
    patch = root / "patches/1.0/0001-new.patch"
    patch.write_text(patch.read_text().replace("-old", "-other"))
    with pytest.raises(RepackError, match=r"1\.0/0001-new\.patch does not apply"):
        build(root)
    assert not (root / "build_artifacts/logs" / f"{native_platform()}-cpu.log").read_text()


def test_an_unreachable_channel_is_blamed_on_the_network(root):
    (pins,) = (root / ".ci_support").iterdir()
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        pins.write_text(f"channel_sources: ['http://127.0.0.1:{refusing.getsockname()[1]}']\n")
        with pytest.raises(FeedstockError, match="check the network"):
            build(root)


def test_an_interruption_stops_the_builder_and_leaves_the_channel_alone(root, tmp_path):
    build(root)
    before = packages(root)
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    append(root / "recipe/native/build.sh", f"exec sleep 90 > {pipe}\n")

    def interrupt():
        with pipe.open() as held_by_the_build:
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)
            held_by_the_build.read()

    thread = threading.Thread(target=interrupt, daemon=True)
    thread.start()
    # A shell starts background jobs with this signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        build(root)
    signal.signal(signal.SIGINT, previous)
    thread.join(30)
    assert not thread.is_alive()
    assert packages(root) == before


def test_an_up_to_date_variant_needs_no_turn_at_the_channel(root):
    build(root)
    before = packages(root)
    with building._workspace(root / "build_artifacts"):
        build(root)
    assert packages(root) == before


def test_two_builds_do_not_share_a_channel(root):
    with (
        building._workspace(root / "build_artifacts"),
        pytest.raises(FeedstockError, match="another build"),
    ):
        build(root)
