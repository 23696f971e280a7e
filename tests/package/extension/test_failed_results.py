"""On every platform, a result that failed can be neither read nor used."""

import mxnet as mx
import pytest
from mxnet import nd


def test_every_read_and_use_raises_until_it_is_overwritten():
    failed = nd.linalg.potrf(-nd.eye(2))
    later, block = failed + 1, mx.gluon.nn.Activation("relu")
    block.hybridize()
    reads = [failed.asnumpy, failed.wait_to_read, later.asnumpy, lambda: later[0].asnumpy()]
    for read in [*reads, lambda: (later * 2).asnumpy(), lambda: block(later).asnumpy(), *reads]:
        with pytest.raises(mx.MXNetError, match="positive definite"):
            read()
    later[:] = 3
    assert (later + 1).asnumpy().tolist() == [[4, 4], [4, 4]]
    nd.waitall()
