// np.matmul, whose batch axes broadcast. No operand is ever expanded in memory.
#include <algorithm>
#include <array>

#include "ops/linalg/steps.h"
#include "ops/linalg/stock.h"

namespace extension {
namespace {

// The three arrays of C = A B.
enum Role { kA, kB, kC };
using PerRole = std::array<Index, 3>;

// A run of batch axes that broadcast alike. Strides count matrices, and are 0 where one repeats.
struct BatchAxis {
  Index length;
  PerRole stride;
};

struct Broadcast {
  Broadcast(const Tensor& a, const Tensor& b)
      : m(a.rows()), k(a.columns()), n(b.ndim == 1 ? 1 : b.columns()) {
    for (int place = 3; place <= std::max(a.ndim, b.ndim); ++place) {
      const Index a_length = a.from_end(place), b_length = b.from_end(place);
      add_axis({a_length, b_length, a_length == 1 ? b_length : a_length});
    }
    if (axes.empty()) axes.push_back({1, {1, 1, 1}});
    // Each library call covers the longest axis.
    std::iter_swap(axes.begin(), std::max_element(axes.begin(), axes.end(), [](auto& x, auto& y) {
                     return x.length < y.length;
                   }));
  }

  void add_axis(const PerRole& lengths) {
    const Index length = lengths[kC];
    if (length == 1) return;
    BatchAxis axis{length, {}};
    bool continues_last = !axes.empty();
    for (const Role role : {kA, kB, kC}) {
      axis.stride[role] = lengths[role] == 1 ? 0 : matrices[role];
      matrices[role] *= lengths[role];
      continues_last =
          continues_last && (axis.stride[role] == 0) == (axes.back().stride[role] == 0);
    }
    if (continues_last) {
      axes.back().length *= length;
    } else {
      axes.push_back(axis);
    }
  }

  // The first matrix of each array in the given library call.
  PerRole starts(Index call) const {
    PerRole first{};
    for (auto axis = axes.begin() + 1; axis != axes.end(); call /= axis->length, ++axis) {
      for (const Role role : {kA, kB, kC}) first[role] += call % axis->length * axis->stride[role];
    }
    return first;
  }

  Index m, k, n;
  PerRole matrices{1, 1, 1};
  std::vector<BatchAxis> axes;
};

template <class T>
struct Operand : Factor<T> {
  Role role;

  batched_linalg::Strided<const T> along(const BatchAxis& axis, const PerRole& first,
                                         Index skip = 0) const {
    const Index size = this->rows * this->columns, stride = axis.stride[role] * size;
    return {this->data + first[role] * size + skip * stride, this->columns, stride};
  }
};

// Adds x y, summed along `axis`, to the one matrix at `sum`.
template <class T>
void add_summed_products(const BatchAxis& axis, const PerRole& first, const Operand<T>& x,
                         const Operand<T>& y, T* sum, Buffer& scratch) {
  const Index m = x.height(), k = x.width(), n = y.width();
  if (x.transpose && !y.transpose && axis.stride[x.role] == 1 && axis.stride[y.role] == 1) {
    // Stacking the members' rows makes the sum one long product.
    batched_linalg::gemm<T>(1, m, n, k * axis.length, 1, x.along(axis, first), true,
                            y.along(axis, first), false, 1, {sum, n, 0});
    return;
  }
  constexpr Index kScratchElements = 1 << 16;
  const Index step = std::min(axis.length, 1 + kScratchElements / (m * n));
  T* products = static_cast<T*>(scratch.reserve(step * m * n * sizeof(T)));
  for (Index done = 0; done < axis.length; done += step) {
    Index count = std::min(step, axis.length - done);
    batched_linalg::gemm<T>(count, m, n, k, 1, x.along(axis, first, done), x.transpose,
                            y.along(axis, first, done), y.transpose, 0, {products, n, m * n});
    // Summing by halves keeps the rounding error low.
    for (; count > 1; count -= count / 2) {
      const T* upper = products + (count - count / 2) * m * n;
      for (Index i = 0; i < count / 2 * m * n; ++i) products[i] += upper[i];
    }
    for (Index i = 0; i < m * n; ++i) sum[i] += products[i];
  }
}

// result = x y, summed over the axes along which the result's array repeats.
template <class T>
void broadcast_product(const Broadcast& shape, const Operand<T>& x, const Operand<T>& y, Role role,
                       const Output& result) {
  if (!result.wanted() || result.size == 0) return;
  const bool sums = shape.matrices[role] != shape.matrices[kC];
  if (sums && result.request == Request::kWrite) fill_with_zeros(result);
  if (shape.matrices[kC] == 0) return;

  const Index m = x.height(), k = x.width(), n = y.width();
  const T beta = sums || result.request == Request::kAdd;
  const BatchAxis& axis = shape.axes.front();
  const auto run = [&](Index begin, Index end) {
    Buffer scratch;
    for (Index call = begin; call < end; ++call) {
      const PerRole first = shape.starts(call);
      T* target = static_cast<T*>(result.data) + first[role] * m * n;
      if (axis.stride[role] == 0) {
        add_summed_products(axis, first, x, y, target, scratch);
      } else {
        batched_linalg::gemm<T>(axis.length, m, n, k, 1, x.along(axis, first), x.transpose,
                                y.along(axis, first), y.transpose, beta,
                                {target, n, axis.stride[role] * m * n});
      }
    }
  };
  const Index calls = shape.matrices[kC] / axis.length;
  if (sums || calls == 1) {
    run(0, calls);
  } else {
    parallel_for(calls, axis.length * (m * k + k * n + m * n), run);
  }
}

template <class T>
Operand<T> operand(const Tensor& array, Role role, Index rows, Index columns, bool transpose) {
  return {{static_cast<const T*>(array.data), rows, columns, transpose}, role};
}

template <class T>
bool matmul_forward(Call& call) {
  if (!has_one_type(call)) return false;
  const auto copies = call.separate_inputs();
  const Broadcast shape(call.in[0], call.in[1]);
  broadcast_product(shape, operand<T>(call.in[0], kA, shape.m, shape.k, false),
                    operand<T>(call.in[1], kB, shape.k, shape.n, false), kC, call.out[0]);
  return true;
}

template <class T>
bool matmul_backward(Call& call) {
  const Broadcast shape(call.in[1], call.in[2]);
  if (!has_one_type(call) || call.in[0].size != shape.matrices[kC] * shape.m * shape.n)
    return false;
  const auto copies = call.separate_inputs();
  const auto gradient = operand<T>(call.in[0], kC, shape.m, shape.n, false);
  broadcast_product(shape, gradient, operand<T>(call.in[2], kB, shape.k, shape.n, true), kA,
                    call.out[0]);
  broadcast_product(shape, operand<T>(call.in[1], kA, shape.m, shape.k, true), gradient, kB,
                    call.out[1]);
  return true;
}

const Family family([]() -> Operators {
  return {
      linalg("_npi_matmul", matmul_forward<float>, matmul_forward<double>),
      linalg("_backward_np_matmul", matmul_backward<float>, matmul_backward<double>),
  };
});

}  // namespace
}  // namespace extension
