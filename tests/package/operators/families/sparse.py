"""Operators on CSR and row-sparse arrays. Reading a sparse result also checks its format."""

import numpy as np

from operators import Bad, Input, Row, Sample, constant, csr, indices, real, row_sparse


def scattered(*shape, seed=0):
    """About half of the elements, and all of the second row, are zero."""
    values = real(*shape, seed=seed) * (real(*shape, seed=seed + 10) > 0)
    values[1] = 0
    return values


A, B, DENSE = scattered(4, 6), scattered(4, 6, seed=1)[::-1], real(4, 6, seed=2)
EACH = [csr(A), row_sparse(A), csr(0 * A), row_sparse(0 * A)]
ALIKE = [(csr(A), csr(B)), (row_sparse(A), row_sparse(B)), (csr(A), csr(0 * A)), (csr(A), csr(-A))]
MIXED = [(csr(A), DENSE), (DENSE, csr(A)), (row_sparse(A), DENSE), (DENSE, row_sparse(A))]


def dot(a, b, transpose_a=False, transpose_b=False, forward_stype=None):
    return (a.T if transpose_a else a) @ (b.T if transpose_b else b)


def retain(x, rows):
    return x * np.isin(np.arange(len(x)), rows)[:, None]


def where_stored(function, stored):
    return lambda x, *rest, **named: np.where(stored(x), function(x, *rest, **named), 0)


def in_stored_rows(x):
    return x.any(1, keepdims=True)


def sparse(name, reference, samples, **options):
    return Row(f"nd.{name} sparse", reference, samples, **options)


ROWS = [
    *(
        sparse(f"elemwise_{name}", function, ALIKE + MIXED)
        for name, function in (("add", np.add), ("sub", np.subtract), ("mul", np.multiply))
    ),
    *(
        sparse(f"broadcast_{name}", function, [(csr(A), constant(x)) for x in others])
        for name, function, others in (
            ("mul", np.multiply, (real(1, 6), real(4, 1), real(6), real(1))),
            ("div", np.divide, (real(1, 6), real(4, 1))),
            ("add", np.add, (real(1, 6), real(4, 1))),
            ("sub", np.subtract, (real(1, 6), real(4, 1))),
        )
    ),
    sparse(
        "add_n",
        lambda *arrays: sum(arrays),
        [
            (row_sparse(A), row_sparse(B), row_sparse(A)),
            (DENSE, csr(A), DENSE),
            (row_sparse(A), DENSE, csr(B), csr(A), DENSE),
        ],
    ),
    *(
        sparse(name, function, EACH[:3])
        for name, function in (
            ("abs", np.abs),
            ("square", np.square),
            ("cos", np.cos),
            ("zeros_like", np.zeros_like),
            ("identity", np.copy),
        )
    ),
    sparse(
        "scaling",
        lambda x, by: x * by / 4,
        [(x, 3.0) for x in EACH],
        call=lambda F, x, by: x * by / 4,
    ),
    sparse("shifting", np.add, [(x, 3.0) for x in EACH], call=lambda F, x, by: x + by),
    sparse("clip", np.clip, [(x, -1.0, 1.0) for x in EACH[:2]]),
    sparse(
        "cast_storage",
        lambda x, stype: x,
        [
            *(Sample(A, stype=stype) for stype in ("csr", "row_sparse", "default")),
            *(Sample(x, stype="default") for x in EACH),
            Sample(csr(A), stype="csr"),
        ],
    ),
    sparse(
        "dot",
        dot,
        [
            Sample(csr(A), real(6, 3)),
            Sample(csr(A), real(4, 3), transpose_a=True),
            Sample(csr(A), real(4, 3), transpose_a=True, forward_stype="default"),
            Sample(csr(A), row_sparse(B.T * [[1], [0], [1], [0], [1], [1]])),
            Sample(csr(A), row_sparse(B), transpose_a=True),
            Sample(constant(real(3, 4)), csr(A)),
            Sample(constant(real(3, 4)), csr(A), forward_stype="default"),
            Sample(constant(real(3, 6)), csr(A), transpose_b=True, forward_stype="default"),
            Sample(csr(0 * A), real(6, 3)),
        ],
        large=[(csr(scattered(60, 50)), real(50, 20))],
    ),
    *(
        sparse(
            name, function, [Sample(x, axis=i) for x in (csr(A), csr(0 * A)) for i in (0, 1, -1)]
        )
        for name, function in (("sum", np.sum), ("mean", np.mean))
    ),
    sparse("norm", np.linalg.norm, EACH),
    sparse(
        "_internal._square_sum",
        lambda x, **options: (x**2).sum(**options),
        [
            Sample(row_sparse(A), axis=1, keepdims=True),
            *(Sample(x, axis=axis) for x in (row_sparse(A), row_sparse(0 * A)) for axis in (0, 1)),
        ],
    ),
    sparse(
        "slice",
        lambda x, begin, end: x[tuple(map(slice, begin, end))],
        [
            Sample(csr(A), begin=(1, 2), end=(4, 5)),
            Sample(csr(A), begin=(-3,), end=(-1,)),
            Sample(csr(A), begin=(None, -4), end=(None, None)),
            Sample(csr(0 * A), begin=(1, 2), end=(4, 5)),
        ],
    ),
    sparse(
        "take",
        lambda x, rows, mode: x.take(rows, 0, mode=mode),
        [Sample(csr(A), indices([3, 0, 5, -1, 1]), mode=mode) for mode in ("clip", "wrap")],
    ),
    sparse(
        "concat",
        lambda *arrays, dim: np.concatenate(arrays, dim),
        [Sample(csr(A), csr(0 * A), csr(B), dim=0), Sample(csr(A), csr(B), dim=1)],
    ),
    sparse(
        "where",
        np.where,
        [(csr(A), DENSE, real(4, 6)), (csr(0 * A), DENSE, real(4, 6))],
    ),
    sparse(
        "sparse.retain",
        retain,
        [
            (row_sparse(x), indices(rows, "int64"))
            for x, rows in ((A, [0, 1, 3]), (DENSE, [1, 2]), (0 * A, [1]))
        ],
        bad=[Bad((row_sparse(DENSE), indices(rows)), "retain.*indices") for rows in ([4], [3, 0])],
    ),
    sparse(
        "_internal._scatter_elemwise_div",
        where_stored(np.divide, in_stored_rows),
        [(row_sparse(A), constant(DENSE))],
    ),
    *(
        sparse(
            f"_internal._scatter_{name}_scalar",
            where_stored(lambda x, scalar, sign=sign: x + sign * scalar, stored),
            [Sample(make(A), scalar=2.0)],
        )
        for name, sign in (("plus", 1), ("minus", -1))
        for make, stored in ((row_sparse, in_stored_rows), (csr, lambda x: x != 0))
    ),
    sparse(
        "contrib.getnnz",
        lambda x, axis=None: np.count_nonzero(x, axis),
        [csr(A), Sample(csr(A), axis=1), csr(0 * A), Sample(csr(0 * A), axis=1)],
        returns="int64",
    ),
    sparse(
        "FullyConnected",
        lambda x, weight, bias, num_hidden: x @ weight.T + bias.ravel(),
        [Sample(constant(real(2, 6)), row_sparse(DENSE), row_sparse(real(4, 1)), num_hidden=4)],
        skip={"bound": "an executor refuses a bias of two axes"},
        types=("float32",),
    ),
]


