"""Linear algebra. The cases can be made at any size, which other tests use."""

from linalg_cases import ALL, BATCHED, BATCHED_NUMPY

from operators import UNREGISTERED, Row, Sample, symmetric


def sample_of(case, *size):
    first, *others = case.make(*size)
    subscripts = ["...ij,...jk->...ik"] if case.name == "np.einsum" else []
    return Sample(*subscripts, symmetric(first) if case.symmetric else first, *others, **case.flags)


SKIPS = {
    "dot": {"blocked:*5 axes": "the reference transposes only matrices"},
    "linalg.potri": {"blocked:*3 axes": "a factor that is stretched to 16 rows is nearly singular"},
}


def row_of(cases):
    case = cases[0]
    einsum = case.name == "np.einsum"
    return Row(
        case.name if case.is_numpy else f"nd.{case.name}",
        (lambda _, a, b: a @ b) if einsum else case.reference,
        # 19 members fill the widest vector and leave a tail.
        [sample_of(each, (2,), 5, 3) for each in cases] + [sample_of(case, (19,), 4, 4)],
        types=("float64", "float32"),
        no_gradient="" if case.differentiable else UNREGISTERED,
        skip=SKIPS.get(case.name, {}),
        normalise=case.normalise,
        large=[sample_of(case, (150,), 12, 13)],
        ours=case in BATCHED + BATCHED_NUMPY,
    )


ROWS = [
    row_of([case for case in ALL if case.name == name])
    for name in dict.fromkeys(case.name for case in ALL)
]
