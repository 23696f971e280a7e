"""`feedstock publish`, judged by what a solver finds in the channel."""

import argparse
import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import pytest
import rattler
from conda_package_handling import api as package_handling

from mxnet_feedstock import channel, pip_index, publish
from mxnet_feedstock.errors import FeedstockError
from mxnet_feedstock.paths import ROOT


class Feedstock:
    def __init__(self, root):
        self.root, self.built, self.published = root, root / "build_artifacts", root / "my channel"

    def build(self, *versions, content="a"):
        """Replace the built packages with a small mxnet and py-mxnet of each version."""
        shutil.rmtree(self.built, ignore_errors=True)
        for version in versions:
            self.package("linux-64", "mxnet", version, [f"py-mxnet =={version}"], content)
            self.package("noarch", "py-mxnet", version, [], content)
        channel.index(self.built)

    def package(self, subdir, name, version, depends, content):
        record = {"name": name, "version": version, "build": "0", "build_number": 0}
        record["timestamp"] = time.time_ns() // 10**6
        files = {
            "info/index.json": json.dumps({**record, "subdir": subdir, "depends": depends}),
            f"{name}.txt": content,
        }
        stage = Path(tempfile.mkdtemp(dir=self.root))
        (stage / "info").mkdir()
        for file, text in files.items():
            (stage / file).write_text(text)
        (self.built / subdir).mkdir(parents=True, exist_ok=True)
        package_handling.create(
            str(stage), list(files), f"{name}-{version}-0.conda", str(self.built / subdir)
        )

    def wheel(self, version, content="a"):
        shutil.rmtree(self.built / "wheels", ignore_errors=True)
        (self.built / "wheels").mkdir()
        path, info = self.built / f"wheels/mxnet-{version}-py3-none-any.whl", f"mxnet-{version}"
        with zipfile.ZipFile(path, "w") as wheel:
            metadata = f"Metadata-Version: 2.1\nName: mxnet\nVersion: {version}\n"
            wheel.writestr(f"{info}.dist-info/METADATA", metadata)
            wheel.writestr(f"{info}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
            wheel.writestr("mxnet.py", content)
        pip_index.record(path)
        return path

    def publish(self, *options, destination=None):
        parser = argparse.ArgumentParser()
        publish.add_arguments(parser)
        publish.run(parser.parse_args([str(destination or self.published), *options]), self.root)

    def solve(self, spec):
        solving = rattler.solve(
            [self.published.as_uri()],
            [spec],
            gateway=rattler.Gateway(),  # The default one remembers a channel's first state.
            platforms=["linux-64", "noarch"],
        )
        records = asyncio.run(solving)
        return sorted(f"{record.name.normalized} {record.version}" for record in records)

    def files(self):
        found = [*self.published.rglob("*.conda"), *self.published.rglob("repodata.json")]
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in found}


@pytest.fixture
def feedstock(tmp_path):
    feedstock = Feedstock(tmp_path)
    feedstock.build("1.0")
    feedstock.publish()
    return feedstock


def test_older_versions_stay_installable(feedstock):
    feedstock.build("2.0")
    feedstock.publish()
    assert feedstock.solve("mxnet") == ["mxnet 2.0", "py-mxnet 2.0"]
    assert feedstock.solve("mxnet ==1.0") == ["mxnet 1.0", "py-mxnet 1.0"]


def test_publishing_again_changes_nothing(feedstock):
    before = feedstock.files()
    feedstock.publish()
    assert feedstock.files() == before


def test_different_bytes_never_replace_a_published_file(feedstock):
    before = feedstock.files()
    feedstock.build("0.9", "1.0", content="b")
    with pytest.raises(FeedstockError, match=r"different bytes:\s+linux-64/mxnet-1\.0-0\.conda"):
        feedstock.publish()
    assert feedstock.files() == before

    feedstock.publish("--skip-existing")
    assert feedstock.solve("mxnet ==0.9") == ["mxnet 0.9", "py-mxnet 0.9"]
    assert all(feedstock.files()[path] == before[path] for path in before if ".conda" in path.name)


def test_pip_finds_every_published_wheel_and_none_changes(feedstock):
    for version in ("1.0+feedstock.9", "1.0+feedstock.10"):
        feedstock.wheel(version)
        feedstock.publish()
    feedstock.wheel("1.0+feedstock.9", content="b")
    with pytest.raises(FeedstockError, match=r"different bytes:\s+simple/mxnet/mxnet-1"):
        feedstock.publish()
    feedstock.wheel("2.0").write_text("damaged")
    with pytest.raises(FeedstockError, match="not the file that was tested"):
        feedstock.publish()

    for spec, version in [("1.0", "1.0+feedstock.10"), ("1.0+feedstock.9", "1.0+feedstock.9")]:
        command = [sys.executable, "-m", "pip", "--isolated", "download", f"mxnet=={spec}"]
        command += ["--index-url", f"{feedstock.published.as_uri()}/simple"]
        subprocess.run(command, cwd=feedstock.root, check=True)
        with zipfile.ZipFile(feedstock.root / f"mxnet-{version}-py3-none-any.whl") as wheel:
            assert wheel.read("mxnet.py") == b"a"


