"""`killed_saves.py FOLDER COUNT` prints how many kills in mid-write left a whole checkpoint."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import mxnet as mx

SIZE = 500_000


def save_for_ever(path):
    arrays = {name: mx.nd.ones(SIZE) for name in "ab"}
    while True:
        mx.nd.save(path, arrays)


def is_half_written(folder, whole):
    with suppress(FileNotFoundError):
        return any(0 < file.stat().st_size < whole for file in folder.iterdir())
    return False


def kill_in_mid_write(path, whole):
    if not (child := os.fork()):
        try:
            save_for_ever(str(path))
        finally:
            os._exit(1)
    try:
        while True:
            # Stopped first, so that what we see is still so when it dies.
            os.kill(child, signal.SIGSTOP)
            if not os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1]):
                sys.exit("the saving process ended by itself")
            if is_half_written(path.parent, whole):
                return
            os.kill(child, signal.SIGCONT)
            signal.sigtimedwait([], 0.001)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def survives(path):
    for file in path.parent.iterdir():
        file.unlink()
    mx.nd.save(str(path), {name: mx.nd.ones(SIZE) for name in "ab"})
    kill_in_mid_write(path, path.stat().st_size)
    try:
        return [array.asnumpy().sum() for array in mx.nd.load(str(path)).values()] == [SIZE] * 2
    except mx.MXNetError:
        return False


if __name__ == "__main__":
    print(sum(survives(Path(sys.argv[1], "net.params")) for _ in range(int(sys.argv[2]))))
