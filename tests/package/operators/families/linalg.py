"""Linear algebra. The cases can be made at any size, which other tests use."""

from linalg_cases import ALL

from operators import Row, Sample, symmetric

KNOWN = {
    "linalg.syrk": {"mistakes:*empty axes of length 5": "aborts"},
    "linalg.gelqf": {"mistakes:*empty axes of length 5": "aborts"},
    "linalg.makediag": {"mistakes:*empty axis 1": "aborts"},
}


def sample_of(case, *size):
    first, *others = case.make(*size)
    subscripts = ["...ij,...jk->...ik"] if case.name == "np.einsum" else []
    return Sample(*subscripts, symmetric(first) if case.symmetric else first, *others, **case.flags)


def row_of(cases):
    case = cases[0]
    einsum = case.name == "np.einsum"
    return Row(
        case.name if case.is_numpy else f"nd.{case.name}",
        (lambda _, a, b: a @ b) if einsum else case.reference,
        [sample_of(each, (2,), 5, 3) for each in cases] + [sample_of(case, (2, 3), 4, 4)],
        gradient=case.differentiable,
        normalise=case.normalise,
        large=[sample_of(case, (150,), 12, 13)],
        known=KNOWN.get(case.name, {}),
    )


ROWS = [
    row_of([case for case in ALL if case.name == name])
    for name in dict.fromkeys(case.name for case in ALL)
]