def graph(edges):
    """An edge's value is its number, from 1."""
    numbers = np.cumsum(edges).reshape(edges.shape) * edges
    return Input(numbers, "int64", gradient=False, stype="csr")


GRAPH = graph(~np.eye(5, dtype=bool) & (real(5, 5) > -1))


def vertices(*numbers):
    return indices(numbers, "int64")


def subgraph(edges, chosen, return_mapping):
    part = edges[np.ix_(chosen, chosen)]
    # The new graph numbers its edges from 0.
    return [(graph(part > 0).values - 1).clip(0), part][: 1 + return_mapping]


def sampled_neighbours(results, edges, *arrays, num_neighbor, **_):
    (*found, count), sampled, layers, seeds = results[0], results[1], results[-1], arrays[-1]
    found = np.array(found[:count])
    rows = sampled[:count]
    wanted = np.where(np.isin(found, seeds), (edges[found] > 0).sum(1).clip(0, num_neighbor), 0)
    return (
        set(found) == {*seeds, *np.nonzero(rows)[1]}
        and ((rows == 0) | (rows == edges[found])).all()
        and ((rows > 0).sum(1) == wanted).all()
        and (layers[:count] == ~np.isin(found, seeds)).all()
    )


HOP = {"num_hops": 1, "num_neighbor": 2, "max_num_vertices": 5}

ROWS += [
    Row(
        "nd.contrib.edge_id",
        lambda x, u, v: np.where(x[u, v], x[u, v], -1),
        [(GRAPH, vertices(0, 1, 4, 2), vertices(0, 2, 3, 1))],
        types=("int64",),
        bad=[Bad((GRAPH, vertices(5), vertices(0)), "edge_id.* u ")],
    ),
    Row("nd.contrib.dgl_adjacency", lambda x: x > 0, [GRAPH], types=("int64",), returns="float32"),
    Row(
        "nd.contrib.dgl_subgraph",
        subgraph,
        [Sample(GRAPH, vertices(0, 2, 3), return_mapping=mapping) for mapping in (True, False)],
        types=("int64",),
    ),
    Row(
        "nd.contrib.dgl_graph_compact",
        lambda edges, chosen, graph_sizes, return_mapping: (
            graph(edges[:3, chosen[:3]] > 0).values - 1
        ).clip(0),
        [
            Sample(
                graph(np.array([[0, 0, 1, 1], [1, 0, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0]])),
                vertices(0, 2, 3, 0, 3),
                graph_sizes=(3,),
                return_mapping=False,
            )
        ],
        types=("int64",),
    ),
    *(
        Row(
            f"nd.contrib.dgl_csr_neighbor_{name}_sample",
            None,
            [Sample(GRAPH, *weights, vertices(0, 3), num_args=2 + len(weights), **HOP)],
            holds=sampled_neighbours,
            types=("int64",),
            random=True,
        )
        for name, weights in (("uniform", []), ("non_uniform", [np.full(5, 0.2, "float32")]))
    ),
]
