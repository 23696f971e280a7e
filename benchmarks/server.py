"""Serve one static model with a thread for each request, and check the answers and the memory."""

import argparse
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from mxnet import gluon, ndarray

CLIENTS, WARM_UP, LARGEST_BATCH, LIMIT_MIB = 8, 500, 16, 50
IMAGES = np.random.default_rng(0).standard_normal((64, 3, 16, 16), "float32")

nn = gluon.nn
net = nn.HybridSequential()
net.add(nn.Conv2D(16, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D())
net.add(nn.Conv2D(32, 3, activation="relu"), nn.Dropout(0.5), nn.Dense(10))
net.initialize("xavier")
EXPECTED = net(ndarray.array(IMAGES)).asnumpy()
net.hybridize(static_alloc=True, static_shape=True)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        images = np.frombuffer(body, "float32").reshape(-1, *IMAGES.shape[1:])
        scores = net(ndarray.array(images)).asnumpy()
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(scores.tobytes())


def is_answered_rightly(port: int, request: int) -> bool:
    generator = np.random.default_rng(request)
    chosen = generator.choice(len(IMAGES), generator.integers(LARGEST_BATCH) + 1)
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("POST", "/", IMAGES[chosen].tobytes())
    scores = np.frombuffer(connection.getresponse().read(), "float32")
    return np.allclose(scores, EXPECTED[chosen].ravel(), atol=1e-4)


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requests", type=int, nargs="?", default=10_000)
    count = parser.parse_args().requests
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    right, memory = 0, []
    with ThreadPoolExecutor(CLIENTS) as clients:
        for requests in (range(count)[:WARM_UP], range(WARM_UP, count)):
            right += sum(clients.map(is_answered_rightly, [server.server_port] * count, requests))
            memory.append(resident_mib())
    growth = memory[1] - memory[0]
    print(f"{right} of {count} answers were right; {growth:+.1f} MiB after the first {WARM_UP}")
    sys.exit(right < count or growth >= LIMIT_MIB)


if __name__ == "__main__":
    main()
