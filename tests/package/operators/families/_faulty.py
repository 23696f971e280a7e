"""Rows with planted faults, which show that the checks can fail."""

import itertools
import os

import mxnet as mx
import numpy as np

from operators import Bad, Known, Row, Sample, real


def doubling(name, call=lambda F, x: 2 * x, **options):
    return Row(f"nd.{name}", lambda x, **_: 2 * x, [Sample(real(2, 3))], call=call, **options)


class Overwriting(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], 2 * in_data[0])

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        in_grad[0][:] = 2 * out_grad[0]


@mx.operator.register("overwriting")
class OverwritingProperties(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes):
        return Overwriting()


def abort_if_empty(F, x):
    return os.abort() if x.shape == (0, 3) and not mx.is_np_shape() else 2 * x


def spin(F, x):
    for _ in itertools.count():
        pass


ROWS = [
    doubling("right"),
    doubling("value", lambda F, x: 2.01 * x),
    doubling("type", lambda F, x: (2 * x).astype("float32")),
    doubling("gradient", lambda F, x: x + F.BlockGrad(x)),
    doubling("add", lambda F, x: F.Custom(x, op_type="overwriting")),
    doubling("symbol", lambda F, x: x * (3 if F is mx.sym else 2)),
    doubling("out", lambda F, x, out=None: 2 * x),
    doubling("accepts", bad=[Bad(np.ones(2))]),
    doubling("crash", lambda F, x: os.abort()),
    doubling("hang", spin),
    doubling("mistake", abort_if_empty),
    doubling("known", lambda F, x: 3 * x, known={"values": "triples"}),
    doubling("lax", normalise=lambda y: y / 1e9),
    doubling("opts-out", lambda F, x: F.BlockGrad(2 * x), no_gradient="planted"),
    doubling("channels", lambda F, x: x * (3 if x.ndim > 2 else 2)),
    doubling("excused", lambda F, x: 3 * x, known={"*:*": Known("planted", may_raise=True)}),
    doubling("mended", known={"values": "triples"}),
]
