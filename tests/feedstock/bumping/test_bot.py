"""The bump workflow's own scripts, run with a local git remote and a fake `gh`."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from mxnet_feedstock import paths

WORKFLOW = yaml.safe_load((paths.ROOT / ".github/workflows/bump.yml").read_text())
# The real bump, less the tool set-up and the check of a binary that the small wheels lack.
FEEDSTOCK = f"""#!{sys.executable} -B
import argparse, pathlib, sys
sys.path[:0] = {[str(paths.ROOT / "src"), str(paths.ROOT / "recipe")]}
from mxnet_feedstock import bump
assert sys.argv[1:] == ["bump"]
bump.library.check = lambda *arguments: None
bump.run(argparse.Namespace(version=None), pathlib.Path.cwd())
"""
GH = f"""#!{sys.executable} -IS
import json, pathlib, sys
folder = pathlib.Path(__file__).parent
options = dict(zip(sys.argv[3::2], sys.argv[4::2]))
request = folder / (options["--head"] + ".json")
if sys.argv[1:3] == ["pr", "list"]:
    print("1" if request.exists() else "", end="")
elif sys.argv[1:3] == ["pr", "create"] and not (folder / "down").exists():
    with request.open("x") as file:
        json.dump(options | dict(body=pathlib.Path(options["--body-file"]).read_text()), file)
else:
    sys.exit(1)
"""


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], text=True).strip()


class Bot:
    def __init__(self, root, folder):
        self.folder, self.remote, self.bin = folder, folder / "remote.git", folder / "bin"
        self.bin.mkdir()
        for path, text in {root / "feedstock": FEEDSTOCK, self.bin / "gh": GH}.items():
            path.write_text(text)
            path.chmod(0o755)
        git(root, "init", "-q", "-b", "main")
        git(root, "add", ".")
        git(root, "-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "-qm", "1")
        git(folder, "clone", "-q", "--bare", root, self.remote)

    def run(self):
        scratch = Path(tempfile.mkdtemp(dir=self.folder))
        (scratch / "output").touch()
        self.job("bump", scratch)
        if (scratch / "output").read_text() == "changed=true\n":
            self.job("propose", scratch)

    def job(self, name, scratch):
        git(scratch, "clone", "-q", self.remote, name)
        env = {
            **os.environ,
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            "RUNNER_TEMP": str(scratch),
            "GITHUB_OUTPUT": str(scratch / "output"),
            "GITHUB_STEP_SUMMARY": str(scratch / "step-summary"),
            "GITHUB_REF_NAME": "main",
        }
        for script in scripts(name):
            subprocess.run(["bash", "-ec", script], cwd=scratch / name, env=env, check=True)

    def requests(self):
        return [json.loads(path.read_text()) for path in self.bin.glob("*.json")]

    def branches(self):
        return git(self.remote, "branch", "--format=%(refname:short)").split()


def scripts(job):
    return [step["run"] for step in WORKFLOW["jobs"][job]["steps"] if "run" in step]


@pytest.fixture
def bot(root, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return Bot(root, tmp_path)


def test_does_nothing_when_up_to_date(bot):
    bot.run()
    assert (bot.branches(), bot.requests()) == (["main"], [])


def test_opens_one_request_even_after_a_failed_attempt(bot, index):
    index.add("1.9.2")
    (bot.bin / "down").touch()
    with pytest.raises(subprocess.CalledProcessError):
        bot.run()
    (bot.bin / "down").unlink()
    bot.run()
    [request] = bot.requests()
    branch = request["--head"]
    commit = git(bot.remote, "rev-parse", branch)
    bot.run()

    assert bot.requests() == [request]
    assert bot.branches() == [branch, "main"]
    assert git(bot.remote, "rev-parse", branch) == commit
    assert (request["--title"], request["--base"]) == ("Update MXNet to 1.9.2", "main")
    assert "| 1.9.1 | 1.9.2 | updated |" in request["body"]
    changed = git(bot.remote, "diff", "--name-only", "main", branch).split()
    assert changed == ["recipe/recipe.yaml", "recipe/wheels.toml"]


def test_fails_without_a_request_when_the_bump_fails(bot, index, capfd):
    index.override = 500, "text/plain", b""
    with pytest.raises(subprocess.CalledProcessError):
        bot.run()
    assert "answered 500" in capfd.readouterr().err
    assert (bot.branches(), bot.requests()) == (["main"], [])


def test_only_the_job_that_opens_the_request_can_write():
    assert WORKFLOW["permissions"] == {}
    assert {name: job["permissions"] for name, job in WORKFLOW["jobs"].items()} == {
        "bump": {"contents": "read"},
        "propose": {"contents": "write", "pull-requests": "write"},
    }
    assert not any("${{" in script for job in WORKFLOW["jobs"] for script in scripts(job))
