// Two sums that take the stock operators longer than a factorisation takes ours: one matrix, such
// as the identity, plus each member of a batch; and the two gradients of an array used twice.
#include <algorithm>

#include "call/operator.h"

namespace extension {
namespace {

// Shorter rows than this do not fill a vector.
constexpr Index kSmallestMatrix = 4;

// Which of two addends is a lone matrix, if the other is a batch with the shape of the sum.
std::optional<int> lone_matrix(const Tensor& left, const Tensor& right, const Tensor& sum) {
  const Index size = sum.rows() * sum.columns();
  if (size < kSmallestMatrix || sum.size <= size) return std::nullopt;
  if (left.type != sum.type || right.type != sum.type) return std::nullopt;
  const auto is_lone = [&](const Tensor& matrix, const Tensor& batch) {
    return batch.size == sum.size && matrix.size == size && matrix.rows() == sum.rows() &&
           matrix.columns() == sum.columns();
  };
  if (is_lone(left, right)) return 0;
  if (is_lone(right, left)) return 1;
  return std::nullopt;
}

bool overlap_partly(const Tensor& a, const Tensor& b) { return a.data != b.data && overlap(a, b); }

// `out` may be `a` or `b`.
template <class T>
void add(Index size, const T* a, const T* b, T* out) {
#pragma omp simd
  for (Index i = 0; i < size; ++i) out[i] = a[i] + b[i];
}

template <class T>
bool add_pair(Call& call) {
  const Output& sum = call.out[0];
  const auto suits = [&](const Tensor& term) {
    return term.type == sum.type && term.size == sum.size && !overlap_partly(term, sum);
  };
  if (call.in.size() != 2 || sum.request != Request::kWrite) return false;
  if (!suits(call.in[0]) || !suits(call.in[1])) return false;
  parallel_for(sum.size, 1, [&](Index begin, Index end) {
    add(end - begin, static_cast<const T*>(call.in[0].data) + begin,
        static_cast<const T*>(call.in[1].data) + begin, static_cast<T*>(sum.data) + begin);
  });
  return true;
}

template <class T>
bool add_forward(Call& call) {
  const Output& sum = call.out[0];
  const auto lone = lone_matrix(call.in[0], call.in[1], sum);
  if (!lone || sum.request != Request::kWrite) return false;
  const Tensor &matrix = call.in[*lone], &batch = call.in[1 - *lone];
  if (overlap(matrix, sum) || overlap_partly(batch, sum)) return false;

  const Index size = matrix.size;
  parallel_for(sum.size / size, 2 * size, [&](Index begin, Index end) {
    const T* addend = static_cast<const T*>(matrix.data);
    for (Index member = begin; member < end; ++member) {
      add(size, static_cast<const T*>(batch.data) + member * size, addend,
          static_cast<T*>(sum.data) + member * size);
    }
  });
  return true;
}

template <class T>
bool add_backward(Call& call) {
  const Tensor& gradient = call.in[0];
  const auto lone = lone_matrix(call.out[0], call.out[1], gradient);
  if (!lone) return false;
  const Output &matrix = call.out[*lone], &batch = call.out[1 - *lone];
  // The stock operator's compensated sum is kept for a matrix that wants its gradient.
  if (matrix.wanted() || overlap_partly(batch, gradient)) return false;
  if (!batch.wanted() || (batch.request == Request::kWrite && batch.data == gradient.data)) {
    return true;
  }
  parallel_for(batch.size, 2, [&](Index begin, Index end) {
    const auto store = batch.request == Request::kAdd ? add_to : copy_to;
    store(batch.part(begin, end - begin), gradient.part(begin, end - begin));
  });
  return true;
}

const Family family([]() -> Operators {
  return {
      Operator("add_n").replace(by_type(add_pair<float>, add_pair<double>)).unshielded(),
      Operator("broadcast_add")
          .replace(by_type(add_forward<float>, add_forward<double>))
          .unshielded(),
      Operator("_backward_broadcast_add")
          .replace(by_type(add_backward<float>, add_backward<double>))
          .unshielded(),
      Operator("_npi_add").replace(by_type(add_forward<float>, add_forward<double>)).unshielded(),
      Operator("_backward_npi_broadcast_add")
          .replace(by_type(add_backward<float>, add_backward<double>))
          .unshielded(),
  };
});

}  // namespace
}  // namespace extension
