import pytest
from mxnet import convert


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def converted(capsys):
    """Run the command, and return what it printed."""

    def run(line):
        status = convert.main(line.split())
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


@pytest.fixture
def refusal(capsys, tmp_path):
    """Run the command, which must fail and change no file, and return its one line."""

    def run(line):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        assert convert.main(line.split()) == 1
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
        printed = capsys.readouterr()
        assert printed.out == ""
        (message,) = printed.err.splitlines()
        return message

    return run
