"""A download replaces a file only once it is whole and verified."""

import hashlib
import http.server
import io
import threading
import zipfile

import mxnet as mx
import pytest
from mxnet.gluon.model_zoo import model_store

NEW = b"new" * 1000
FETCHERS = [mx.gluon.utils.download, mx.test_utils.download]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = NEW
        if self.path.endswith(".zip"):
            with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
                archive.writestr(self.path.rpartition("/")[2].replace(".zip", ".params"), NEW)
            body = file.getvalue()
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", str(len(body) + (self.path == "/cut")))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "file").write_text("old")
    return path


@pytest.mark.parametrize("download", FETCHERS)
def test_overwrite_is_honoured(download, url, old):
    download(url + "/whole", str(old))
    assert old.read_text() == "old"
    download(url + "/whole", str(old), overwrite=True)
    assert old.read_bytes() == NEW


@pytest.mark.parametrize("page", ["/cut", "/missing"])
@pytest.mark.parametrize("download", FETCHERS)
def test_a_failure_changes_nothing(download, url, old, page):
    for target in (old, old.with_name("other")):
        with pytest.raises((OSError, RuntimeError)):
            download(url + page, str(target), overwrite=True, retries=2)
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")


def test_the_checksum_comes_first(url, old):
    with pytest.raises(UserWarning, match="hash"):
        mx.gluon.utils.download(url + "/whole", str(old), sha1_hash="0" * 40, retries=1)
    assert old.read_text() == "old"
    mx.gluon.utils.download(url + "/whole", str(old), sha1_hash=hashlib.sha1(NEW).hexdigest())
    assert old.read_bytes() == NEW


def test_the_model_zoo_keeps_no_wrong_weights(url, tmp_path, monkeypatch):
    monkeypatch.setenv("MXNET_GLUON_REPO", url)
    with pytest.raises(ValueError, match="hash"):
        model_store.get_model_file("alexnet", str(tmp_path))
    assert not list(tmp_path.iterdir())
    monkeypatch.setitem(model_store._model_sha1, "alexnet", hashlib.sha1(NEW).hexdigest())
    found = model_store.get_model_file("alexnet", str(tmp_path))
    assert [(str(each), each.read_bytes()) for each in tmp_path.iterdir()] == [(found, NEW)]
