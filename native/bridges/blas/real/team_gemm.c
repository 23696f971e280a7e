/* Products on the engine's OpenMP threads, for an OpenBLAS that has threads of its own. Those spin
 * after each call, against whatever the engine runs next, and their number is NumPy's too. So each
 * OpenMP thread gets a part of the result, in calls that OpenBLAS does not share out further. */
#include <omp.h>

#include "real.h"

/* OpenBLAS keeps a product of up to this many multiplications on the calling thread. */
#define LARGEST_SERIAL 262144.0
/* It does so too for a batch of one, but some releases mishandle batches of smaller products. */
#define SMALLEST_BATCHED 1000001.0
enum { ALIGNMENT = 16 };

static double multiplications(const struct product* p) { return (double)p->m * p->n * p->k; }

static int longer_side(const struct product* p) { return larger(p->m, p->n); }

/* The rows or columns [begin, end) of the result, along its longer side. */
static struct product part(struct product p, ptrdiff_t begin, ptrdiff_t end) {
  const int by_rows = p.layout == MXBLAS_ROW_MAJOR;
  if (p.m >= p.n) {
    p.a += by_rows == (p.transa == MXBLAS_NO_TRANS) ? begin * p.lda : begin;
    p.c += by_rows ? begin * p.ldc : begin;
    p.m = (int)(end - begin);
  } else {
    p.b += by_rows == (p.transb == MXBLAS_NO_TRANS) ? begin : begin * p.ldb;
    p.c += by_rows ? begin : begin * p.ldc;
    p.n = (int)(end - begin);
  }
  return p;
}

static void multiply_alone(struct product p) {
  const int one = 1, side = longer_side(&p);
  if (multiplications(&p) >= SMALLEST_BATCHED) {
    real.gemm_batch(p.layout, &p.transa, &p.transb, &p.m, &p.n, &p.k, &p.alpha, &p.a, &p.lda, &p.b,
                    &p.ldb, &p.beta, &p.c, &p.ldc, 1, &one);
  } else if (multiplications(&p) > LARGEST_SERIAL && side > 1) {
    multiply_alone(part(p, 0, side / 2));
    multiply_alone(part(p, side / 2, side));
  } else if (p.m > 0 && p.n > 0) {
    real.gemm(p.layout, p.transa, p.transb, p.m, p.n, p.k, p.alpha, p.a, p.lda, p.b, p.ldb, p.beta,
              p.c, p.ldc);
  }
}

void PRIVATE(multiply_on_team)(struct product p) {
  const ptrdiff_t side = longer_side(&p), blocks = (side + ALIGNMENT - 1) / ALIGNMENT;
  const double worthwhile = multiplications(&p) / LARGEST_SERIAL;
  int parts = omp_in_parallel() ? 1 : smaller(omp_get_max_threads(), (int)blocks);
  if (worthwhile < parts) parts = (int)worthwhile;
  if (parts <= 1) {
    multiply_alone(p);
    return;
  }
#pragma omp parallel for num_threads(parts) schedule(dynamic)
  for (int i = 0; i < parts; ++i) {
    const ptrdiff_t end = blocks * (i + 1) / parts * ALIGNMENT;
    multiply_alone(part(p, blocks * i / parts * ALIGNMENT, end < side ? end : side));
  }
}
