"""A package index on loopback, and a small feedstock whose pins point at it."""

import hashlib
import io
import json
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

LINUX, WINDOWS = "manylinux2014_x86_64", "win_amd64"
PATCH = "--- a/mxnet/base.py\n+++ b/mxnet/base.py\n@@ -1,2 +1,2 @@\n first\n-old\n+new\n"
TABLE = """\
# A heading.
[linux-64.cpu]
name = "mxnet"
version = "1.9.1"  # Beside a value.
tag = "manylinux2014_x86_64"
sha256 = "{linux}"

# Above a row.
[win-64.cpu]
name = "mxnet"
version = "1.7.0"
tag = "win_amd64"
sha256 = "{windows}"
"""
RECIPE = """\
context:
  build_number: 3  # Beside the number.
  version: >-
    ${{ {
      "linux-64.cpu": "1.9.1",
      "win-64.cpu": "1.7.0",
    }[key] }}
"""


class MockIndex(ThreadingHTTPServer):
    """Serves the project mxnet by the "simple" JSON API, the "older" one, or as "html" only."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.api = "simple"
        self.override = None
        self.files = {}
        self.contents = {}

    def add(self, version, tag=LINUX, *, yanked=False, source="first\nold\n", content=None):
        name = f"mxnet-{version}-py3-none-{tag}.whl"
        self.contents[name] = content or small_wheel(version, tag, source)
        hashes = {"sha256": hashlib.sha256(self.contents[name]).hexdigest()}
        self.files[name] = {
            "filename": name,
            "url": f"/files/{name}",
            "yanked": yanked,
            "hashes": hashes,
            "digests": hashes,
        }
        return hashes

    def answer(self, path):
        files = list(self.files.values())
        match path.strip("/").split("/"), self.api:
            case _ if self.override:
                return self.override
            case ["files", name], _:
                return 200, "application/octet-stream", self.contents[name]
            case ["simple", "mxnet"], "simple":
                page = {"meta": {"api-version": "1.0"}, "name": "mxnet", "files": files}
                return 200, "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()
            case ["simple", "mxnet"], "html":
                return 200, "text/html", b"<html></html>"
            case ["pypi", "mxnet", "json"], "older":
                releases = {}
                for file in files:
                    releases.setdefault(file["filename"].split("-")[1], []).append(file)
                return 200, "application/json", json.dumps({"releases": releases}).encode()
        return 404, "text/plain", b""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, kind, body = self.server.answer(self.path)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def small_wheel(version, tag, source):
    metadata = f"mxnet-{version}.dist-info"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in {
            "mxnet/base.py": source,
            f"{metadata}/METADATA": f"Metadata-Version: 2.1\nName: mxnet\nVersion: {version}\n",
            f"{metadata}/WHEEL": f"Wheel-Version: 1.0\nTag: py3-none-{tag}\n",
        }.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return buffer.getvalue()


@pytest.fixture
def index(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    with MockIndex() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("MXNET_FEEDSTOCK_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


@pytest.fixture
def root(tmp_path, index):
    folder = tmp_path / "feedstock"
    table = TABLE.format(
        linux=index.add("1.9.1")["sha256"], windows=index.add("1.7.0", WINDOWS)["sha256"]
    )
    for name, text in {
        "recipe/wheels.toml": table,
        "recipe/recipe.yaml": RECIPE,
        "native/extension/engine/linux/reviewed_engines.txt": "",
        "native/extension/engine/windows/reviewed_engines.txt": "",
        "patches/1.9/0001-sample.patch": PATCH,
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder
