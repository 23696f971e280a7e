"""The fused RNN, against its equations, one sequence and one step at a time."""

import numpy as np

from operators import Bad, Row, Sample, indices, real

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


def logistic(x):
    return 1 / (1 + np.exp(-x))


def cell(mode, from_input, from_state, h, c, bounds):
    if mode == "lstm":
        i, f, g, o = np.split(from_input + from_state, 4)
        c = np.clip(logistic(f) * c + logistic(i) * np.tanh(g), *bounds)
        return logistic(o) * np.tanh(c), c
    if mode == "gru":
        r, z, _ = np.split(logistic(from_input + from_state), 3)
        n = np.tanh(np.split(from_input, 3)[2] + r * np.split(from_state, 3)[2])
        return (1 - z) * n + z * h, c
    total = from_input + from_state
    return np.tanh(total) if mode == "rnn_tanh" else np.maximum(total, 0), c


def parameter_shapes(features, mode, state_size, num_layers, bidirectional=False, **options):
    width, sides = GATES[mode] * state_size, 1 + bidirectional
    projection = options.get("projection_size")
    carried = projection or state_size
    return [
        [(width, features if i < sides else sides * carried), (width, carried)]
        + ([(carried, state_size)] if projection else [])
        for i in range(num_layers * sides)
    ], [[(width,), (width,)]] * (num_layers * sides)


def rnn(x, parameters, h, *rest, **options):
    mode, sides = options["mode"], 1 + options.get("bidirectional", False)
    c = rest[0].copy() if mode == "lstm" else np.zeros_like(h)
    lengths = rest[-1] if options.get("use_sequence_length") else [len(x)] * x.shape[1]
    bounds = options.get("lstm_state_clip_min", -np.inf), options.get("lstm_state_clip_max", np.inf)
    values, h = iter(parameters), h.copy()
    matrices, biases = (
        [[np.fromiter(values, float, np.prod(s)).reshape(s) for s in each] for each in kind]
        for kind in parameter_shapes(x.shape[2], **options)
    )
    for layer in range(options["num_layers"]):
        y = np.zeros((*x.shape[:2], sides, h.shape[2]))
        for side, n in np.ndindex(sides, x.shape[1]):
            i = layer * sides + side
            (wx, wh, *projection), (bx, bh) = matrices[i], biases[i]
            for t in range(lengths[n])[:: -1 if side else 1]:
                new, c[i, n] = cell(
                    mode, wx @ x[t, n] + bx, wh @ h[i, n] + bh, h[i, n], c[i, n], bounds
                )
                y[t, n, side] = h[i, n] = projection[0] @ new if projection else new
        x = y.reshape(*x.shape[:2], sides * h.shape[2])
    return [x, h, c][: (3 if mode == "lstm" else 2) if options.get("state_outputs") else 1]


def sample(mode, steps=3, batch=2, lengths=None, **options):
    options = {"mode": mode, "state_size": 3, "num_layers": 1, "state_outputs": True} | options
    kinds = parameter_shapes(2, **options)
    count = sum(int(np.prod(shape)) for kind in kinds for each in kind for shape in each)
    passes, size = len(kinds[0]), options["state_size"]
    arrays = [real(steps, batch, 2), real(count) / size]
    arrays.append(real(passes, batch, options.get("projection_size", size), seed=1))
    if mode == "lstm":
        arrays.append(real(passes, batch, size, seed=2))
    if lengths is not None:
        arrays.append(indices(lengths, "int32"))
        options["use_sequence_length"] = True
    return Sample(*arrays, **options)


def row(name, samples, **fields):
    return Row(f"nd.RNN {name}", rnn, samples, ours=True, **fields)


ROWS = [
    row(
        mode,
        [sample(mode, num_layers=3, bidirectional=True), sample(mode, 9, state_outputs=False)],
        # Threads share the sequences, and then the weights.
        large=[sample(mode, 9, 12, state_size=67), sample(mode, 4, 9, state_size=190)]
        if mode == "lstm"
        else [],
    )
    for mode in GATES
] + [
    row(
        "with lengths",
        [sample("lstm", 3, 3, [3, 1, 0], num_layers=2, bidirectional=True)],
        bad=[Bad(sample("lstm", lengths=[4, 1]), "sequence_length must be between 0 and 3")],
    ),
    row("projected", [sample("lstm", num_layers=2, bidirectional=True, projection_size=2)]),
    row(
        "clipped",
        [sample("lstm", lstm_state_clip_min=-0.25, lstm_state_clip_max=0.5)],
        types=("float32",),
        bad=[Bad(sample("gru", lstm_state_clip_min=0.0), "lstm_state_clip_min needs an LSTM")],
    ),
]
