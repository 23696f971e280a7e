"""Compare an engine's BLAS and LAPACK imports with what the bridge exports."""

import re
from collections.abc import Iterable
from pathlib import Path

from .errors import RepackError

EXPORTS = Path(__file__).parents[2] / "native" / "bridges" / "blas" / "exports.txt"
# CBLAS, LAPACKE, a library's own extensions, or a Fortran routine.
ROUTINE = re.compile(r"(cblas|LAPACKE|openblas|mkl|MKL|armpl)_\w+|[a-z][a-z0-9_]*_")


def routines_among(symbols: Iterable[str]) -> set[str]:
    return set(filter(ROUTINE.fullmatch, symbols))


def check_covers(imports: set[str]) -> None:
    if "cblas_sgemm" not in imports:
        raise RepackError(
            "the engine does not import cblas_sgemm: its BLAS is linked in and cannot be replaced"
        )
    if missing := sorted(imports - set(EXPORTS.read_text().split())):
        raise RepackError(
            f"the bridge lacks routines that the engine imports: {', '.join(missing)}; "
            "add them to native/bridges/blas"
        )
