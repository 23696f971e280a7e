"""Load the library from the build folder that is given, and call its operator."""

import sys
from pathlib import Path

import mxnet as mx

mx.library.load(str(Path(sys.argv[1], "library", "libtriple.so")), verbose=False)
net = mx.gluon.nn.HybridLambda(lambda F, x: F.triple(x + 1) - 1)
for is_hybrid in (False, True):
    net.hybridize(is_hybrid)
    assert net(mx.nd.array([[0, 1, 2]])).asnumpy().tolist() == [[2, 5, 8]]