def test_jobs_that_built_the_same_package_merge(feedstock):
    before = feedstock.files()
    jobs = feedstock.root / "jobs"
    for job, version in enumerate(["2.0", "3.0", "4.0"]):
        feedstock.build("1.0", "1.5", version)
        shutil.move(feedstock.built, jobs / f"job{job}" / "build_artifacts")
    assert len({path.read_bytes() for path in jobs.rglob("mxnet-1.5-0.conda")}) == 3

    feedstock.publish("--from", str(jobs / "job0"), "--from", str(jobs / "job1/build_artifacts"))
    feedstock.publish("--from", str(jobs))
    for version in ("1.5", "2.0", "3.0", "4.0"):
        assert feedstock.solve(f"mxnet =={version}") == [f"mxnet {version}", f"py-mxnet {version}"]
    assert all(feedstock.files()[path] == before[path] for path in before if ".conda" in path.name)


@pytest.mark.parametrize(("depends", "content"), [([], "b"), (["numpy"], "a")])
def test_jobs_that_disagree_publish_nothing(feedstock, depends, content):
    before = feedstock.files()
    feedstock.build("2.0")
    shutil.copytree(feedstock.built, feedstock.root / "jobs/one")
    (feedstock.built / "noarch/py-mxnet-2.0-0.conda").unlink()
    feedstock.package("noarch", "py-mxnet", "2.0", depends, content)
    channel.index(feedstock.built)
    shutil.move(feedstock.built, feedstock.root / "jobs/two")
    with pytest.raises(FeedstockError, match=r"py-mxnet-2\.0-0\.conda have one name"):
        feedstock.publish("--from", str(feedstock.root / "jobs"))
    assert feedstock.files() == before


def test_no_room_for_the_index_is_named_and_a_second_run_finishes(feedstock, monkeypatch):
    feedstock.build("2.0")
    shutil.rmtree(feedstock.published)
    # The packages fit under this limit on a file's size, and the index's database does not.
    command = ["prlimit", "--fsize=4000", sys.executable, "-m", "mxnet_feedstock", "publish"]
    monkeypatch.setenv("PYTHONPATH", f"{ROOT / 'src'}:{ROOT / 'recipe'}")
    arguments = [feedstock.published, "--from", feedstock.built]
    result = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert result.stderr.startswith("error: cannot index") and "make room" in result.stderr
    feedstock.publish()
    assert feedstock.solve("mxnet") == ["mxnet 2.0", "py-mxnet 2.0"]


def test_a_failed_copy_publishes_nothing(feedstock, monkeypatch):
    before = feedstock.files()
    feedstock.build("2.0")
    copy = shutil.copyfile

    def fill_the_disk(source, target):
        copy(source, target)
        if source.parent.name == "noarch":
            raise OSError("No space left on device")

    monkeypatch.setattr(shutil, "copyfile", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        feedstock.publish()
    assert feedstock.files() == before
    assert not list(feedstock.published.glob(".incoming*"))


def test_a_damaged_package_is_refused(feedstock):
    before = feedstock.files()
    feedstock.build("2.0")
    (feedstock.built / "noarch/py-mxnet-2.0-0.conda").write_bytes(b"PK")
    with pytest.raises(FeedstockError, match=r"py-mxnet-2\.0-0\.conda is not the file"):
        feedstock.publish()
    assert feedstock.files() == before


def test_deprecation_survives_publishing_and_can_be_undone(feedstock):
    feedstock.publish("--deprecate", "*-1.0-*")
    shutil.move(feedstock.built, feedstock.root / "earlier")
    feedstock.build("0.9")
    feedstock.publish()
    feedstock.publish("--from", str(feedstock.root / "earlier"))
    assert feedstock.solve("mxnet") == ["mxnet 0.9", "py-mxnet 0.9"]
    assert feedstock.solve("py-mxnet") == ["py-mxnet 0.9"]
    assert (feedstock.published / "linux-64/mxnet-1.0-0.conda").is_file()

    feedstock.publish("--restore", "*-1.0-*")
    assert feedstock.solve("mxnet") == ["mxnet 1.0", "py-mxnet 1.0"]


def test_bad_input_is_named(feedstock):
    for destination, options, reason in [
        (None, ["--deprecate", "*-7.0-*"], "no file published"),
        (None, ["--from", str(feedstock.root / "nowhere")], "holds no packages"),
        (feedstock.built, [], "must lie outside"),
        (feedstock.published / "noarch/repodata.json", [], "not a folder"),
        (feedstock.published.as_uri(), [], "must be a folder"),
    ]:
        with pytest.raises(FeedstockError, match=reason):
            feedstock.publish(*options, destination=destination)
    (feedstock.published / "noarch/patch_instructions.json").write_text("{")
    with pytest.raises(FeedstockError, match=r"patch_instructions\.json is not a JSON object"):
        feedstock.publish()
